"""Strings, dicts and the rows of tables, checked and turned into documents."""

import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence, Sized
from typing import Any

from lmgc_hf.document import Document
from lmgc_hf.document.edus import edus_at
from lmgc_hf.document.schema import Record, without
from lmgc_hf.document.trees import leaves
from lmgc_hf.limits import check_document_size
from lmgc_hf.text.blocks import find_blocks
from lmgc_hf.text.words import trimmed

# The forms of input, each with how deep its strings lie in lists.
FORMS = {"text": 0, "sentences": 1, "words": 2, "edus": 2}


def read_document(value: Any, keep_keys: bool = False) -> Document:
    """One input as a document, with any sentences, words or EDUs that the caller gave.

    Args:
        value: A string, a ``Document``, or a dict with one of the ``FORMS``.
        keep_keys: Whether a dict's other keys become the document's own. A second form may then be one.
    """
    if isinstance(value, Document):
        check_document_size(len(value.text))
        return value
    record = {"text": value} if isinstance(value, str) else value
    if not isinstance(record, Mapping):
        found = "the value is missing" if value is None else f"got {_shown(value)}"
        raise TypeError(f"expected a string, or a dict with one of the keys {', '.join(FORMS)}, but {found}")
    form = _form_of(record, allow_several=keep_keys)
    if form == "text":
        document = Document(text=_string(record[form], form))
        check_document_size(len(document.text))
    else:
        document = _presplit(form, _groups(record[form], form))
    document.id = "" if record.get("id") is None else record["id"]
    if keep_keys:
        # The unused forms of a table's row, and the lists of a blank result, hold nothing of the user's.
        unused = [key for key in (*FORMS, "relations") if record.get(key) in (None, [])]
        document.own_keys = without(record, "id", form, *unused)
    return document


def is_single(inputs: Any) -> bool:
    """Whether this is one input, good or bad, and not many."""
    return isinstance(inputs, str | bytes | Mapping) or not isinstance(inputs, Iterable | Sized)


def rows_of(inputs: Any) -> Iterator[tuple[str, Any]]:
    """Each input, after the name that an error gives it. A single one needs none."""
    if is_single(inputs):
        return iter([("", inputs)])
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


def _form_of(record: Record, allow_several: bool) -> str:
    """The key of the input. One that only shares a form's name, as a count of words does, is none."""
    present = [form for form in FORMS if record.get(form) is not None]
    if not present and (empty := [form for form in FORMS if form in record]):
        raise ValueError(f"the value of {empty[0]!r} is missing")
    shaped = [form for form in present if _has_strings(record[form], FORMS[form])]
    # If none has its shape, reading the first will say what is wrong with it.
    forms = [form for form in shaped if len(record[form])] or shaped[:1] or present[:1]
    if forms[1:] and allow_several:
        first, second, *_ = forms
        warnings.warn(f'of records with both "{first}" and "{second}", only "{first}" is read', stacklevel=1)
    elif len(forms) != 1:
        found = ", ".join(forms or map(repr, list(record)[:20])) or "none"
        raise ValueError(f"a dict needs a value for exactly one of {', '.join(FORMS)}; this one has {found}")
    return forms[0]


def _has_strings(value: Any, depth: int) -> bool:
    if depth == 0:
        return isinstance(value, str)
    value = _plain(value)
    return isinstance(value, list | tuple) and all(_has_strings(each, depth - 1) for each in value)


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


def _presplit(form: str, groups: list[list[str]]) -> Document:
    text = " ".join(piece for group in groups for piece in group)
    check_document_size(len(text))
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
        text=text, blocks=blocks, sentences=sentences, edus=edus, roots=leaves(len(edus)), words=words
    )


def _string(value: Any, place: str) -> str:
    if not isinstance(value, str):
        raise TypeError(f"{place} must be a string, not {_shown(value)}")
    return value


def _visible(value: Any, place: str) -> str:
    if not _string(value, place).strip():
        raise ValueError(f"{place} is empty or blank")
    return value


def _sequence(value: Any, place: str) -> Sequence[Any]:
    if not isinstance(value := _plain(value), list | tuple):
        hint = (
            "" if place.startswith("sentences") else ' There is one list a sentence: [["We left", "early."]].'
        )
        raise TypeError(f"{place} must be a list, not {_shown(value)}.{hint}")
    return value


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else value


def _shown(value: Any) -> str:
    return f"{type(value).__name__} {repr(value)[:40]}"
