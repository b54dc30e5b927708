"""Importing this lets a recipe train the paper's base models in place of the neural ones."""

from functools import partial

from lmgc_hf.paper.bilstm_training import train_bilstm_segmenter
from lmgc_hf.paper.svm_training import check_spacy_model, train_svm_parser
from lmgc_hf.training.pretrained import check_backbone
from lmgc_hf.training.stages.base_models import SUBSTITUTES, Substitute

SUBSTITUTES["bilstm_segmenter"] = Substitute(
    "segmenter", partial(check_backbone, "bilstm_segmenter"), train_bilstm_segmenter
)
SUBSTITUTES["svm_parser"] = Substitute("parser", check_spacy_model, train_svm_parser)
