# lmgc_hf.DEFAULT_MODEL, from GUM and a student of a large model.
precision: auto
quantize: true
num_candidates: 8

distillation:
  teacher: large
  # MASC's .txt files. Name your own folder with --set distillation.text_dir=FOLDER.
  text_dir: masc
  gold_copies: 3
  imitation_weight: 2
  rerank: false
  # Reranking links would nearly halve the speed, and the validation split shows no gain from it.
  reranker: {segmentation_margin: 1, tree_margin: 0.5, sure_links: 0}

base:
  backbone: FacebookAI/roberta-base
  revision: e2da8e2f811d1448a5b465c236feacd80ffbac7b
  layers: 10
  frozen_layers: 2
  lora_rank: 32
  dropout: 0
  attention_dropout: 0
  head_dropout: 0.1
  window_words: 176
  lead_words: 16
  passages: true
  epochs: 1.75
  batch_tokens: 2048
  learning_rate: 1e-3
  head_learning_rate: 1e-3
  warmup: 0.04
  tokenized_share: 0.1
  lowercase_share: 0.07
  masked_share: 0.06

linker:
  networks: 2
  # It has already learned along with the encoder.
  epochs: 8
  learning_rate: 1e-3

signals: {}
