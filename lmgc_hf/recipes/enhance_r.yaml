# Enhance_r on GUM, with the departures that let a CPU train it. docs/paper.md has them.
precision: auto
num_candidates: 3
max_validation_sentences: 150

bilstm_segmenter:
  # MPNet's architecture and vocabulary. Its top layers have lost their word prediction, so they are cut.
  backbone: &backbone sentence-transformers/all-mpnet-base-v2
  revision: &revision e8c3b32edf5434bc2275fc9bab85f82640a19130
  layers: 6
  epochs: 5

svm_parser:
  spacy_model: en_core_web_sm

candidates:
  num_candidates: 4
  max_validation_words: 25

tree_reranker:
  backbone: *backbone
  revision: *revision
  layers: 6
  lora_rank: 32
  dropout: 0
  attention_dropout: 0
  scheme: r
  scoring: pll
  learning_rate: 7e-4
  head_steps: 200
  warm_start_steps: 800
  max_steps: 6600
  predicted_share: 0.1
  random_share: 0
  focus: 200
  negative_weight: 10
  snapshots: 4
  # The few sentences that exact PLL has time for cannot tell late checkpoints apart.
  keep_best: false
