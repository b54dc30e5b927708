# Every part of a finished model, trained further on your corpus. `lmgc train --model MODEL` uses this.
precision: auto
fine_tuning:
  model: default
linker:
  learning_rate: 5e-4
signals:
  learning_rate: 1e-3
