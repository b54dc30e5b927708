"""Which letters of each EDU belong to a signal, for the pictures, which change the spaces between them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby

from lmgc_hf.document import Document
from lmgc_hf.document.signals import MARKER, Signal
from lmgc_hf.document.trees import Node
from lmgc_hf.text.printing import printable

# By EDU, the signal of each visible character. An EDU without any is missing.
Highlights = Mapping[int, Sequence[Signal | None]]
_LONGEST_QUOTE = 40


def highlights_of(subject: Document | Node) -> Highlights:
    """Where signals overlap, a marker wins, and otherwise the shortest."""
    if isinstance(subject, Node):
        nodes, signals = (
            list(subject.walk()),
            [each for node in subject.walk() for each in node.signals or ()],
        )
    else:
        nodes, signals = list(subject.nodes()), list(subject.signals())
    spans = [(signal, span) for signal in signals for span in signal.spans]
    at: dict[int, Signal] = {}
    for signal, span in sorted(spans, key=lambda pair: (pair[0].type == MARKER, -len(pair[1].text))):
        at.update(dict.fromkeys(range(span.start, span.end), signal))
    letters = {
        node.start: [
            at.get(place) for place, letter in enumerate(node.text, node.offset) if not letter.isspace()
        ]
        for node in nodes
        if at and not node.children
    }
    return {index: own for index, own in letters.items() if any(own)}


def runs(line: str, signals: Iterator[Signal | None]) -> Iterator[tuple[str, Signal | None]]:
    """A line of an EDU in pieces, each with its signal. It uses up ``signals`` as far as the line goes."""
    words = [list(letters) for _, letters in groupby(line, str.isspace)]
    marks = [[None if letter.isspace() else next(signals, None) for letter in word] for word in words]
    for index in range(1, len(words) - 1):
        if words[index][0].isspace() and marks[index - 1][-1] is marks[index + 1][0]:
            marks[index] = [marks[index + 1][0]] * len(words[index])
    for signal, letters in groupby(
        zip(line, (mark for word in marks for mark in word), strict=True), lambda pair: pair[1]
    ):
        yield "".join(letter for letter, _ in letters), signal


def signal_note(signal: Signal) -> str:
    """What pointing at its words shows."""
    name = "marker" if signal.type == MARKER else f"{signal.type}: {signal.subtype}"
    return printable(name if signal.score is None else f"{name} {signal.score:.2f}")


def listed(signals: Iterable[Signal]) -> str:
    """On one line, markers first, as in ``«because», relative_clause ‹who›``."""

    def entry(signal: Signal) -> str:
        words = signal.text if len(signal.text) <= _LONGEST_QUOTE else f"{signal.text[:_LONGEST_QUOTE]}…"
        name = "" if signal.type == MARKER else signal.subtype
        return f"{name} {quoted(words, signal) if words else ''}".strip()

    return printable(", ".join(map(entry, sorted(signals, key=lambda signal: signal.type != MARKER))))


def quoted(words: str, signal: Signal | None) -> str:
    """As plain text marks them."""
    return words if signal is None else f"«{words}»" if signal.type == MARKER else f"‹{words}›"
