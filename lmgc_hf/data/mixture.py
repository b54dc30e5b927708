"""Several corpora as one, for a run that learns from them all."""

from collections.abc import Mapping, Sequence

from lmgc_hf.data.conditions import sample_rows
from lmgc_hf.data.rows import Corpus, Row


def mix_corpora(members: Mapping[str, Corpus]) -> Corpus:
    """Documents, ids and genres start with the name of their corpus and a colon."""
    mixed = Corpus(" + ".join(members), members=list(members))
    for name, member in members.items():
        for split, rows in member.splits.items():
            mixed.splits[split] += [
                {**row, **{key: f"{name}:{row[key]}" for key in ("id", "document", "genre")}} for row in rows
            ]
        mixed.trees |= {f"{name}:{document}": tree for document, tree in member.trees.items()}
        mixed.markers |= {f"{name}:{document}": markers for document, markers in member.markers.items()}
        mixed.notes += [f"{name}: {note}" for note in member.notes]
    return mixed


def is_from(name: str, document: str) -> bool:
    """Whether this document of a mixture came from the corpus ``name``."""
    return document.startswith(f"{name}:")


def rows_from(name: str, rows: Sequence[Row]) -> list[Row]:
    """The rows of a mixture that came from the corpus ``name``."""
    return [row for row in rows if is_from(name, row["document"])]


def weighted_rows(rows: Sequence[Row], weights: Mapping[str, float]) -> list[Row]:
    """Each corpus's rows as many times as its weight. A fraction is a fixed sample of them."""
    weighted: list[Row] = []
    for name, weight in weights.items():
        own = rows_from(name, rows)
        weighted += own * int(weight) + sample_rows(own, round(len(own) * (weight % 1)))
    return weighted
