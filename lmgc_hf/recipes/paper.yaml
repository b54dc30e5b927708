# The paper's best system: its two base models, then five seeds each of Enhance_e and Enhance_r, scored by
# exact PLL. It needs a GPU. docs/paper.md gives the overrides for every other row of the paper's tables.
num_candidates: 5
quantize: false
save_steps: 500

bilstm_segmenter:
  backbone: microsoft/mpnet-base
  revision: &revision 6996ce1e91bd2a9c7d7f61daec37463394f73f09
  epochs: 50

svm_parser:
  spacy_model: en_core_web_sm

# Table 11.
candidates:
  num_candidates: 20
  structure_beam: 3
  relation_beam: 7

# Table 9.
segmentation_reranker: &reranker
  backbone: microsoft/mpnet-base
  revision: *revision
  scheme: e
  scoring: pll
  label_embedding: live_average
  seeds: [1, 2, 3, 4, 5]
  epochs: 30
  batch_tokens: 8192
  learning_rate: 9e-5
  warmup: 0.08  # 2.4 epochs
  weight_decay: 0.01
  adam_beta2: 0.98
  adam_epsilon: 1e-6
  max_grad_norm: 0  # no clipping
  dropout: 0.1
  attention_dropout: 0.1
  predicted_share: 0.15
  random_share: 0.1
  mix: false
  margin: null

tree_reranker:
  <<: *reranker
  scheme: r
