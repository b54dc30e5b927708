"""Sharing out what a document must keep between the parser, inside sentences, and the linker, above them."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

from lmgc_hf.document import Document
from lmgc_hf.document.constraints import Constraints, is_within_one
from lmgc_hf.document.edus import sentence_edges
from lmgc_hf.document.sentence import Sentence
from lmgc_hf.document.trees import Tree, confident
from lmgc_hf.models.analysis import Analysis, passage
from lmgc_hf.models.linker.chart import Judge
from lmgc_hf.models.options import Options


class Frame:
    """A document with its sentences. Where a kept relation cuts through one, each piece is linked alone."""

    def __init__(self, document: Document, kept: Constraints, scope: str) -> None:
        self.document, self.kept, self.is_whole = document, kept, scope == "document"
        # Without anything to keep there may be no EDUs yet, and only the number of sentences matters.
        self.edges = (
            sentence_edges(document.edus, document.sentences) if kept else range(len(document.sentences) + 1)
        )
        self.pieces = kept.piece_edges(self.edges)
        self.kept_links = kept.over(self.pieces)
        # Sentences that kept relations join are one tree in any scope. These edges count pieces.
        self.groups = [bisect_left(self.pieces, edge) for edge in kept.free_edges(self.edges)]
        links = max(len(self.pieces) - (2 if self.is_whole else len(self.groups)), 0)
        self.needs_linker = not self.kept_links.settles(links)

    def sentence_views(self) -> list[Sentence]:
        """Each with its share of what is kept."""
        views = self.document.sentence_views()
        for index, (start, end) in enumerate(pairwise(self.edges) if self.kept else ()):
            inside = self.pieces[bisect_right(self.pieces, start) : bisect_left(self.pieces, end)]
            cuts, kept = tuple(cut - start for cut in inside), self.kept.over(range(start, end + 1))
            kept = kept.with_runs([0, *cuts, end - start]) if cuts else kept
            views[index] = replace(views[index], kept=kept, cuts=cuts)
        return views

    def keeping(self, analyses: list[Analysis]) -> list[Analysis]:
        """The analyses of its sentences, with the kept relations as they were given."""
        if not self.kept:
            return analyses
        shares = (self.kept.over(range(start, end + 1)) for start, end in pairwise(self.edges))
        return [analysis.keeping(kept) for analysis, kept in zip(analyses, shares, strict=True)]

    def links(
        self, linker: Any, analyses: Sequence[Analysis], options: Options, scored: bool, judge: Judge | None
    ) -> tuple[Tree, float | None]:
        """The relations above the pieces, and the probability of the sentence that they make central."""
        if not self.needs_linker:
            return self.kept_links.relations, None
        kept = self.kept_links if self.is_whole else self.kept_links.with_runs(self.groups)
        found, central = linker.link(passage(self.document, analyses), options.labels, scored, kept, judge)
        links = kept.laid_over(found)
        needed = tuple(link for link in links if is_within_one(self.groups, link.start, link.end))
        above = tuple(link for link in links if not is_within_one(self.groups, link.start, link.end))
        if not self.is_whole:
            return needed, None
        return needed + confident(above, options.min_score or 0.0), central
