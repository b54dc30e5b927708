"""What the signal head learns: a document's annotated signals as tags on words, and the loss on those."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from lmgc_hf.document import Document
from lmgc_hf.models.signals.features import Block, Sheet
from lmgc_hf.models.signals.network import Logits

_MARKER_WEIGHT = 3.0


@dataclass(frozen=True)
class Example:
    """A block of one document, with its words' vectors and its signals.

    Attributes:
        labels: Those that the block's indices stand for.
        present: ``[2, signals]``: the relation and the kind of each.
        tags: ``[3, tags]``: a pair, a kind, and whether the signal began at an earlier word.
    """

    block: Block
    states: Tensor
    labels: list[str]
    present: Tensor
    tags: Tensor


def examples_of(document: Document, states: Tensor, kinds: Sequence[Sequence[str]]) -> Iterator[Example]:
    """From a corpus's document, and the vectors of all its words."""
    views, columns = document.sentence_views(), {tuple(kind): column for column, kind in enumerate(kinds)}
    sheet = Sheet([document], [views])
    places = [
        reading.source_span(word)
        for reading, view in zip(document.readings(), views, strict=True)
        for word in view.words
    ]
    starts, ends = zip(*places, strict=True)
    for block in sheet.blocks():
        owners, words = block.slot_halves[block.pair_slots] // 2, block.words[block.pair_words]
        pairs = {pair: row for row, pair in enumerate(zip(owners.tolist(), words.tolist(), strict=True))}
        present: list[tuple[int, int]] = []
        tags: dict[tuple[int, int], bool] = {}
        for row, index in enumerate(block.relations):
            for signal in sheet.trees[0][index].signals or ():
                if (column := columns.get((signal.type, signal.subtype))) is None:
                    continue
                covered = (
                    range(bisect_right(ends, s.start), bisect_left(starts, s.end)) for s in signal.spans
                )
                seen = sorted({pairs[row, word] for run in covered for word in run if (row, word) in pairs})
                present.append((row, column))
                tags |= {(pair, column): pair != seen[0] for pair in seen}
        tensors = (_columns(present, 2), _columns([(*tag, goes_on) for tag, goes_on in tags.items()], 3))
        yield Example(block, states, list(sheet.labels), *tensors)


def _columns(rows: Sequence[Sequence[int]], count: int) -> Tensor:
    return torch.tensor(rows, dtype=torch.long).view(-1, count).T


def signal_loss(logits: Logits, example: Example, marker: int | None) -> Tensor:
    """The summed negative log-likelihood. Markers are what people ask for first, so they weigh more."""
    pairs, kinds, goes_on = example.tags
    loss, one = nn.functional.binary_cross_entropy_with_logits, torch.tensor(1.0)
    present = torch.zeros_like(logits.relations).index_put_(tuple(example.present), one)
    tags = torch.zeros_like(logits.pairs).index_put_((pairs, kinds), one)
    weights = torch.tensor([_MARKER_WEIGHT if kind == marker else 1.0 for kind in range(tags.shape[1])])
    return (
        2 * loss(logits.relations, present, reduction="sum")
        + loss(logits.pairs, tags, weights, reduction="sum")
        + loss(logits.goes_on[pairs, kinds], goes_on.float(), weights[kinds], reduction="sum")
    )
