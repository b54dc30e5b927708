"""Scores for one tree a document: original Parseval, and how often links between sentences are right."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from lmgc_hf.data.mixture import is_from
from lmgc_hf.document import Document
from lmgc_hf.document.sentence import Sentence
from lmgc_hf.document.trees import Tree, confident
from lmgc_hf.evaluation.tasks import label_classes
from lmgc_hf.inputs.values import read_document
from lmgc_hf.models.analysis import passage
from lmgc_hf.models.options import Options
from lmgc_hf.models.rst import RSTModel
from lmgc_hf.scoring.counts import (
    Counts,
    as_one_sentence,
    document_counts,
    right_relations,
    segmentation_counts,
)
from lmgc_hf.scoring.statistics import calibration, paired_bootstrap

MIN_SCORES = (0.0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.7)
_LEVELS = ("coarse", "fine")


class TreeScores:
    """A model's trees for documents that are each annotated as one tree.

    The conditions are ``gold_edus``, which gives the model the sentences and EDUs, and ``raw_text``. Each is
    run again without paragraph breaks, as ``gold_edus_unbroken`` and ``raw_text_unbroken``.
    """

    def __init__(self, model: RSTModel, golds: Sequence[Document], options: Options | None = None) -> None:
        options = options or Options(scope="document")
        model.check(options)
        labels = {node.label for gold in golds for node in as_one_sentence(gold).tree or ()}
        self._classes = {
            "coarse": label_classes(labels, model.parser.labels, model.linker.labels),
            "fine": {},
        }
        self._names = [gold.id for gold in golds]
        # By condition and level: each document's counts, and its links with whether they are right.
        self._counts: dict[str, dict[str, list[dict[str, dict[str, Counts]]]]] = {}
        self._links: dict[str, dict[str, list[tuple[Tree, list[bool]]]]] = {}
        self._boundaries: dict[str, list[Counts]] = {}
        for suffix, written in (("", golds), ("_unbroken", [_unbroken(gold) for gold in golds])):
            self._run("gold_edus" + suffix, model, options, written, written)
            self._run("raw_text" + suffix, model, options, written, [gold.text for gold in written])

    def _run(
        self,
        condition: str,
        model: RSTModel,
        options: Options,
        golds: Sequence[Document],
        inputs: Sequence[Any],
    ) -> None:
        counts = self._counts[condition] = {level: [] for level in _LEVELS}
        outcomes = self._links[condition] = {level: [] for level in _LEVELS}
        boundaries = self._boundaries[condition] = []
        for gold, given in zip(golds, inputs, strict=True):
            document = model.find_sentences(read_document(given), options)
            analyses = model.decode(document.sentence_views(), options)
            wanted, starts = as_one_sentence(gold), [start for start, _ in gold.sentences]
            for level, classes in self._classes.items():
                links = model.linker.link(passage(document, analyses), level, model._scores_links(level))
                found = as_one_sentence(document.with_analyses([each.sentence for each in analyses], links))
                counts[level].append(document_counts(wanted, found, starts, classes))
                outcomes[level].append(
                    (links, right_relations(wanted, over_sentences(document, links), classes))
                )
            boundaries.append(segmentation_counts(wanted, found))

    def summary(self, genres: Mapping[str, str] | None = None, corpora: Sequence[str] = ()) -> dict[str, Any]:
        """Ready for JSON, in percent, by condition and level of labels. ``genres`` is by document::

        {"gold_edus": {"coarse": {"all": {"span": ..., "nuclearity": ..., "relation": ..., "full": ...},
                                  "above_sentence": {...},
                                  "links": {"count": 1545, "calibration_error": ..., "by_min_score": [...]}}}}

        ``segmentation`` has the F1 of all boundaries from raw text, those between sentences too. For the
        ``corpora`` of a mixture, the key ``corpora`` has the same for each.
        """
        summary = self._summary_of(range(len(self._names)))
        for corpus in corpora:
            if own := [index for index, name in enumerate(self._names) if is_from(corpus, name)]:
                summary.setdefault("corpora", {})[corpus] = self._summary_of(own)
        for genre in sorted(set(genres.values())) if genres else ():
            own = [index for index, name in enumerate(self._names) if genres and genres[name] == genre]
            for condition, levels in self._counts.items() if own else ():
                scores = _f1([levels["coarse"][index] for index in own])
                summary[condition]["coarse"].setdefault("genres", {})[genre] = scores["all"]["full"]
        return summary

    def _summary_of(self, own: Sequence[int]) -> dict[str, Any]:
        summary: dict[str, Any] = {
            condition: {
                level: {
                    **_f1([counts[index] for index in own]),
                    "links": _trust([self._links[condition][level][index] for index in own]),
                }
                for level, counts in levels.items()
            }
            for condition, levels in self._counts.items()
        }
        summary["segmentation"] = {
            condition: round(sum((self._boundaries[condition][index] for index in own), Counts()).f1, 2)
            for condition in ("raw_text", "raw_text_unbroken")
        }
        return summary

    def p_values(self, baseline: "TreeScores", samples: int) -> dict[str, float]:
        """For each condition, the paired bootstrap over documents of Full with coarse labels."""
        return {
            condition: paired_bootstrap(self._full(condition), baseline._full(condition), samples)
            for condition in self._counts
        }

    def _full(self, condition: str) -> list[Counts]:
        return [each["all"]["full"] for each in self._counts[condition]["coarse"]]


def over_sentences(document: Document, links: Tree) -> Sentence:
    """Links as Parseval takes them, with the document's sentences for EDUs."""
    return Sentence(document.text, tuple(document.sentences), tuple(range(len(document.sentences))), links)


def _unbroken(gold: Document) -> Document:
    """Spaces in place of the line breaks, which keeps every offset."""
    return replace(gold, text=gold.text.replace("\n", " "))


def _f1(counts: Sequence[Mapping[str, Mapping[str, Counts]]]) -> dict[str, dict[str, float]]:
    return {
        nodes: {
            metric: round(sum((each[nodes][metric] for each in counts), Counts()).f1, 2) for metric in metrics
        }
        for nodes, metrics in counts[0].items()
    }


def _trust(outcomes: Sequence[tuple[Tree, list[bool]]]) -> dict[str, Any]:
    every = [pair for links, right in outcomes for pair in zip(links, right, strict=True)]
    scored = [(link.score, hit) for link, hit in every if link.score is not None]
    rows = []
    for min_score in MIN_SCORES:
        kept: list[bool] = []
        for links, right in outcomes:
            remaining = set(confident(links, min_score))
            kept += [hit for link, hit in zip(links, right, strict=True) if link in remaining]
        if kept:
            shares = {"coverage": len(kept) / len(every), "precision": sum(kept) / len(kept)}
            rows.append(
                {"min_score": min_score, **{name: round(100 * share, 2) for name, share in shares.items()}}
            )
    error = round(100 * calibration(scored)["expected_calibration_error"], 2) if scored else None
    return {"count": len(every), "calibration_error": error, "by_min_score": rows}
