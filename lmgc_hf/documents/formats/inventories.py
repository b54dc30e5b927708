"""The relations that an rs3 header declares, which are those that an editor then offers."""

from lmgc_hf.core.document import DocumentData, Inventory
from lmgc_hf.core.labels import GUM_MULTINUCLEAR, GUM_SATELLITES, coarse_labels
from lmgc_hf.core.trees import SPAN

GUM: Inventory = (
    *((name, "rst") for name in GUM_SATELLITES),
    *((name, "multinuc") for name in GUM_MULTINUCLEAR),
)


def coarse_inventory(inventory: Inventory) -> Inventory:
    """The classes of these relations."""
    classes = coarse_labels(name for name, _ in inventory)
    return tuple(dict.fromkeys((classes[name], kind) for name, kind in inventory))


def declared_inventory(document: DocumentData) -> Inventory:
    """The document's own inventory. Without one, GUM's, if its labels are GUM's."""
    used = _used(document)
    known = (each for each in (GUM, coarse_inventory(GUM)) if used.issubset(each))
    return document.inventory or next(known, ())


def full_inventory(document: DocumentData) -> Inventory:
    """The declared inventory, and all else that the document uses."""
    declared = declared_inventory(document)
    return (*declared, *sorted(_used(document).difference(declared)))


def _used(document: DocumentData) -> set[tuple[str, str]]:
    return {
        (child.label, "rst" if child.role == "S" else "multinuc")
        for node in document.nodes()
        for child in node.children
        if child.label and child.label != SPAN
    }
