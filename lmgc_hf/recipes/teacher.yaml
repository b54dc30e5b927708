# A large model from a corpus alone, with a reranker of its own, for the other recipes to learn from.
precision: auto
quantize: true
num_candidates: 8

base:
  backbone: FacebookAI/roberta-large
  revision: 722cf37b1afa9454edce342e7895e588b6ff1d59
  layers: 20
  frozen_layers: 8
  lora_rank: 16
  dropout: 0
  attention_dropout: 0
  window_words: 176
  lead_words: 16
  passages: true
  epochs: 3.5
  learning_rate: 4e-4
  head_learning_rate: 1e-3
  warmup: 0.05
  tokenized_share: 0.1
  lowercase_share: 0.07
  masked_share: 0.05

linker:
  networks: 2
  # It has already learned along with the encoder.
  epochs: 8
  learning_rate: 1e-3

reranker:
  # MPNet's architecture and vocabulary. Its top layers have lost their word prediction, so they are cut.
  backbone: sentence-transformers/all-mpnet-base-v2
  revision: e8c3b32edf5434bc2275fc9bab85f82640a19130
  layers: 6
  lora_rank: 32
  dropout: 0
  attention_dropout: 0
  lead_words: 5
  epochs: 1
  learning_rate: 6e-4
  warmup: 0.04
  segmentation_margin: 1.5
  tree_margin: 1.5

signals: {}
