"""The relations that an rs3 header declares, which are those that an editor then offers."""

from __future__ import annotations

from lmgc_hf.document_data import DocumentData, Inventory
from lmgc_hf.labels import coarse_labels
from lmgc_hf.trees import SPAN

_GUM_SATELLITES = """
    adversative-antithesis adversative-concession attribution-negative attribution-positive causal-cause
    causal-result context-background context-circumstance contingency-condition elaboration-additional
    elaboration-attribute evaluation-comment explanation-evidence explanation-justify explanation-motivation
    mode-manner mode-means organization-heading organization-phatic organization-preparation
    purpose-attribute purpose-goal restatement-partial topic-question topic-solutionhood
"""
_GUM_MULTINUCLEAR = """
    adversative-contrast joint-disjunction joint-list joint-other joint-sequence restatement-repetition
    same-unit
"""
GUM: Inventory = (
    *((name, "rst") for name in _GUM_SATELLITES.split()),
    *((name, "multinuc") for name in _GUM_MULTINUCLEAR.split()),
)


def coarse_inventory(inventory: Inventory) -> Inventory:
    classes = coarse_labels(name for name, _ in inventory)
    return tuple(dict.fromkeys((classes[name], kind) for name, kind in inventory))


def full_inventory(document: DocumentData) -> Inventory:
    """The document's own inventory and all that it uses. Without one, GUM's, if its labels are GUM's."""
    used = {
        (child.label, "rst" if child.role == "S" else "multinuc")
        for node in document.nodes()
        for child in node.children
        if child.label and child.label != SPAN
    }
    declared = document.inventory or next(
        (known for known in (GUM, coarse_inventory(GUM)) if used.issubset(known)), ()
    )
    return (*declared, *sorted(used.difference(declared)))
