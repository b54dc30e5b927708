# lmgc_hf.DEFAULT_MODEL, from GUM and a student of the large model. It is sized for a CPU.
precision: auto
quantize: true
num_candidates: 8

distillation:
  teacher: large
  # MASC's .txt files. Name your own folder with --set distillation.text_dir=FOLDER.
  text_dir: masc
  gold_copies: 3
  imitation_weight: 2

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
  epochs: 0.75
  learning_rate: 7e-4
  head_learning_rate: 7e-4
  warmup: 0.04
  tokenized_share: 0.1
  lowercase_share: 0.07
  masked_share: 0.03

# The base models make almost no mistakes on sentences they trained on. So each half of the training
# documents gets its wrong candidates from a small model that saw only the other half.
candidates:
  num_candidates: 20
  folds: 2
  proposer:
    backbone: sentence-transformers/all-MiniLM-L6-v2
    revision: 1110a243fdf4706b3f48f1d95db1a4f5529b4d41
    freeze_embeddings: true
    attention_dropout: 0
    word_size: 192
    epochs: 3
    learning_rate: 2e-4
    head_learning_rate: 2e-3

segmentation_reranker: &reranker
  # MPNet's architecture and vocabulary. Its top layers have lost their word prediction, so they are cut.
  backbone: sentence-transformers/all-mpnet-base-v2
  revision: e8c3b32edf5434bc2275fc9bab85f82640a19130
  layers: 8
  lora_rank: 32
  attention_dropout: 0
  scheme: e
  scoring: labels
  epochs: 2
  learning_rate: 5e-4
  mix: true
  margin: 4
  prediction_margin: 1.5

tree_reranker:
  <<: *reranker
  scheme: r
  # Each shape of tree takes a pass of its own, and more layers choose no better.
  layers: 4
  passages: true
  keep_best: false
  prediction_margin: 2

linker:
  networks: 2
  # It has already learned along with the encoder.
  epochs: 8
  learning_rate: 1e-3

signals: {}
