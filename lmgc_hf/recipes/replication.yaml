# The paper's method on GUM, cut down for a CPU: its base models on all sentences, and one seed each of
# Enhance_e and Enhance_r on short ones. docs/results.md has the results.
precision: auto
num_candidates: 3
max_validation_sentences: 150
save_steps: 500  # With its optimiser, a reranker's checkpoint is 0.8 GB.

bilstm_segmenter:
  # MPNet's architecture and vocabulary. Its top layers have lost their word prediction, so they are cut.
  backbone: &backbone sentence-transformers/all-mpnet-base-v2
  revision: &revision e8c3b32edf5434bc2275fc9bab85f82640a19130
  layers: 6
  epochs: 5

svm_parser:
  spacy_model: en_core_web_sm

candidates:
  num_candidates: 3
  max_words: 25

segmentation_reranker: &reranker
  backbone: *backbone
  revision: *revision
  layers: 6
  head_steps: 500  # This backbone has no LM head.
  attention_dropout: 0
  scheme: e
  scoring: pll
  label_embedding: live_average
  max_steps: 2000
  batch_tokens: 192
  learning_rate: 9e-5

tree_reranker:
  <<: *reranker
  scheme: r
