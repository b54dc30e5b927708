"""Which ways of scoring go with which label embeddings."""

from collections.abc import Collection

# Label-only scoring masks every label, so how a label is read as input would change nothing.
_LABEL_EMBEDDINGS = {
    "pll": ("plain", "average", "live_average", "concatenate"),
    "labels": ("plain", "average"),
    "causal": ("plain", "average"),
}


def check_label_settings(
    scheme: str, scoring: str, label_embedding: str, scorings: Collection[str] = tuple(_LABEL_EMBEDDINGS)
) -> None:
    """Raise a ValueError for a combination that makes no sense."""
    if scoring not in scorings:
        raise ValueError(f"scoring must be {' or '.join(scorings)}, not {scoring!r}")
    if label_embedding not in _LABEL_EMBEDDINGS[scoring]:
        allowed = ", ".join(_LABEL_EMBEDDINGS[scoring])
        raise ValueError(
            f"label_embedding must be one of {allowed} when scoring is {scoring}, not {label_embedding!r}"
        )
    if label_embedding == "concatenate" and scheme != "e":
        raise ValueError(
            "label_embedding can be concatenate only in scheme e: a tree has too many labels to append"
        )
