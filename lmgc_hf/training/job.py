"""What the stages of a run share. A finished stage is kept until its settings or its inputs change.

Users' work folders are named by these digests, so what goes into one never changes.
"""

import hashlib
import json
import logging
import shutil
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass, field, fields
from functools import cached_property
from pathlib import Path
from typing import Any

from lmgc_hf.checkpoints.layout import Json
from lmgc_hf.data.corpus import Corpus
from lmgc_hf.data.rows import sentence_row
from lmgc_hf.document.sentence import Sentence
from lmgc_hf.files import write_atomically
from lmgc_hf.models.linker.part import TopDownLinker
from lmgc_hf.models.part import Part
from lmgc_hf.models.rst import RSTModel
from lmgc_hf.runtime.encoders import Runtime
from lmgc_hf.training.corpora import TrainingData
from lmgc_hf.training.environment import Environment
from lmgc_hf.training.lora import save_trained
from lmgc_hf.training.settings import Recipe

logger = logging.getLogger(__name__)

_PRECISION_MARK = "precision-"


@dataclass(frozen=True)
class Source:
    """The finished model that a run starts from, and the records of the training behind it."""

    folder: Path
    model: RSTModel
    records: list[Json]

    def parts(self, role: str) -> list[Path]:
        """The folders of its parts in this role."""
        return [self.folder / name for name in self.model.config.parts.get(role, ())]


@dataclass(frozen=True)
class Job:
    """``descriptions`` are those of the labels, and ``work`` is the folder of the stages."""

    recipe: Recipe
    data: TrainingData
    source: Source | None
    descriptions: dict[str, str]
    environment: Environment
    work: Path
    stages: list[Path] = field(default_factory=list)

    @property
    def is_main(self) -> bool:
        """Whether this is the first rank, which alone does what the ranks cannot share."""
        return self.environment.state.is_main_process

    @property
    def num_candidates(self) -> int:
        """The finished model's k."""
        return (self.source.model.config if self.source else self.recipe).num_candidates

    @property
    def quantize(self) -> bool:
        """Whether the finished model computes in low precision."""
        return (self.source.model.config if self.source else self.recipe).quantize

    @property
    def source_linker(self) -> TopDownLinker | None:
        """The linker that the run trains further, if any."""
        return self.source.model.linker if self.source and self.recipe.fine_tuning else None

    @cached_property
    def keeps_relations(self) -> bool:
        """Whether the corpus corrects parses in the source's labels. A few of those lack most relations."""
        corpus, model = self.data.corpus, self.source and self.source.model
        if not (model and corpus.has_parses):
            return False
        known = {*model.parser.labels, *(model.linker.labels if model.linker else ())}
        return all(
            each.label in known for document in corpus.documents("all") for each in document.relations()
        )

    @property
    def runtime(self) -> Runtime:
        """How the finished model will compute, and so what its mixing and its linker are fitted to."""
        return Runtime.on(self.environment.state.device, self.quantize)

    @property
    def precision(self) -> str:
        """What the stages so far have trained in. A run can move to another machine, and so have several."""
        marks = (mark.name for folder in self.stages for mark in folder.glob(f"{_PRECISION_MARK}*"))
        used = {mark.removeprefix(_PRECISION_MARK) for mark in marks}
        return " and ".join(sorted(used)) or self.environment.precision

    def stage(self, name: str, inputs: Any, work: Callable[[Path], None]) -> Path:
        """The folder that ``work`` filled for these inputs. All ranks call this, and all run ``work``.

        The folder's name carries a digest of ``inputs``, so later stages list that name among theirs.
        """
        folder = self.work / f"{name}-{fingerprint(inputs)}"
        finished = folder / "finished.json"
        self.stages.append(folder)
        if finished.exists():
            logger.info("%s: finished earlier, in %s", name, folder)
            return folder
        logger.info("%s: %s, in %s", name, "resuming" if folder.exists() else "starting", folder)
        folder.mkdir(parents=True, exist_ok=True)
        if self.is_main:
            _mark_precision(folder, self.environment.precision)
        work(folder)
        self.environment.state.wait_for_everyone()
        if self.is_main:
            write_atomically(finished, json.dumps(inputs, default=asdict, indent=2))
            for checkpoint in folder.glob("checkpoint-*"):
                shutil.rmtree(checkpoint)
        self.environment.state.wait_for_everyone()
        return folder

    def solo_stage(self, name: str, inputs: Any, work: Callable[[Path], None]) -> Path:
        """A stage whose ``work`` the first rank does, while the others wait."""
        return self.stage(name, inputs, work if self.is_main else lambda folder: None)

    def save(self, part: Part, folder: Path) -> None:
        """Save a trained part. Adapters over a source's whole weights are merged into those."""
        if not self.is_main:
            return
        origin, part.origin = part.origin, None  # The run's own record takes the place of the source's.
        if not self.source:
            save_trained(part, folder)
        elif origin and origin.config.get("lora_scaling"):
            save_trained(part, folder, over=origin.folder)
        else:
            part.save_pretrained(folder)


def _mark_precision(stage: Path, precision: str) -> None:
    """A stage without a checkpoint starts again, so its earlier precisions no longer count."""
    if not any(stage.glob("checkpoint-*")):
        for mark in stage.glob(f"{_PRECISION_MARK}*"):
            mark.unlink()
    (stage / f"{_PRECISION_MARK}{precision}").touch()


def fingerprint(inputs: Any) -> str:
    """A short digest of settings and data."""
    text = json.dumps(inputs, default=_changed_settings, sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:10]


def digest_sentences(sentences: Iterable[Sentence]) -> str:
    """A fingerprint of what training reads."""
    keys = ("id", "text", "words", "edus", "relations")
    return fingerprint([[row[key] for key in keys] for row in map(sentence_row, sentences)])


def digest_trees(corpus: Corpus) -> str:
    """A fingerprint of the documents' whole trees."""
    keys = ("start", "split", "end", "nuclearity", "label", "score")
    relations = (each for document in corpus.documents("all") for each in document.relations())
    return fingerprint([{key: getattr(each, key) for key in keys} for each in relations])


def digest_weights(model: RSTModel) -> str:
    """A fingerprint of a loaded model, since its name may stand for other weights tomorrow."""
    return fingerprint([part.origin.digest for part in model.parts().values()])


def _changed_settings(settings: Any) -> dict[str, Any]:
    """Defaults are left out, so that a release with a new setting can resume an older run."""
    values = {item.name: (getattr(settings, item.name), item.default) for item in fields(settings)}
    return {name: value for name, (value, default) in values.items() if value != default}
