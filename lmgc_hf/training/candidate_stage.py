"""The base models' candidates, on which the rerankers are trained and validated."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path

import torch
from tqdm.auto import tqdm

from lmgc_hf.data.candidates import read_candidates, write_candidates
from lmgc_hf.data.rows import Row, row_to_sentence
from lmgc_hf.models.catalog import load_part
from lmgc_hf.models.configuration import RSTConfig
from lmgc_hf.models.rst import RSTModel
from lmgc_hf.training.base_models import BaseModels
from lmgc_hf.training.environment import Environment
from lmgc_hf.training.label_objective import RerankingExample

_FILES = {"segmentation": "segmentations.jsonl", "tree": "trees.jsonl"}
_SENTENCES_AT_ONCE = 1000


def split_into_folds(rows: Sequence[Row], folds: int) -> list[list[Row]]:
    """Whole documents, dealt out in turn, so that each fold has every genre."""
    documents = sorted({row["document"] for row in rows})
    if len(documents) < folds:
        raise ValueError(
            f"candidates.folds is {folds}, but there are only {len(documents)} training documents"
        )
    fold_of = {document: index % folds for index, document in enumerate(documents)}
    return [[row for row in rows if fold_of[row["document"]] == fold] for fold in range(folds)]


def propose_candidates(
    base: BaseModels,
    rows: Sequence[Row],
    k: int,
    beams: Mapping[str, int],
    folder: Path,
    environment: Environment,
) -> None:
    """Write the ``k`` best segmentations of each row, and the ``k`` best trees over its gold EDUs.

    Args:
        beams: For the SVM parser, the widths to use in place of its config's.
    """
    if not environment.state.is_main_process:
        return
    parts = [load_part(path, dtype=torch.float32) for path in (base.segmenter, base.parser)]
    model = RSTModel(RSTConfig(), *parts).to(environment.state.device)
    model.parser.config.update(dict(beams))
    segmentations, trees, tree_ids = [], [], []
    for start in tqdm(range(0, len(rows), _SENTENCES_AT_ONCE), "candidates", unit_scale=_SENTENCES_AT_ONCE):
        group = rows[start : start + _SENTENCES_AT_ONCE]
        golds = [row_to_sentence(row) for row in group]
        parsed = [index for index, gold in enumerate(golds) if gold.tree]
        with torch.no_grad(), environment.autocast():
            propose = model.proposer(golds)
            segmentations += propose(model.segmenter, range(len(golds)), k)
            trees += propose(model.parser, parsed, k)
        tree_ids += [group[index]["id"] for index in parsed]
    write_candidates(folder / _FILES["segmentation"], [row["id"] for row in rows], segmentations)
    write_candidates(folder / _FILES["tree"], tree_ids, trees)


def read_examples(
    folders: Sequence[Path], stage: str, rows: Sequence[Row], k: int | None = None
) -> list[RerankingExample]:
    """The rows that have candidates for ``stage``, ``segmentation`` or ``tree``, with the first ``k``."""
    candidates = {
        key: group for folder in folders for key, group in read_candidates(folder / _FILES[stage]).items()
    }
    return [
        RerankingExample(row_to_sentence(row), candidates[row["id"]][:k])
        for row in rows
        if row["id"] in candidates
    ]
