# The small bundled model, lmgc_hf.FAST_MODEL: a student of a large one, without rerankers.
precision: auto
quantize: true

distillation:
  teacher: large
  # MASC's .txt files. Name your own folder with --set distillation.text_dir=FOLDER.
  text_dir: masc
  imitation_weight: 3
  rerank: false

base:
  # Its lower layers learn this task faster than as many of all-MiniLM-L6-v2's.
  backbone: sentence-transformers/all-MiniLM-L12-v2
  revision: a50ef00143b4d5391434df20ae11632588ac25be
  layers: 4
  lora_rank: 96
  # So small a model underfits this much text, and dropout is slow on a CPU.
  dropout: 0
  attention_dropout: 0
  head_dropout: 0.05
  window_words: 176
  lead_words: 16
  epochs: 7
  batch_tokens: 1024
  learning_rate: 1e-3
  head_learning_rate: 1e-3
  warmup: 0.03
  tokenized_share: 0.1
  masked_share: 0.03

linker:
  networks: 1
  # One network alone leans harder on paragraph breaks.
  unbroken_share: 0.4
  # It has already learned along with the encoder.
  epochs: 8
  learning_rate: 1e-3

signals: {}
