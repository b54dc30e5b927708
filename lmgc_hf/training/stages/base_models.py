"""Training the segmenter and the parser that a recipe chooses, each kind as a stage of its own."""

import copy
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from lmgc_hf.data.rows import Row
from lmgc_hf.models.roles import load_part
from lmgc_hf.paper.bilstm_training import train_bilstm_segmenter
from lmgc_hf.paper.svm_training import train_svm_parser
from lmgc_hf.training.objectives.imitation import Imitation
from lmgc_hf.training.settings import Recipe
from lmgc_hf.training.stages.environment import Environment
from lmgc_hf.training.stages.neural import train_base_models
from lmgc_hf.training.stages.store import Stages, digest_rows


@dataclass(frozen=True)
class BaseModels:
    """The folders of a trained segmenter and parser."""

    segmenter: Path
    parser: Path

    @property
    def name(self) -> str:
        """The names of their stages, for later stages to list among their inputs."""
        return "+".join(dict.fromkeys(path.parent.name for path in (self.segmenter, self.parser)))


def run_base_stages(
    name: str,
    recipe: Recipe,
    train: Sequence[Row],
    validation: Sequence[Row],
    stages: Stages,
    environment: Environment,
    imitation: Imitation | None = None,
) -> BaseModels:
    """``name`` is that of the neural models' stage."""
    data = [recipe.seed, digest_rows(train), digest_rows(validation)]

    def run(stage: str, settings: Any, function: Callable[..., None], *inputs: Any) -> Path:
        work = partial(function, settings, train, validation, seed=recipe.seed, environment=environment)
        return stages.run(stage, [settings, *data, *inputs], work)

    if recipe.base:
        imitated = [imitation.stage, imitation.weight] if imitation else []
        neural = run(name, recipe.base, partial(train_base_models, imitation=imitation), *imitated)
        segmenter = parser = neural
    if recipe.bilstm_segmenter:
        segmenter = run("bilstm_segmenter", recipe.bilstm_segmenter, train_bilstm_segmenter)
    if recipe.svm_parser:
        parser = run("svm_parser", recipe.svm_parser, train_svm_parser)
    elif recipe.bilstm_segmenter:
        parser = stages.run("parser", [neural.name], partial(_take_encoder, neural, environment=environment))
    return BaseModels(segmenter / "segmenter", parser / "parser")


def _take_encoder(neural: Path, folder: Path, environment: Environment) -> None:
    """The neural parser reads through the neural segmenter's encoder. Beside another, it needs its own."""
    if not environment.state.is_main_process:
        return
    segmenter, shared = (load_part(neural / part, dtype="float32") for part in ("segmenter", "parser"))
    config = copy.deepcopy(shared.config)
    config.encoder, config.pretrained = segmenter.config.encoder, segmenter.config.pretrained
    parser = type(shared)(config)
    parser.load_state_dict(shared.state_dict() | segmenter.encoder.state_dict(prefix="encoder."))
    parser.tokenizer = segmenter.tokenizer
    parser.save_pretrained(folder / "parser")
