"""What the page asks of the server. Each answer is a step: a document, and all that is needed to show it."""

import json
import warnings
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import lru_cache
from pathlib import PurePath
from typing import Any

from lmgc_hf.document import Document
from lmgc_hf.document.editing import Editor
from lmgc_hf.document.labels import read_descriptions
from lmgc_hf.document.schema import RESULT
from lmgc_hf.document.trees import Relation
from lmgc_hf.formats.registry import render_bytes
from lmgc_hf.formats.rs3_writer import declared_inventory
from lmgc_hf.inputs.files import read_file
from lmgc_hf.integrations.service import Service
from lmgc_hf.integrations.workbench.messages import Edit, NewText, Options, State, Writing
from lmgc_hf.text.words import Span, split_words

_CACHED_DOCUMENTS = 8
_FORMATS = {
    "json": "everything; lmgc train reads it",
    "rs3": "for rstWeb and RSTTool",
    "rs4": "rs3 with signals",
    "csv": "a table of the relations",
    "dis": "as in RST-DT",
    "rsd": "dependencies",
    "html": "a page to share",
    "svg": "a diagram",
    "png": "a diagram",
    "pdf": "a diagram",
}
_EDITS: dict[str, Callable[..., Editor]] = {
    **{name: getattr(Editor, name) for name in ("relate", "unite", "divide", "release", "split", "join")},
    "accept": lambda editor, relations: editor.accept(_relations(relations)),
    "flatten": lambda editor, relations, **node: editor.accept(_relations(relations)).flatten(**node),
    "repair": lambda editor: editor,
    "reparse": lambda editor: Editor(replace(editor.document, secondary_edges=[])),
    "resegment": lambda editor: Editor(_text_alone(editor.document)),
}
_ANEW = ("reparse", "resegment")


class Bench:
    """It remembers nothing but word vectors, which only save time."""

    def __init__(self, service: Service) -> None:
        self.service, self.parser = service, service.parser
        self._cache: Callable[..., dict[Any, Any]] = lru_cache(_CACHED_DOCUMENTS)(lambda key, text: {})

    def settings(self) -> dict[str, Any]:
        """What this server can do."""
        return {
            "scopes": ["document", "sentence"] if self.parser.model.linker else ["sentence"],
            "signals": self.parser.model.signal_head is not None,
            "maxCharacters": self.service.max_characters,
            "formats": _FORMATS,
            "descriptions": read_descriptions(),
        }

    def open(self, name: str, data: bytes, key: str, options: Options) -> dict[str, Any]:
        """A file with relations is shown as it is, and any other is parsed."""
        document = read_file(name, data=data)
        self._check(document.text)
        if document.id == PurePath(name).stem:
            document.id = ""  # So that it follows the name on the page.
        if not (relations := document.relations()):
            return self._first_parse(Editor.of(document), key, options)
        document = document.with_sentences()
        # Without scores or marks of its own, a file is somebody's annotation, which no repair may undo.
        if not any(each.checked or each.score is not None for each in relations):
            for node in document.nodes():
                node.checked = bool(node.children)
        sentences = [edu.sentence for edu in document.edus]
        has_links = any(sentences[each.start] != sentences[each.end - 1] for each in relations)
        own = Options(
            scope=options.scope if has_links or len(document.sentences) == 1 else "sentence",
            labels=options.labels,
            signals=any(signal.score is not None for each in relations for signal in each.signals or ()),
        )
        return _step(replace(document, inventory=declared_inventory(document)), (), own, annotated=True)

    def parse(self, message: NewText) -> dict[str, Any]:
        """Parse a text, around the corrections to its earlier wording."""
        self._check(message.text)
        editor, state = Editor(Document(text=message.text)), message.state
        if not state:
            return self._first_parse(editor, message.key, message.options)
        before = self._editor(state)
        if before.document.text == message.text:
            return self._repair(before, message.key, message.options, state.annotated)
        notes = {name: getattr(before.document, name) for name in ("id", "own_keys", "inventory")}
        fresh = self._parsed(Editor(replace(editor.document, **notes)), message.key, message.options)
        editor = before.revise(replace(fresh, **notes))
        _tell_losses(before, editor)
        return self._first_parse(editor, message.key, message.options, state.annotated)

    def edit(self, message: Edit) -> dict[str, Any]:
        """Make the edit, and repair the tree."""
        if message.edit not in _EDITS:
            raise ValueError(f"there is no edit {message.edit!r}; there are {', '.join(_EDITS)}")
        state = message.state
        state.annotated &= message.edit not in _ANEW
        before = self._editor(state)
        editor = _EDITS[message.edit](before, **message.values)
        if message.edit not in ("release", *_ANEW):
            _tell_losses(before, editor)
        return self._repair(editor, message.key, message.options, state.annotated)

    def write(self, message: Writing) -> bytes:
        """The file to download."""
        if message.format not in _FORMATS:
            raise ValueError(
                f"cannot write the format {message.format!r}; choose one of {', '.join(_FORMATS)}"
            )
        document = self._document(message.state)
        if document.id == "":
            document.id = message.name
        if not message.node:
            return render_bytes(document, message.format)
        start, end = message.node
        # A part of a node of several children is drawn with the rest of that node.
        if not (around := [node for node in document.nodes() if node.start <= start < end <= node.end]):
            raise ValueError(f"no node covers the EDUs {start + 1} to {end}")
        return render_bytes(around[-1], message.format)

    def _check(self, text: str) -> None:
        self.service.check_size(text)
        if not text.strip():
            raise ValueError("there is no text")

    def _document(self, state: State) -> Document:
        self._check(state.document.get("text") or "")
        document = Document.from_dict(state.document | json.loads(state.own))
        return replace(document, inventory=tuple(state.inventory), unread=tuple(state.unread))

    def _editor(self, state: State) -> Editor:
        document = self._document(state)
        return Editor.of(document if state.annotated else replace(document, inventory=()), state.units)

    def _first_parse(
        self, editor: Editor, key: str, options: Options, annotated: bool = False
    ) -> dict[str, Any]:
        if doubt := self.parser.language_warning(editor.document.text):
            warnings.warn(doubt, stacklevel=1)
        return self._repair(editor, key, options, annotated)

    def _repair(self, editor: Editor, key: str, options: Options, annotated: bool) -> dict[str, Any]:
        return _step(self._parsed(editor, key, options), editor.units, options, annotated)

    def _parsed(self, editor: Editor, key: str, options: Options) -> Document:
        text = editor.document.text
        # The options may date from a server with another model.
        model = self.parser.model_for(text)
        asked = {
            "labels": options.labels,
            "scope": options.scope if model.linker else "sentence",
            "signals": options.signals and model.signal_head is not None,
        }
        return editor.repair(self.parser, warn=False, cache=self._cache(key, text), **asked)


