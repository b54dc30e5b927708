"""Whether a new repo is private, where the caller does not say."""

from collections.abc import Iterable

from lmgc_hf.checkpoints.history import CHANGED
from lmgc_hf.checkpoints.layout import Json
from lmgc_hf.hub.cards.render import corpus_names
from lmgc_hf.hub.local_paths import LOCAL, without_paths

_OPEN_CORPORA, _OPEN_TEXT = {"GUM", "RRG", "GCDT"}, "masc"


def is_private_by_default(records: Iterable[Json], fine_tuning: Json | None = None) -> bool:
    """Whether any of a model's training may have read licensed data, or the user's own.

    Args:
        fine_tuning: The record of a ``Trainer``, which accounts for weights that are new or have changed.
    """
    if fine_tuning:
        records = [fine_tuning, *({**record, CHANGED: False} for record in records if record)]
    return not all(map(_is_open, records))


def _is_open(record: Json) -> bool:
    names = corpus_names(record)
    distillation = without_paths((record.get("recipe") or {}).get("distillation"))
    if distillation and (
        distillation.get("teacher") or distillation["text_dir"].removeprefix(LOCAL).lower() != _OPEN_TEXT
    ):
        return False
    return bool(names) and _OPEN_CORPORA.issuperset(names) and not record.get(CHANGED)
