"""Bringing a card or a licence up to date without losing what the repo's owner wrote in it."""

from difflib import SequenceMatcher
from typing import Any

from huggingface_hub.repocard import REGEX_YAML_BLOCK, RepoCard
from huggingface_hub.utils import yaml_dump

Change = tuple[int, int, list[str]]  # These lines in place of a range of the earlier ones.


def with_owners_edits(earlier: str, edited: str, new: str) -> str:
    """``new``, with the changes that made ``edited`` from ``earlier``. Where both changed, the owner wins."""
    (old_head, old_body), (own_head, own_body), (new_head, new_body) = map(
        _head_and_body, (earlier, edited, new)
    )
    return _merged_head(old_head, own_head, new_head) + _merged_body(old_body, own_body, new_body)


def _head_and_body(text: str) -> tuple[str, list[str]]:
    text = text.replace("\r\n", "\n").rstrip("\n") + "\n"  # As editors may have changed them.
    end = found.end() if (found := REGEX_YAML_BLOCK.match(text)) else 0
    return text[:end], text[end:].splitlines(keepends=True) if text[end:].strip() else []


def _merged_head(earlier: str, edited: str, new: str) -> str:
    """Key by key, since a mix of lines need not be YAML."""
    if earlier in (edited, new):
        return new if edited == earlier else edited
    old, own, ours = map(_metadata, (earlier, edited, new))
    merged = {key: (ours if own.get(key) == old.get(key) else own).get(key) for key in ours | own}
    kept = {key: value for key, value in merged.items() if value is not None}
    return f"---\n{yaml_dump(kept, sort_keys=False)}---\n"


def _metadata(head: str) -> dict[str, Any]:
    return RepoCard(head).data.to_dict() if head else {}


def _merged_body(earlier: list[str], edited: list[str], new: list[str]) -> str:
    own = _changes(earlier, edited)
    ours = [change for change in _changes(earlier, new) if not any(_clash(change, each) for each in own)]
    lines = list(earlier)
    for start, end, replacement in sorted(own + ours, reverse=True):
        lines[start:end] = replacement
    return "".join(lines)


def _changes(before: list[str], after: list[str]) -> list[Change]:
    changes: list[Change] = []
    for kind, start, end, first, last in SequenceMatcher(None, before, after, autojunk=False).get_opcodes():
        if (
            kind != "equal" and end - start == last - first
        ):  # Line by line, so one edit does not hold a table.
            changes += [(at, at + 1, [line]) for at, line in enumerate(after[first:last], start)]
        elif kind != "equal":
            changes.append((start, end, after[first:last]))
    return changes


def _clash(one: Change, other: Change) -> bool:
    return one[:2] == other[:2] or (one[0] < other[1] and other[0] < one[1])
