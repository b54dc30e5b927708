"""What a parse must keep. A binary tree has a node over a span exactly if none of its nodes crosses it."""

from __future__ import annotations

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, pairwise

from lmgc_hf.document.labels import coarse_labels
from lmgc_hf.document.trees import Relation, Tree
from lmgc_hf.text.words import Span


def crosses(first: Span, second: Span) -> bool:
    """Whether the two overlap, and neither holds the other."""
    (start, end), (other_start, other_end) = sorted([first, second])
    return start < other_start < end < other_end


def is_within_one(edges: Sequence[int], start: int, end: int) -> bool:
    """Whether no edge lies inside the span."""
    return end <= edges[bisect_right(edges, start)]


@dataclass(frozen=True)
class Constraints:
    """Nodes that a tree over some units must have. None of them crosses another.

    Attributes:
        spans: The ranges of two or more units that must be nodes, with the relations and their halves.
        relations: A nuclearity or label that is left to the parser is ``""``.
    """

    spans: frozenset[Span] = frozenset()
    relations: Tree = ()

    def __bool__(self) -> bool:
        return bool(self.spans)

    def settles(self, count: int) -> bool:
        """Whether it leaves nothing open in trees that have so many relations."""
        return sum(bool(each.nuclearity and each.label) for each in self.relations) == count

    def over(self, edges: Sequence[int]) -> Constraints:
        """Those that start and end at edges, where unit ``i`` is now ``[edges[i], edges[i + 1])``."""
        at = {edge: index for index, edge in enumerate(edges)} if self else {}
        found = [(start, end) for start in at for end in self._ends.get(start, ()) if end in at]
        relations = (
            replace(each, start=at[each.start], split=at[each.split], end=at[each.end])
            for each in map(self._by_span.get, found)
            if each and each.split in at
        )
        spans = frozenset((at[start], at[end]) for start, end in found if at[end] - at[start] > 1)
        return Constraints(spans, tuple(relations))

    def with_runs(self, edges: Sequence[int]) -> Constraints:
        """With a node between each two edges."""
        return replace(self, spans=self.spans | {(a, b) for a, b in pairwise(edges) if b - a > 1})

    def piece_edges(self, sentence_edges: Sequence[int]) -> list[int]:
        """The sentences' edges, and the places where a node that leaves a sentence cuts through it."""
        cuts = (edge for span in self.spans if not is_within_one(sentence_edges, *span) for edge in span)
        return sorted({*sentence_edges, *cuts})

    def free_edges(self, edges: Sequence[int]) -> list[int]:
        """Those that lie inside none of the nodes."""
        furthest = [0] * (edges[-1] + 1)
        for start, end in self.spans:
            furthest[start + 1] = max(furthest[start + 1], end)
        reach = list(accumulate(furthest, max))
        return [edge for edge in edges if reach[edge] <= edge]

    def sections(self, size: int, longest: int, choose: Callable[[int, list[int]], int]) -> list[int]:
        """The edges of runs of at most ``longest`` units that cross no node, for a chart to take in turn.

        Args:
            choose: Given a section's start and the places where it may end, picks one.
        """
        if size <= longest:
            return [0, size]
        wide = {(start, end) for start, end in self.spans if end - start > longest // 2}
        free = set(Constraints(self.spans - wide).free_edges(range(size + 1)))
        edges = [0]
        for end in sorted({size, *(edge for span in wide for edge in span)} - {0}):
            while end - (start := edges[-1]) > longest:
                # No section is very short, so each round of joining sections leaves far fewer.
                cuts = range(start + max(longest // 4, 2), start + longest + 1)
                edges.append(choose(start, [cut for cut in cuts if cut in free]))
            edges.append(end)
        return edges

    def label_masks(self, pairs: Sequence[Sequence[str]]) -> Iterator[tuple[Relation, list[bool]]]:
        """Each relation, and which of a model's pairs of nuclearity and label come closest to it."""
        classes = coarse_labels(label for _, label in pairs) if self.relations else {}
        for each in self.relations:
            shaped = [each.nuclearity in ("", nuclearity) for nuclearity, _ in pairs]
            named = [each.label in ("", label, classes[label]) for _, label in pairs]
            both = [all(fits) for fits in zip(shaped, named, strict=True)]
            yield each, next(filter(any, (both, shaped)), [True] * len(pairs))

    def laid_over(self, tree: Iterable[Relation]) -> Tree:
        """The tree with the kept relations in place of the parser's, which fill in what those leave open."""
        return tuple(
            replace(kept, nuclearity=kept.nuclearity or each.nuclearity, label=kept.label or each.label)
            if (kept := self._by_span.get((each.start, each.end)))
            else each
            for each in tree
        )

    @cached_property
    def _ends(self) -> dict[int, list[int]]:
        ends = defaultdict(list)
        for start, end in sorted(self.spans, reverse=True):
            ends[start].append(end)
        return ends

    @cached_property
    def _by_span(self) -> dict[Span, Relation]:
        return {(each.start, each.end): each for each in self.relations}


NOTHING = Constraints()
