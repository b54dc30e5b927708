# All five parts, tiny: a check that a machine and a corpus work. The model it makes parses badly.
precision: auto
max_train_sentences: 1500
max_validation_sentences: 200

base:
  backbone: sentence-transformers/all-MiniLM-L6-v2
  revision: 1110a243fdf4706b3f48f1d95db1a4f5529b4d41
  layers: 2
  freeze_embeddings: true
  word_size: 128
  head_size: 128
  epochs: 2
  learning_rate: 3e-4
  head_learning_rate: 3e-3

candidates:
  num_candidates: 5

segmentation_reranker: &reranker
  backbone: sentence-transformers/all-mpnet-base-v2
  revision: e8c3b32edf5434bc2275fc9bab85f82640a19130
  layers: 1
  lora_rank: 8
  scheme: e
  scoring: labels
  epochs: 1
  learning_rate: 1e-3
  mix: true
  margin: 4

tree_reranker:
  <<: *reranker
  scheme: r

linker:
  networks: 1
  hidden_size: 64
  epochs: 4
