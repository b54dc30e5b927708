"""The training documents that a small corpus holds out in turn, so that its scores can be calibrated."""

from collections.abc import Sequence

from lmgc_hf.data.rows import Row
from lmgc_hf.training.stages.calibration import FEWEST_TO_RESCALE
from lmgc_hf.training.stages.candidates import split_into_folds

_ENOUGH = 100


def calibration_folds(
    train: Sequence[Row], validation: Sequence[Row], count: int, with_links: bool
) -> list[list[Row]]:
    """As many of ``count`` folds as it takes, with validation, to have enough relations and links."""
    measures = [_relations, _links] if with_links else [_relations]
    # Each is judged twice, from gold EDUs and from raw text. With fewer, no number of folds would do.
    measures = [size for size in measures if size([*train, *validation]) >= FEWEST_TO_RESCALE]
    folds, held_out = [], list(validation)
    count = min(count, _documents(train))
    for fold in split_into_folds(train, count) if count > 1 else ():
        if any(size(held_out) < _ENOUGH for size in measures) and _relations(fold) < _relations(train):
            folds.append(fold)
            held_out += fold
    return folds


def _documents(rows: Sequence[Row]) -> int:
    return len({row["document"] for row in rows})


def _relations(rows: Sequence[Row]) -> int:
    return sum(len(row["relations"]) for row in rows)


def _links(rows: Sequence[Row]) -> int:
    return len(rows) - _documents(rows)
