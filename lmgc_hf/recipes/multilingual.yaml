# lmgc_hf.MULTILINGUAL_MODEL, from English, Russian and Chinese. MPNet reads only English, so nothing reranks.
precision: auto
quantize: true

# Folders below --data_dir. Name another with --set corpora.RRG.path=FOLDER.
corpora:
  GUM: {path: gum}
  RRG: {path: rrg, detokenize: true}
  GCDT: {path: gcdt, weight: 2}

base:
  backbone: FacebookAI/xlm-roberta-base
  revision: e73636d4f797dec63c3081bb6ed5c7b0bb3f2089
  layers: 10
  frozen_layers: 2
  whole_runs: true
  lora_rank: 16
  dropout: 0
  attention_dropout: 0
  window_words: 176
  lead_words: 16
  unbroken_share: 0.3
  passages: true
  epochs: 2.5
  learning_rate: 7e-4
  head_learning_rate: 1e-3
  warmup: 0.04
  tokenized_share: 0.1
  lowercase_share: 0.03
  masked_share: 0.03

linker:
  networks: 2
  unbroken_share: 0.3
  # It has already learned along with the encoder.
  epochs: 6
  learning_rate: 1e-3
