"""Which document of one side goes with which of the other."""

import os
import unicodedata
import warnings
from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise, zip_longest
from pathlib import Path
from typing import Any

import regex

from lmgc_hf.document import Document
from lmgc_hf.files import StrPath, visible_files
from lmgc_hf.formats.recognition import pick_files
from lmgc_hf.formats.registry import READABLE
from lmgc_hf.scoring.scorer import Bracketing

Annotations = StrPath | Document | Mapping[str, Any] | Iterable[Document | Mapping[str, Any]]
_SPACING = regex.compile(r"[\s\p{Cf}]+")
_CONTEXT = 30


def without_spacing(text: str) -> str:
    """Its visible characters, in one Unicode form."""
    return _SPACING.sub("", unicodedata.normalize("NFD", text))


@dataclass(eq=False)
class Annotation:
    """One side's document. ``name`` pairs it, and ``place`` is for messages."""

    document: Document
    name: str
    place: str

    @cached_property
    def pieces(self) -> list[str]:
        """The EDUs without their spacing, in one Unicode form."""
        return [without_spacing(edu.text) for edu in self.document.edus]

    @cached_property
    def analysis(self) -> Bracketing:
        """Over the text without its spacing."""
        edges = list(accumulate(map(len, self.pieces), initial=0))
        return Bracketing("".join(self.pieces), edges, self.document.relations())

    def around(self, offset: int) -> str:
        """Where an offset into the text without spacing lies, for a message."""
        words, edus = list(pairwise(self.analysis.edges)), self.document.edus
        index = next((index for index, (_, end) in enumerate(words) if end > offset), None)
        if index is None:
            return f"{self.place} ends"
        text, wanted = edus[index].text, offset - words[index][0]
        sizes = accumulate(len(without_spacing(letter)) for letter in text)
        position = next(position for position, size in enumerate(sizes) if size > wanted)
        before, after = text[max(position - _CONTEXT, 0) : position], text[position : position + _CONTEXT]
        return f"EDU {index + 1} of {self.place} reads {before + '‸' + after!r}"


Sides = tuple[Annotation, Annotation]


def pair_up(
    first: Annotations, second: Annotations, encoding: str | None = None
) -> tuple[list[Sides], list[str]]:
    """The pairs, and the places of the documents that have no partner. Paired texts must be the same."""
    left, right = _read(first, "A", encoding), _read(second, "B", encoding)
    partner: dict[Annotation, Annotation] = {}
    is_single = len(left) == len(right) == 1
    keys: list[Callable[[Annotation], Hashable]] = [
        lambda each: (each.name, each.analysis.text),
        lambda each: each.analysis.text,
        lambda each: is_single or each.name,
    ]
    for key in keys:
        taken, waiting = set(partner.values()), defaultdict[Hashable, deque[Annotation]](deque)
        for each in right:
            if each not in taken:
                waiting[key(each)].append(each)
        for each in left:
            if each not in partner and waiting[key(each)]:
                partner[each] = waiting[key(each)].popleft()
    pairs = [(each, partner[each]) for each in left if each in partner]
    for one, other in pairs:
        if one.analysis.text != other.analysis.text:
            letters = zip_longest(one.analysis.text, other.analysis.text)
            offset = next(index for index, (ours, theirs) in enumerate(letters) if ours != theirs)
            raise ValueError(f"the texts differ at ‸: {one.around(offset)}, and {other.around(offset)}")
    if not pairs:
        raise ValueError("no document of one side has the text or the name of one on the other")
    paired = {*partner, *partner.values()}
    if alone := [each.place for each in left + right if each not in paired]:
        warnings.warn(
            f"left out {len(alone)} document(s) without a partner, such as {alone[0]}", stacklevel=3
        )
    return [pair for pair in pairs if pair[0].pieces], alone


def _read(source: Any, side: str, encoding: str | None) -> list[Annotation]:
    if not isinstance(source, str | os.PathLike):
        given = [source] if isinstance(source, Document | Mapping) else source
        return _named(
            [each if isinstance(each, Document) else Document.from_dict(each) for each in given], "", side
        )
    if not (root := Path(source)).is_dir():
        return _named(list(Document.read_all(root, encoding=encoding)), root.stem, str(root))
    return [
        annotation
        for path in pick_files(root, visible_files(root), READABLE)
        for annotation in _named(
            list(Document.read_all(path, encoding=encoding)),
            path.relative_to(root).with_suffix("").as_posix(),
            str(path),
        )
    ]


def _named(documents: list[Any], stem: str, place: str) -> list[Annotation]:
    if len(documents) == 1:
        return [Annotation(documents[0], stem or str(documents[0].id), place)]
    names = [str(number if each.id == "" else each.id) for number, each in enumerate(documents, 1)]
    return [Annotation(each, name, f"{place} ({name})") for each, name in zip(documents, names, strict=True)]
