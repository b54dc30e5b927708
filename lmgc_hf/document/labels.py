"""Relation labels: their coarse classes, and the descriptions that their embeddings come from."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
from pathlib import Path

from lmgc_hf.document.trees import SAME_UNIT
from lmgc_hf.errors import FormatError
from lmgc_hf.files import StrPath, read_text

GUM_SATELLITES = """
    adversative-antithesis adversative-concession attribution-negative attribution-positive causal-cause
    causal-result context-background context-circumstance contingency-condition elaboration-additional
    elaboration-attribute evaluation-comment explanation-evidence explanation-justify explanation-motivation
    mode-manner mode-means organization-heading organization-phatic organization-preparation
    purpose-attribute purpose-goal restatement-partial topic-question topic-solutionhood
""".split()  # noqa: SIM905
GUM_MULTINUCLEAR = """
    adversative-contrast joint-disjunction joint-list joint-other joint-sequence restatement-repetition
    same-unit
""".split()  # noqa: SIM905
_GUM_LABELS = {*GUM_SATELLITES, *GUM_MULTINUCLEAR} - {SAME_UNIT}
_GUM_PREFIXES = tuple({label.partition("-")[0] + "-" for label in _GUM_LABELS})


def coarse_labels(labels: Iterable[str]) -> dict[str, str]:
    """Each label's class: the part before the hyphen for GUM's labels, and for any other the label itself.

    Where most labels are GUM's, one that extends a class, such as ``causal-reason``, belongs to that class.
    """
    labels = list(dict.fromkeys(labels))
    two_levels = {label for label in labels if label.lower() in _GUM_LABELS}
    if 2 * len(two_levels) >= len(set(labels) - {SAME_UNIT}) or all(map(is_gum_style, labels)):
        two_levels.update(label for label in labels if label.startswith(_GUM_PREFIXES))
    return {label: label.partition("-")[0] if label in two_levels else label for label in labels}


def label_classes(*inventories: Iterable[str]) -> dict[str, str]:
    """The class of each label that has one. A corpus and a model may not have the same levels."""
    classes = (coarse_labels(labels) for labels in inventories)
    return {label: name for each in classes for label, name in each.items() if label != name}


def is_gum_style(label: str) -> bool:
    """Whether it is ``same-unit``, or one of GUM's classes with a hyphen and more."""
    return label == SAME_UNIT or label.startswith(_GUM_PREFIXES)


def read_descriptions(path: StrPath | None = None) -> dict[str, str]:
    """The package's label descriptions, with those of the JSON file at ``path`` laid over them."""
    descriptions = _read_description_file(Path(__file__).with_name("label_descriptions.json"))
    return descriptions if path is None else descriptions | _read_description_file(Path(path))


def describe(label: str, descriptions: Mapping[str, str]) -> str:
    """A label without a description is described by its own name."""
    return descriptions.get(label.lower(), label.replace("-", " ").replace("_", " "))


def _read_description_file(path: Path) -> dict[str, str]:
    try:
        descriptions = json.loads(read_text(path))
    except json.JSONDecodeError as error:
        raise FormatError(path, error.lineno, f"not JSON: {error.msg}") from None
    if not isinstance(descriptions, dict):
        raise FormatError(path, 1, 'expected one object, such as {"cause": "why something happened"}')
    for label, description in descriptions.items():
        if not isinstance(description, str) or not description.strip():
            raise FormatError(path, None, f"the description of {label!r} must be some text")
    return {label.lower(): description for label, description in descriptions.items()}


# Pairs of a relation's name and its type, "rst" or "multinuc", as an rs3 header declares them.
Inventory = tuple[tuple[str, str], ...]


def coarse_inventory(inventory: Inventory) -> Inventory:
    """The classes of these relations."""
    classes = coarse_labels(name for name, _ in inventory)
    return tuple(dict.fromkeys((classes[name], kind) for name, kind in inventory))
