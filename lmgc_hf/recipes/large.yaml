# lmgc_hf.LARGE_MODEL, from GUM and a student of a model of its own size.
precision: auto
quantize: true
num_candidates: 8

distillation:
  # To start from no bundled model, train the teacher recipe and name its folder here.
  teacher: large
  # MASC's .txt files. Name your own folder with --set distillation.text_dir=FOLDER.
  text_dir: masc
  gold_copies: 3
  imitation_weight: 2
  rerank: false
  reranker: {segmentation_margin: 1.5, tree_margin: 1.5}

base:
  backbone: FacebookAI/roberta-large
  revision: 722cf37b1afa9454edce342e7895e588b6ff1d59
  layers: 20
  frozen_layers: 8
  lora_rank: 32
  dropout: 0
  attention_dropout: 0
  head_dropout: 0.1
  window_words: 176
  lead_words: 16
  passages: true
  epochs: 1.2
  # For each of two processes. With one, set 1024.
  batch_tokens: 512
  learning_rate: 6e-4
  head_learning_rate: 6e-4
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
