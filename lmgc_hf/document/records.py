"""Reading the plain-dict form, with every entry checked, and with the caller's own keys kept."""

import copy
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from lmgc_hf.document.edus import edus_at
from lmgc_hf.document.schema import (
    RELATION_NOTES,
    RESULT,
    Record,
    checked,
    covering,
    entries,
    identified,
    without,
)
from lmgc_hf.document.signals import read_secondary_edges, read_signals
from lmgc_hf.document.trees import Relation, build_forest, read_relations
from lmgc_hf.text.blocks import Block


def fields_of(result: Record) -> dict[str, Any]:
    """The fields of the ``Document`` that a result stands for."""
    if not isinstance(result, Mapping):
        kind = type(result).__name__
        raise ValueError(f"expected one result of the parser, a dict, but found a {kind}")
    text = result.get("text")
    if not isinstance(text, str) or result.get("edus") is None:
        raise ValueError('expected a result of the parser, with "text" and "edus"; is this unparsed text?')
    blocks = _blocks_in(result)
    # The caller's own keys may share a name with those that only some results have.
    ours = [key for key in RESULT if key not in ("text", "central_score")]
    if blocks is None:
        ours.remove("blocks")
    if not isinstance(result.get("words", ()), list | tuple | None):
        ours.remove("words")
    if not (result.get("secondary_edges") and _lists(result["secondary_edges"], "target")):
        ours.remove("secondary_edges")
    found = {key: entries(result, key) for key in ours}

    sentences = covering(text, found["sentences"], "sentences") if found["sentences"] else []
    edus = edus_at(text, covering(text, found["edus"], "edus"), sentences)
    for index, (edu, entry) in enumerate(zip(edus, found["edus"], strict=True)):
        if entry["text"] not in (None, edu.text):
            raise ValueError(f"edus[{index}] reads {entry['text']!r}, but its offsets give {edu.text!r}")
    has_words = "words" in ours and result.get("words") is not None
    relations = [
        with_notes(relation, result["relations"][index], text, f"relations[{index}]")
        for index, relation in enumerate(read_relations(found["relations"], len(edus)))
    ]
    roots = build_forest(relations, len(edus))
    if is_scored := len(roots) == 1 and isinstance(result.get("central_score"), float):
        roots[0].central_score = result["central_score"]
    return {
        "id": "" if result.get("id") is None else result["id"],
        "text": text,
        "blocks": blocks or [],
        "stores_blocks": blocks is not None,
        "sentences": sentences,
        "words": covering(text, found["words"], "words") if has_words else None,
        "edus": edus,
        "roots": roots,
        "secondary_edges": read_secondary_edges(found.get("secondary_edges", ()), text, len(edus)),
        "alternatives": {
            index: copy.deepcopy(sentence["alternatives"])
            for index, sentence in enumerate(result.get("sentences") or ())
            if sentence.get("alternatives") is not None
        },
        "own_keys": copy.deepcopy(without(result, "id", "text", *ours, *["central_score"] * is_scored)),
        "entry_keys": {
            identity: copy.deepcopy(own)
            for identity, entry in identified(result, ours)
            if (
                own := without(
                    entry, *RESULT[identity[0]][0], *(_notes(entry) if identity[0] == "relations" else ())
                )
            )
        },
    }


def with_notes(relation: Relation, entry: Record, text: str, place: str) -> Relation:
    """With what its entry has of ``RELATION_NOTES``."""
    notes = {key: checked(entry[key], RELATION_NOTES[key], f"{place}.{key}") for key in _notes(entry)}
    if "signals" in notes:
        notes["signals"] = read_signals(notes["signals"], text, place)
    return replace(relation, **notes) if notes else relation


def _notes(entry: Record) -> list[str]:
    """Under these names, a value of another kind is the caller's own."""
    flags = [key for key in ("checked", "flat") if entry.get(key) is True]
    if isinstance(entry.get("right_label"), str) and entry.get("nuclearity") == "NN":
        flags.append("right_label")
    return [*flags, "signals"] if _lists(entry.get("signals"), "subtype") else flags


def _lists(value: Any, key: str) -> bool:
    """Whether this is a list of entries that have the key."""
    return isinstance(value, list | tuple) and all(
        isinstance(each, Mapping) and key in each for each in value
    )


def _blocks_in(result: Record) -> list[Block] | None:
    """None unless ``blocks`` is there, and is ours."""
    with suppress(ValueError):
        found = entries(result, "blocks")
        covering(result["text"], found, "blocks")
        if found == result.get("blocks") and not any(None in entry.values() for entry in found):
            return [Block(**entry) for entry in found]
    return None
