"""The paper's BiLSTM-CRF segmenter, SVM parser and GPT-2 reranker. Importing this registers them."""

from lmgc_hf.models.roles import register
from lmgc_hf.paper.models.bilstm_segmenter import BiLSTMCRFSegmenter
from lmgc_hf.paper.models.gpt2 import GPT2ForReranking
from lmgc_hf.paper.models.svm_parser import TwoStageSVMParser

register(BiLSTMCRFSegmenter, TwoStageSVMParser, GPT2ForReranking)
