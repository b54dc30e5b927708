"""The paper's own base models: a BiLSTM-CRF segmenter and a two-stage SVM parser."""
