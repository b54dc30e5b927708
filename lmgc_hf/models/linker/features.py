"""What the linker knows of a run of sentences without any weights: form, layout and similarity."""

import math
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, chain, pairwise

import torch
from torch import Tensor, nn

from lmgc_hf.document import Document
from lmgc_hf.document.sentence import Sentence
from lmgc_hf.text.words import plain_spelling

POOLS = 5  # The vectors that `pool_words` makes of a sentence.
TOPIC_POOLS = 2  # The first of them, by which sentences are compared.
_SIMILARITIES = 3 + TOPIC_POOLS
_NEIGHBOURS = (-2, -1, 1, 2)
_OPENING_WORDS = 4
_STEM_LETTERS = 5
SHORT_TEXT = 6  # Sentences.
_FORM_SIZE = 16
# GUM has no code and hardly a table, so those pass for the kinds that they are most like.
_KINDS = {"heading": 0, "list_item": 1, "table_row": 1, "quotation": 2, "code": 2, "turn": 3}
_KIND_COUNT = len(set(_KINDS.values()))

SENTENCE_SIZE = _FORM_SIZE + _KIND_COUNT + 6 + len(_NEIGHBOURS) * _SIMILARITIES
_SPAN_SIZE = 11 + 5 * _SIMILARITIES
NODE_SIZE = 2 * _SPAN_SIZE + _SIMILARITIES


@dataclass(frozen=True)
class Place:
    """Where a sentence stands in the layout: whether it opens its block, and that block's kind and level."""

    opens: bool = False
    kind: str = "paragraph"
    level: int = 0


def places_of(document: Document) -> list[Place]:
    """Each sentence's place among the document's blocks."""
    blocks = document.find_blocks()
    starts = [block.start for block in blocks]
    indices = [max(bisect_right(starts, start) - 1, 0) for start, _ in document.sentences]
    return [Place(own != last, blocks[own].kind, blocks[own].level) for last, own in pairwise([-1, *indices])]


def word_bags(lengths: Sequence[int], device: torch.device) -> tuple[Tensor, Tensor]:
    """The arguments of ``embedding_bag`` that pool the words of each sentence."""
    starts = list(accumulate(lengths, initial=0))
    return torch.arange(starts.pop(), device=device), torch.tensor(starts, device=device)


def pool_words(words: Tensor, lengths: Sequence[int]) -> Tensor:
    """``[sentences, POOLS, size]``: the mean of all words and of the opening, the first, last and maximum."""
    every, starts = word_bags(lengths, words.device)
    sizes = starts.new_tensor(lengths)
    opening = starts[:, None] + torch.arange(_OPENING_WORDS, device=words.device).minimum(sizes[:, None] - 1)
    mean, highest = (nn.functional.embedding_bag(every, words, starts, mode=mode) for mode in ("mean", "max"))
    return torch.stack([mean, words[opening].mean(1), words[starts], words[starts + sizes - 1], highest], 1)


class Features:
    """The features of each sentence, as ``sentences``, and of any node above them.

    Time and memory grow with the square of the sentences, so a long document is taken in sections.

    Args:
        topics: ``[sentences, TOPIC_POOLS, size]``, from ``pool_words``.
    """

    def __init__(self, sentences: Sequence[Sentence], places: Sequence[Place], topics: Tensor) -> None:
        self.size = size = len(sentences)
        words = [[plain_spelling(each.text[a:b]) or " " for a, b in each.words] for each in sentences]
        similar = _similarities(words, topics.float().cpu())
        opens = torch.tensor([1.0, *(place.opens for place in places[1:]), 1.0])
        kinds = torch.tensor([_KINDS.get(place.kind, -1) for place in places])[:, None] == torch.arange(
            _KIND_COUNT
        )
        index = torch.arange(size)
        alone = opens[:-1] * opens[1:]
        # A short text is usually one paragraph, but a long one without breaks has lost them.
        is_unbroken, shortness = bool(opens.sum() == 2) and size > SHORT_TEXT, min(SHORT_TEXT / size, 1.0)
        whole = torch.tensor([is_unbroken, shortness])[:, None].expand(2, size)
        layout = [opens[:-1], opens[1:], alone, index == 0, *whole]
        neighbours = [similar[index, (index + step).clamp(0, size - 1)] for step in _NEIGHBOURS]
        forms = torch.tensor([_form(*pair) for pair in zip(sentences, words, strict=True)])
        self.sentences = torch.cat([forms, kinds, torch.stack(layout, 1), *neighbours], 1).to(topics.device)
        marks = torch.stack([opens[:-1], opens[:-1] * kinds[:, _KINDS["heading"]], alone], 1)
        self._spans, self._totals = (
            table.flatten(0, 1).to(topics.device) for table in _span_tables(similar, opens, marks)
        )

    def nodes(self, starts: Tensor, splits: Tensor, ends: Tensor) -> Tensor:
        """``[nodes, NODE_SIZE]``: the features of both halves, and the mean similarity between them."""
        cells = torch.stack([starts, splits, starts], 1) * (self.size + 1) + torch.stack(
            [splits, ends, ends], 1
        )
        left, right, whole = nn.functional.embedding(cells, self._totals).unbind(1)
        across = (whole - left - right) / (2 * (splits - starts) * (ends - splits))[:, None]
        return torch.cat([nn.functional.embedding(cells[:, :2], self._spans).flatten(1), across], 1)


