"""Scores for whole documents: for the sentences that a model finds in them, and for one tree over each."""

from collections.abc import Sequence
from dataclasses import replace
from operator import eq
from statistics import fmean
from typing import Any

from lmgc_hf.data.conditions import unbroken
from lmgc_hf.data.corpus import from_member
from lmgc_hf.document import Document
from lmgc_hf.document.labels import label_classes
from lmgc_hf.document.trees import confident
from lmgc_hf.models.cache import Cache
from lmgc_hf.models.options import Options
from lmgc_hf.models.rst import RSTModel
from lmgc_hf.scoring.scorer import PARSEVAL, Bracketing, Classes, Pair, Scorer
from lmgc_hf.scoring.statistics import calibration

MIN_SCORES = (0.0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.7)
_WHOLE_TREES = Options(scope="document")
_NODES = {"all": "original_", "above_sentence": "above_sentence_"}


def running_text_scores(
    golds: Sequence[Document], parsed: Sequence[Document], classes: Classes
) -> dict[str, float]:
    """F1 of the sentences, EDUs and sentence trees that were found in each gold document's text."""
    pairs = [_without_ungraded(*pair) for pair in zip(golds, parsed, strict=True)]
    scorer = Scorer([gold for gold, _ in pairs], [found for _, found in pairs], classes)
    return scorer.f1(("sentences", "segmentation", "disrpt", *PARSEVAL, "relation_fine"))


def _without_ungraded(gold: Document, parsed: Document) -> tuple[Bracketing, Bracketing]:
    """Gold keeps only the trees of its sentences. In a sentence that is no subtree, no node is scored."""
    whole = Bracketing.of(gold)
    has_tree = [view.tree is not None for view in gold.sentence_views()]

    def inside(extent: tuple[int, int], with_tree: bool) -> bool:
        return not whole.crosses_sentences(extent) and has_tree[whole.sentence_at(extent[0])] == with_tree

    found = Bracketing.of(parsed).keeping(lambda extent: not inside(extent, with_tree=False))
    return whole.keeping(lambda extent: inside(extent, with_tree=True)), found


class TreeScores:
    """A model's trees for documents that are each annotated as one tree.

    The conditions are ``gold_edus``, which gives the model the sentences and EDUs, and ``raw_text``. Each is
    run again without paragraph breaks, as ``gold_edus_unbroken`` and ``raw_text_unbroken``.
    """

    def __init__(self, model: RSTModel, golds: Sequence[Document], options: Options = _WHOLE_TREES) -> None:
        model.check(options)
        labels = {relation.label for gold in golds for relation in gold.relations()}
        levels = {"coarse": label_classes(labels, model.parser.labels, model.linker.labels), "fine": {}}
        self._golds = golds
        self._scorers: dict[str, dict[str, Scorer]] = {}  # By condition, and then by level of labels.
        self._parsed: dict[str, list[Document]] = {}
        for suffix, written in (("", golds), ("_unbroken", list(map(unbroken, golds)))):
            for name, inputs in (
                ("gold_edus", written),
                ("raw_text", [Document(text=g.text) for g in written]),
            ):
                # The steps of `predict`, so that both levels share one pass of the model.
                documents = [model.find_sentences(each, options) for each in inputs]
                analyses = model.decode(
                    [view for each in documents for view in each.sentence_views()], options
                )
                cache: Cache = {}
                self._scorers[name + suffix] = {}
                for level, classes in levels.items():
                    parsed = model.annotate(documents, analyses, replace(options, labels=level), cache=cache)
                    self._scorers[name + suffix][level] = Scorer(written, parsed, classes)
                self._parsed[name + suffix] = parsed

    def summary(self, by_genre: bool = False, corpora: Sequence[str] = ()) -> dict[str, Any]:
        """Ready for JSON, in percent, by condition and level of labels::

        {"gold_edus": {"coarse": {"all": {"span": ..., "nuclearity": ..., "relation": ..., "full": ...},
                                  "above_sentence": {...},
                                  "links": {"count": 1545, "calibration_error": ..., "by_min_score": [...]}}}}

        ``segmentation`` has the F1 of all boundaries from raw text, those between sentences too. For the
        ``corpora`` of a mixture, the key ``corpora`` has the same for each. ``central_unit`` says how often
        that is found from raw text.
        """
        summary = self._summary_of(range(len(self._golds)))
        for corpus in corpora:
            if own := [index for index, gold in enumerate(self._golds) if from_member(corpus, [gold])]:
                summary.setdefault("corpora", {})[corpus] = self._summary_of(own)
        genres = [gold.own_keys["genre"] for gold in self._golds] if by_genre else []
        for genre in sorted(set(genres)):
            own = [index for index, each in enumerate(genres) if each == genre]
            for condition, levels in self._scorers.items():
                full = levels["coarse"].total("original_full", own).f1
                summary[condition]["coarse"].setdefault("genres", {})[genre] = round(full, 2)
        return summary

    def p_values(self, baseline: "TreeScores", samples: int) -> dict[str, float]:
        """For each condition, the paired bootstrap over documents of Full with coarse labels."""
        return {
            condition: levels["coarse"].p_value(
                baseline._scorers[condition]["coarse"], "original_full", samples
            )
            for condition, levels in self._scorers.items()
        }

    def _summary_of(self, own: Sequence[int]) -> dict[str, Any]:
        summary: dict[str, Any] = {
            condition: {level: _tree_scores(scorer, own) for level, scorer in levels.items()}
            for condition, levels in self._scorers.items()
        }
        pairs = ([each[index] for index in own] for each in (self._golds, self._parsed["raw_text"]))
        summary["central_unit"] = _central_units(*pairs)
        summary["segmentation"] = {
            condition: round(self._scorers[condition]["fine"].total("boundaries", own).f1, 2)
            for condition in ("raw_text", "raw_text_unbroken")
        }
        return summary