def _step(document: Document, units: Iterable[Span], options: Options, annotated: bool) -> dict[str, Any]:
    result = document.to_dict()
    own = {key: result.pop(key) for key in list(result) if key not in RESULT}
    state = State(
        document=result,
        own=json.dumps(own, default=str),
        units=list(units),
        inventory=list(document.inventory),
        unread=list(document.unread),
        annotated=annotated,
    )
    return {
        "state": dict(state),
        "options": options.model_dump(),
        "blocks": [(block.start, block.kind) for block in document.find_blocks()],
        "cuts": [start for start, _ in document.words or split_words(document.text)],
    }


def _relations(entries: list[dict[str, Any]]) -> list[Relation]:
    return [Relation(**entry) for entry in entries]


def _text_alone(document: Document) -> Document:
    sentences = document.sentences if document.words else []
    return replace(document, edus=[], roots=[], sentences=sentences, secondary_edges=[])


def _tell_losses(before: Editor, after: Editor) -> None:
    def signals(editor: Editor) -> int:
        return sum(signal.score is None for each in editor.kept for signal in each.signals or ())

    # Where the EDUs have moved, no relation was added, so counting is enough.
    has_moved = before.document.edus != after.document.edus
    halves = [{(each.start, each.split, each.end) for each in editor.kept} for editor in (before, after)]
    losses = {
        "checked relation": len(before.kept) - len(after.kept) if has_moved else len(halves[0] - halves[1]),
        "annotated signal": signals(before) - signals(after),
        "secondary edge": len(before.document.secondary_edges) - len(after.document.secondary_edges),
    }
    if lost := [f"{count:,} {noun}{'s' * (count > 1)}" for noun, count in losses.items() if count]:
        warnings.warn(f"This overruled {' and '.join(lost)}. Undo takes it back.", stacklevel=1)
