"""The pipeline's input forms, checked and turned into documents."""

from collections.abc import Iterable, Iterator, Mapping, Sequence, Sized
from typing import Any

from lmgc_hf.document import Document
from lmgc_hf.document.edus import edus_at
from lmgc_hf.document.trees import leaves
from lmgc_hf.limits import MAX_DOCUMENT_CHARACTERS
from lmgc_hf.text.blocks import find_blocks
from lmgc_hf.text.words import trimmed

FORMS = ("text", "sentences", "words", "edus")


def read_document(item: Any) -> Document:
    """One input as a document, with any sentences, words or EDUs that the caller gave."""
    if isinstance(item, Document):
        _checked_size(item.text)
        return item
    if isinstance(item, str):
        item = {"text": item}
    if not isinstance(item, Mapping):
        found = "the value is missing" if item is None else f"got {_shown(item)}"
        raise TypeError(f"expected a string, or a dict with one of the keys {', '.join(FORMS)}, but {found}")
    forms = [form for form in FORMS if item.get(form) is not None]
    # A key may only share a form's name, as a count of words does.
    forms = [form for form in forms if _may_hold(form, item[form])] or forms[:1]
    if not forms and (empty := [form for form in FORMS if form in item]):
        raise ValueError(f"the value of {empty[0]!r} is missing")
    if len(forms) != 1:
        found = ", ".join(forms or map(repr, item)) or "none"
        raise ValueError(f"a dict needs a value for exactly one of {', '.join(FORMS)}; this one has {found}")
    [form], name = forms, "" if item.get("id") is None else item["id"]
    if form == "text":
        return Document(id=name, text=_checked_size(_string(item[form], form)))
    return _presplit(name, form, _groups(item[form], form))


def rows_of(inputs: Any) -> Iterator[tuple[str, Any]]:
    """Each of many inputs, after the name that an error gives it."""
    if hasattr(inputs, "iloc"):  # pandas, which marks a missing value in several ways.
        plain = inputs.astype(object).where(inputs.notna(), None)
        if inputs.ndim == 2 and not set(FORMS) & set(inputs.columns):
            raise ValueError(
                f"this table has no column {', '.join(FORMS)}; pass a column, as in table['body']"
            )
        values = plain.to_dict("records") if inputs.ndim == 2 else plain
        return zip((f"row {label!r}" for label in inputs.index), values, strict=True)
    if hasattr(inputs, "columns"):
        raise TypeError(f"pass a column of this {type(inputs).__name__}, as in table['text']")
    if not isinstance(inputs, Iterable):  # A torch dataset.
        return ((f"row {number}", inputs[number]) for number in range(len(inputs)))
    noun = "input" if isinstance(inputs, list | tuple | Iterator) else "row"
    return ((f"{noun} {number}", item) for number, item in enumerate(inputs))


def _may_hold(form: str, value: Any) -> bool:
    return (
        isinstance(value, str) if form == "text" else isinstance(value, Sized) and not isinstance(value, str)
    )


def _groups(value: Any, form: str) -> list[list[str]]:
    """The pieces of each sentence."""
    groups = []
    for index, group in enumerate(_sequence(value, form)):
        place = f"{form}[{index}]"
        if form == "sentences":
            groups.append([_visible(group, place)])
        elif not _sequence(group, place):
            raise ValueError(f"{place} is empty, but a sentence needs at least one of its {form}")
        else:
            groups.append([_visible(piece, f"{place}[{inner}]") for inner, piece in enumerate(group)])
    return groups


def _presplit(name: Any, form: str, groups: list[list[str]]) -> Document:
    text = _checked_size(" ".join(piece for group in groups for piece in group))
    spans, sentences, position = [], [], 0
    for group in groups:
        for piece in group:
            spans.append(trimmed(text, position, position + len(piece)))
            position += len(piece) + 1
        sentences.append((spans[-len(group)][0], spans[-1][1]))
    edus = edus_at(text, spans, sentences) if form == "edus" else []
    words = spans if form == "words" else None
    blocks = find_blocks(text, "prose")  # The pieces stand on one line, where a marker would claim them all.
    return Document(
        id=name,
        text=text,
        blocks=blocks,
        sentences=sentences,
        edus=edus,
        roots=leaves(len(edus)),
        words=words,
    )


def _checked_size(text: str) -> str:
    if len(text) > MAX_DOCUMENT_CHARACTERS:
        raise ValueError(
            f"the document has {len(text):,} characters, and the limit is {MAX_DOCUMENT_CHARACTERS:,}. "
            "Pass it in parts, as a list or a generator."
        )
    return text


def _string(value: Any, place: str) -> str:
    if not isinstance(value, str):
        raise TypeError(f"{place} must be a string, not {_shown(value)}")
    return value


def _visible(value: Any, place: str) -> str:
    if not _string(value, place).strip():
        raise ValueError(f"{place} is empty or blank")
    return value


def _sequence(value: Any, place: str) -> Sequence[Any]:
    value = value.tolist() if hasattr(value, "tolist") else value
    if not isinstance(value, list | tuple):
        hint = (
            "" if place.startswith("sentences") else ' There is one list a sentence: [["We left", "early."]].'
        )
        raise TypeError(f"{place} must be a list, not {_shown(value)}.{hint}")
    return value


def _shown(value: Any) -> str:
    return f"{type(value).__name__} {repr(value)[:40]}"
