"""The base models' candidates, on which the rerankers are trained and validated."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import torch

from lmgc_hf.data.candidates import read_candidates, write_candidates
from lmgc_hf.data.rows import Row, row_to_sentence
from lmgc_hf.models.configuration import RSTConfig
from lmgc_hf.models.roles import load_part
from lmgc_hf.models.rst import RSTModel
from lmgc_hf.training.examples import RerankingExample, base_candidates
from lmgc_hf.training.stages.base_models import BaseModels
from lmgc_hf.training.stages.environment import Environment

_FILES = {"segmentation": "segmentations.jsonl", "tree": "trees.jsonl"}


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
    with environment.autocast():
        proposed = base_candidates(model, list(map(row_to_sentence, rows)), k, model.runtime())
    for kind, groups in proposed.items():
        write_candidates(
            folder / _FILES[kind], [rows[index]["id"] for index in groups], list(groups.values())
        )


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
