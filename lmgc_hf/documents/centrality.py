"""What a tree is about: the EDU that its nuclei lead to."""

from lmgc_hf.core.document import EDU, DocumentData
from lmgc_hf.core.trees import SAME_UNIT, Node

_DENIAL = "attribution-negative"


def central_indices(node: Node) -> list[int]:
    """The EDU that the first nuclei lead to, with the rest of its same-unit and any denial of it."""
    indices, pending = [], [node]
    while pending:
        node = pending.pop()
        if not node.children:
            indices.append(node.start)
            continue
        first = next(child for child in node.children if child.role == "N")
        pending += [
            child
            for child in node.children
            if child is first or (child.label or "").lower() in (SAME_UNIT, _DENIAL)
        ]
    return sorted(indices)


def central_edus(document: DocumentData) -> list[EDU]:
    """See ``Document.central_edus``."""
    if len(document.roots) > 1:
        raise ValueError(
            f"this document has {len(document.roots):,} trees, so no unit is central to all of it. "
            'Parse it with scope="document", and without min_score.'
        )
    return [document.edus[index] for root in document.roots for index in central_indices(root)]