def _form(sentence: Sentence, words: Sequence[str]) -> list[float]:
    text = "".join(words)
    ending = text.rstrip("\"')]")[-1:]
    return [
        *(math.log(len(words)) / 2 - 1, len(words) <= 3, len(words) <= 8),
        math.log(len(sentence.edu_edges) - 1) / 2,
        *(ending == "?", ending == "!", ending == ":", ending == ".", ending.isalnum()),
        *(text[0] in "\"'", text[-1] in "\"'", text[0].isdigit(), text[0] in "([", text[0].islower()),
        sum(word[0].isupper() for word in words) / len(words),
        any(word[0].isdigit() for word in words),
    ]


def _similarities(words: Sequence[Sequence[str]], topics: Tensor) -> Tensor:
    """``[sentences, sentences, kinds]``: the same opening, shared words, shared long words, and topics."""
    lowered = [[word.lower() for word in row] for row in words]
    first, two = (_incidence([[" ".join(row[:count])] for row in lowered])[0] for count in (1, 2))
    has, stems = _incidence([[word[:_STEM_LETTERS] for word in row if word[0].isalnum()] for row in lowered])
    weighted = has * ((len(words) + 1) / has.sum(0)).log()
    long = torch.tensor([len(stem) > 3 for stem in stems])
    shared = [_cosines(each).sqrt() for each in (weighted, weighted * long)]
    topical = [_cosines(each) for each in (topics - topics.mean(0)).unbind(1)]
    similar = torch.stack([(_cosines(first) + _cosines(two)) / 2, *shared, *topical], -1)
    return 3 * similar * (1 - torch.eye(len(words)))[..., None]  # The factor brings their spread near 1.


def _incidence(rows: Sequence[Sequence[str]]) -> tuple[Tensor, list[str]]:
    """``[rows, terms]``, with 1 where a row has a term, and the terms."""
    columns = {term: column for column, term in enumerate(dict.fromkeys(chain.from_iterable(rows)))}
    table = torch.zeros(len(rows), len(columns))
    cells = [number * len(columns) + columns[term] for number, row in enumerate(rows) for term in row]
    table.view(-1)[torch.tensor(cells, dtype=torch.long)] = 1.0
    return table, list(columns)


def _cosines(vectors: Tensor) -> Tensor:
    units = nn.functional.normalize(vectors, dim=1, eps=1e-3)
    return units @ units.T


def _span_tables(similar: Tensor, opens: Tensor, marks: Tensor) -> tuple[Tensor, Tensor]:
    """By start and end: a span's features, and the sum of the similarities inside it."""
    size = len(similar)
    starts, ends = torch.arange(size + 1)[:, None], torch.arange(size + 1)
    width = (ends - starts).clamp(min=1)[..., None].float()
    # At [a, b], the similarity of sentence a to all before b; and that of all before a to all before b.
    rows = nn.functional.pad(similar.cumsum(1), (0, 0, 1, 0, 0, 1))
    boxes = rows.cumsum(0) - rows
    corners, own = boxes.diagonal().T, rows.diagonal().T
    totals = corners[:, None] + corners - 2 * boxes
    to_next = own - rows.transpose(0, 1)
    earlier = rows.roll(1, 0)
    to_previous = earlier - earlier.diagonal().T[:, None]
    padded = nn.functional.pad(similar, (0, 0, 0, 1, 0, 1))
    counts = nn.functional.pad(marks.cumsum(0), (0, 0, 1, 0))
    inside = (counts - counts.roll(-1, 0)[:, None]).clamp(min=0)
    columns = [
        *(width.log() / 2, width == 1, width == 2, 1 / width, inside.log1p(), inside[..., :1] > 0),
        *(opens[:, None, None], opens[:, None], (ends == size)[:, None]),
        *(totals / width**2, to_next / width, to_previous / width),
        *(padded, padded.roll(1, 0).diagonal().T[:, None]),
    ]
    return torch.cat([each.expand(size + 1, size + 1, -1) for each in columns], -1), totals
