"""The linker's share of a run: its documents, its stage, its calibration and its record."""

from __future__ import annotations

import hashlib
import logging
import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from pathlib import Path

from lmgc_hf.checkpoints.history import CHANGED, TEXTS, read_record, read_report
from lmgc_hf.checkpoints.layout import REPORT_FILE, Json, store_checksums, write_json
from lmgc_hf.data.rows import Corpus
from lmgc_hf.data.whole_documents import rebuild_documents
from lmgc_hf.document import Document
from lmgc_hf.evaluation.document_trees import TreeScores
from lmgc_hf.models.configuration import LinkerConfig
from lmgc_hf.models.roles import load_part
from lmgc_hf.models.rst import RSTModel
from lmgc_hf.runtime.encoders import Runtime
from lmgc_hf.training.objectives.links import sentence_links
from lmgc_hf.training.settings import LinkerSettings, Recipe
from lmgc_hf.training.stages.calibration import Outcomes, fit_calibration, link_outcomes
from lmgc_hf.training.stages.environment import Environment
from lmgc_hf.training.stages.linker import read_examples, train_linker
from lmgc_hf.training.stages.store import Stages, fingerprint

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class LinkerRun:
    """``marked`` has the ``plain`` documents again, with the markers of headings, lists and speakers."""

    settings: LinkerSettings
    seed: int
    environment: Environment
    plain: list[Document]
    marked: list[Document]
    validation: list[Document]
    corpora: Sequence[str] = ()

    @classmethod
    def of(cls, recipe: Recipe, corpus: Corpus, environment: Environment) -> LinkerRun | None:
        """None if the recipe has no linker, or if the corpus has nothing to teach one."""
        if not recipe.linker:
            return None
        plain, marked, validation = (
            _sample(rebuild_documents(corpus.splits[split], corpus.trees, markers), count)
            for split, markers, count in (
                ("train", None, recipe.max_train_sentences),
                ("train", corpus.markers, recipe.max_train_sentences),
                ("validation", None, recipe.max_validation_sentences),
            )
        )
        if not any(any(sentence_links(document, LinkerConfig().max_sentences)) for document in plain):
            cause = "no relation in the training documents joins two sentences"
            if recipe.linker.model:
                raise ValueError(f"a linker cannot be trained: {cause}")
            logger.warning("the model gets no linker: %s", cause)
            return None
        whole = [document for document in validation if len(document.roots) == 1]
        return cls(
            replace(recipe.linker, model=None), recipe.seed, environment, plain, marked, whole, corpus.members
        )

    def run(self, segmenter: Path, quantize: bool, stages: Stages) -> Path:
        """The folder of a linker over this segmenter. Its weights are stored in fp16."""

        def work(folder: Path) -> None:
            if (state := self.environment.state).is_main_process:
                part = load_part(segmenter, dtype="float32").to(state.device).eval()
                examples = read_examples(part, Runtime.on(state.device, quantize), self.plain, self.marked)
                train_linker(self.settings, examples, self.seed).half().save_pretrained(folder / "linker")

        weights = [
            hashlib.sha256(path.read_bytes()).hexdigest() for path in sorted(segmenter.glob("*.safetensors"))
        ]
        data = fingerprint([document.to_dict() for document in self.marked])
        return (
            stages.run("linker", [self.settings, self.seed, quantize, fingerprint(weights), data], work)
            / "linker"
        )

    def finish(
        self, model: RSTModel, folder: Path, held_out: Sequence[Outcomes] = (), source: Json | None = None
    ) -> Json:
        """Calibrate the linker of the model in ``folder``, and return its validation scores, if any.

        Args:
            held_out: The outcomes of other links than validation's, to calibrate by too.
            source: As in ``fit_calibration``.
        """
        if not self.validation:
            return {}
        logger.info("calibrating and scoring links on %d documents", len(self.validation))
        model.linker.config.calibration = fit_calibration(
            [link_outcomes(model, self.validation), *held_out], source
        )
        model.linker.config.save_pretrained(folder / "linker")
        store_checksums(folder / "linker")
        return TreeScores(model, self.validation).summary(corpora=self.corpora)


def record_added_linker(
    source: Path, folder: Path, parts: Mapping[str, Sequence[str]], run: Json, scores: Json
) -> None:
    """Write the history of ``folder``, which has the parts of ``source`` and a linker from ``run``.

    On the same corpus, the linker joins the source's report, whose scores of sentences still hold.
    """
    report, others = (
        read_report(source),
        [path for paths in parts.values() for path in paths if path != "linker"],
    )
    if report.get("corpus") == run["corpus"] and report.get(TEXTS, run[TEXTS]) == run[TEXTS]:
        report = {key: value for key, value in report.items() if key not in ("run", "document_trees")}
        report["recipe"] = {**report.get("recipe", {}), "linker": {**run["recipe"]["linker"], "model": None}}
        write_json(
            folder / REPORT_FILE, report | ({"document_trees": {"validation": scores}} if scores else {})
        )
        for path in others:
            (folder / path / REPORT_FILE).unlink(missing_ok=True)
        return
    (folder / REPORT_FILE).unlink(missing_ok=True)
    write_json(folder / "linker" / REPORT_FILE, {**run, "document_trees": {"validation": scores}})
    for path in others:
        write_json(folder / path / REPORT_FILE, read_record(source / path) or {CHANGED: True})


def _sample(documents: list[Document], sentences: int | None) -> list[Document]:
    """Whole documents, drawn until they have that many sentences."""
    if sentences is None:
        return documents
    drawn = random.Random(0).sample(documents, len(documents))
    before = accumulate((len(document.sentences) for document in drawn), initial=0)
    return [document for document, count in zip(drawn, before, strict=False) if count < sentences]
