"""A model whose candidates are written out, so that tests know every score in advance."""

from dataclasses import replace
from types import SimpleNamespace

from lmgc_hf.data.corpus import CorpusSentence, corpus_document
from lmgc_hf.document.sentence import Candidate
from lmgc_hf.models.analysis import Analysis
from tests.data.sentences import analysis


def document_of(tree, name="doc", genre="news"):
    gold = analysis(tree)
    return corpus_document(name, genre, [CorpusSentence(gold.text, gold.edu_spans)], gold.tree)


class ScriptedModel:
    """``script`` lists analyses in the base models' order. The rerankers prefer the second candidate."""

    training = False

    def __init__(self, *script):
        self.script = [analysis(tree) for tree in script]
        self.config = SimpleNamespace(num_candidates=3, name_or_path="scripted")
        self.parser = SimpleNamespace(labels=sorted({r.label for each in self.script for r in each.tree}))
        self.segmentation_rerankers = [SimpleNamespace(config=SimpleNamespace(scheme="e"))]
        self.tree_rerankers = [SimpleNamespace(config=SimpleNamespace(scheme="u"))]
        self.seen = []

    def train(self, mode=True):
        self.training = mode
        return self

    def eval(self):
        return self.train(False)

    def decode(self, sentences, options):
        self.seen += sentences
        return [self._analyze(sentence, options) for sentence in sentences]

    def _analyze(self, sentence, options):
        segmentations, script = [], [replace(each, context=sentence.context) for each in self.script]
        if sentence.edu_starts is None:
            found = [replace(each, tree=None) for each in script if each.text == sentence.text]
            segmentations = _ranked(list(dict.fromkeys(found)), options)
            sentence = segmentations[0].sentence
        if not options.parse:
            return Analysis(sentence, segmentations)
        trees = _ranked([each for each in script if replace(each, tree=None) == sentence], options)
        return Analysis(trees[0].sentence, segmentations, trees)


def _ranked(sentences, options):
    candidates = [Candidate(each, -rank) for rank, each in enumerate(sentences[: options.num_candidates])]
    return candidates[1::-1] + candidates[2:] if options.rerank else candidates
