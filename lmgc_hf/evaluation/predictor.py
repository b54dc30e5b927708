"""Runs a model for an evaluation, and never twice on the same input."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from tqdm import tqdm

from lmgc_hf.data.rows import Row
from lmgc_hf.document.sentence import Candidate, Sentence
from lmgc_hf.models.analysis import Analysis
from lmgc_hf.models.options import Options
from lmgc_hf.models.rst import RSTModel
from lmgc_hf.text.words import split_words

_SENTENCES_PER_STEP = 128


@dataclass(frozen=True)
class Ranking:
    """A sentence's candidates in the base model's order, and the one that won."""

    candidates: list[Sentence]
    chosen: Sentence

    @classmethod
    def of(cls, best_first: Sequence[Candidate]) -> Ranking:
        by_base = sorted(best_first, key=lambda candidate: -candidate.base_score)
        return cls([candidate.sentence for candidate in by_base], best_first[0].sentence)


class Predictor:
    """Everything goes through ``RSTModel.decode``, so that what is scored is what users get."""

    def __init__(self, model: RSTModel, options: Options | None = None) -> None:
        options = options or Options()
        self.model = model
        self.k: int = options.num_candidates or model.config.num_candidates
        self.options = replace(options, num_candidates=self.k)
        self._known: dict[tuple[Sentence, Options], Analysis] = {}

    def analyze(self, rows: Sequence[Row], labels: str = "fine") -> list[Sentence]:
        """The whole chain, from each row's text alone."""
        analyses = self._run(_unanalysed(rows), replace(self.options, labels=labels))
        return [analysis.sentence for analysis in analyses]

    def segment(self, rows: Sequence[Row], k: int) -> list[Ranking]:
        analyses = self._run(_unanalysed(rows), replace(self.options, num_candidates=k, parse=False))
        return [Ranking.of(analysis.segmentations) for analysis in analyses]

    def parse(self, segmented: Sequence[Sentence], k: int, rerank: bool = True) -> list[Ranking]:
        sentences = [replace(sentence, tree=None) for sentence in segmented]
        analyses = self._run(sentences, replace(self.options, num_candidates=k, rerank=rerank))
        return [Ranking.of(analysis.trees[:k]) for analysis in analyses]

    def base_trees(self, segmented: Sequence[Sentence]) -> list[Sentence]:
        return [ranking.candidates[0] for ranking in self.parse(segmented, self.k, rerank=False)]

    def _run(self, sentences: Sequence[Sentence], options: Options) -> list[Analysis]:
        unseen = [sentence for sentence in dict.fromkeys(sentences) if (sentence, options) not in self._known]
        unseen.sort(key=lambda sentence: len(sentence.words))
        with tqdm(total=len(unseen), unit=" sentences", leave=False, disable=None if unseen else True) as bar:
            for start in range(0, len(unseen), _SENTENCES_PER_STEP):
                step = unseen[start : start + _SENTENCES_PER_STEP]
                for sentence, analysis in zip(
                    step, self.model.conclude(self.model.decode(step, options), options), strict=True
                ):
                    self._remember(sentence, options, analysis)
                bar.update(len(step))
        return [self._known[sentence, options] for sentence in sentences]

    def _remember(self, sentence: Sentence, options: Options, analysis: Analysis) -> None:
        """A whole run also answers for each stage alone, and its trees include the base parser's choice."""
        self._known[sentence, options] = analysis
        if options.parse:
            segmented = replace(analysis.sentence, tree=None)
            self._known.setdefault((sentence, replace(options, parse=False)), analysis)
            self._known.setdefault((segmented, options), analysis)
            self._known.setdefault((segmented, replace(options, rerank=False)), analysis)


def _unanalysed(rows: Sequence[Row]) -> list[Sentence]:
    """No gold token or boundary reaches the model."""
    return [Sentence(row["text"], split_words(row["text"])) for row in rows]