def _central_units(golds: Sequence[Document], parsed: Sequence[Document]) -> dict[str, Any]:
    """The percentage of documents whose central unit starts where the model's does, or a baseline's."""

    def after_title(gold: Document) -> int:
        markers = zip(gold.sentences, gold.own_keys["markers"], strict=True)
        return next((start for (start, _), marker in markers if marker != "# "), 0)

    guesses: dict[str, Sequence[int | None]] = {
        "model": [each.central_edus()[0].start if len(each.roots) == 1 else None for each in parsed],
        "first_edu": [gold.edus[0].start for gold in golds],
        "after_title": list(map(after_title, golds)),
    }
    right = [gold.central_edus()[0].start for gold in golds]
    found: dict[str, Any] = {
        name: round(100 * fmean(map(eq, own, right)), 1) for name, own in guesses.items()
    }
    scores = [each.central_score for each in parsed if each.central_score is not None]
    return found | {"mean_score": round(100 * fmean(scores), 1) if scores else None}


def _tree_scores(scorer: Scorer, own: Sequence[int]) -> dict[str, Any]:
    scores = {
        nodes: {metric: round(scorer.total(prefix + metric, own).f1, 2) for metric in (*PARSEVAL, "full")}
        for nodes, prefix in _NODES.items()
    }
    return scores | {"links": _trust([scorer.pairs[index] for index in own])}


def _trust(pairs: Sequence[Pair]) -> dict[str, Any]:
    """How often the links between the predicted sentences are right, by their scores."""
    outcomes = [
        {
            link: is_right
            for link, is_right in pair.outcomes()
            if pair.predicted.crosses_sentences(pair.predicted.extent(link.start, link.end))
        }
        for pair in pairs
    ]
    count, rows = sum(map(len, outcomes)), []
    for min_score in MIN_SCORES:
        if kept := [own[link] for own in outcomes for link in confident(tuple(own), min_score)]:
            coverage, precision = (
                round(100 * share, 2) for share in (len(kept) / count, sum(kept) / len(kept))
            )
            rows.append({"min_score": min_score, "coverage": coverage, "precision": precision})
    scored = [(link.score, own[link]) for own in outcomes for link in own if link.score is not None]
    error = round(100 * calibration(scored)["expected_calibration_error"], 2) if scored else None
    return {"count": count, "calibration_error": error, "by_min_score": rows}
