"""A whole training run: base models, candidates, rerankers, and the checkpoint that joins them."""

from __future__ import annotations

import json
import logging
import random
import shutil
from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path

from lmgc_hf.data.corpus import load_corpus
from lmgc_hf.data.rows import Row, row_to_sentence
from lmgc_hf.labels import read_descriptions
from lmgc_hf.models.backbones import backbone_folder
from lmgc_hf.models.configuration import RSTConfig
from lmgc_hf.models.rst import RSTModel, part_folders
from lmgc_hf.reranking import Mixing, score_candidates
from lmgc_hf.text_files import write_atomically
from lmgc_hf.training.base_stage import train_base_models
from lmgc_hf.training.calibration import fit_calibration
from lmgc_hf.training.candidate_stage import propose_candidates, read_examples, split_into_folds
from lmgc_hf.training.distillation import label_with_teacher, read_teacher_rows, unlabelled_sentences
from lmgc_hf.training.environment import Environment
from lmgc_hf.training.recipe import BaseSettings, Recipe, RerankerSettings
from lmgc_hf.training.reranker_stage import train_reranker, tune_mixing
from lmgc_hf.training.stages import Stages, fingerprint

logger = logging.getLogger(__name__)

# It holds candidate files, and with them corpus text, so it is never part of the model.
WORK_FOLDER = "_work"
REPORT_FILE = "training.json"


class Run:
    """Calling ``train`` again with the same ``output_dir`` goes on where the last call stopped."""

    def __init__(self, recipe: Recipe, data_dir: Path, output_dir: Path) -> None:
        self.recipe, self.output_dir = recipe, output_dir
        self.environment = Environment.start(recipe)
        self.stages = Stages(output_dir / WORK_FOLDER, self.environment.state)
        self.descriptions = read_descriptions(recipe.label_descriptions)
        both = {"segmentation": recipe.segmentation_reranker, "tree": recipe.tree_reranker}
        self.rerankers = {stage: settings for stage, settings in both.items() if settings}
        with self.environment.state.main_process_first():
            corpus = load_corpus(data_dir)
            # A backbone that is out of reach should stop the run now, not hours into it.
            for settings in (recipe.base, recipe.candidates.proposer, *self.rerankers.values()):
                if settings:
                    backbone_folder(settings.backbone, settings.revision)
        self.corpus_name = corpus["train"].info.dataset_name
        self.train_rows = self._subset(list(corpus["train"]), recipe.max_train_sentences)
        self.validation_rows = self._subset(
            list(corpus.get("validation", [])), recipe.max_validation_sentences
        )

    def train(self) -> None:
        base = self._base_models("base", self.recipe.base, self._base_rows(), self.validation_rows)
        parts = {"segmenter": [base / "segmenter"], "parser": [base / "parser"]}
        validation: list[Path] = []
        if self.rerankers:
            training = self._training_candidates(base)
            validation = [self._candidates(base, self.validation_rows, self.recipe.num_candidates)]
            for stage, settings in self.rerankers.items():
                parts[f"{stage}_rerankers"] = [
                    self._reranker(stage, settings, seed, training, validation) for seed in settings.seeds
                ]
        if self.environment.state.is_main_process:
            self._assemble(parts, validation)
        self.environment.state.wait_for_everyone()

    def _subset(self, rows: list[Row], count: int | None) -> list[Row]:
        if self.recipe.max_words:
            rows = [row for row in rows if len(row["text"].split()) <= self.recipe.max_words]
        if count is not None and count < len(rows):
            rows = [rows[index] for index in sorted(random.Random(0).sample(range(len(rows)), count))]
        return rows

    def _base_rows(self) -> list[Row]:
        settings = self.recipe.distillation
        if settings is None:
            return self.train_rows
        sentences = unlabelled_sentences(Path(settings.text_dir))
        work = partial(label_with_teacher, settings.teacher, sentences, environment=self.environment)
        folder = self.stages.run("distillation", [settings.teacher, fingerprint(sentences)], work)
        return self.train_rows * settings.gold_copies + read_teacher_rows(folder, self.train_rows)

    def _base_models(
        self, name: str, settings: BaseSettings, train: Sequence[Row], validation: Sequence[Row]
    ) -> Path:
        seed = self.recipe.seed
        work = partial(
            train_base_models, settings, train, validation, seed=seed, environment=self.environment
        )
        return self.stages.run(name, [settings, seed, _digest(train), _digest(validation)], work)

    def _candidates(self, base: Path, rows: Sequence[Row], k: int) -> Path:
        work = partial(propose_candidates, base, rows, k, environment=self.environment)
        return self.stages.run("candidates", [base.name, k, _digest(rows)], work)

    def _training_candidates(self, base: Path) -> list[Path]:
        settings = self.recipe.candidates
        if not settings.folds:
            return [self._candidates(base, self.train_rows, settings.num_candidates)]
        folds, folders = split_into_folds(self.train_rows, settings.folds), []
        for held_out in folds:
            others = [row for fold in folds if fold is not held_out for row in fold]
            proposer = self._base_models("proposer", settings.proposer or self.recipe.base, others, [])
            folders.append(self._candidates(proposer, held_out, settings.num_candidates))
        return folders

    def _reranker(
        self, stage: str, settings: RerankerSettings, seed: int, training: list[Path], validation: list[Path]
    ) -> Path:
        labels = sorted({relation["label"] for row in self.train_rows for relation in row["relations"]})

        def work(folder: Path) -> None:
            examples = read_examples(training, stage, self.train_rows)
            held_out = read_examples(validation, stage, self.validation_rows)
            train_reranker(
                settings, labels, self.descriptions, examples, held_out, folder, seed, self.environment
            )

        sources = [folder.name for folder in training + validation]
        inputs = [replace(settings, seeds=[seed]), fingerprint(self.descriptions), sources]
        return self.stages.run(f"{stage}_reranker", inputs, work) / "reranker"

    def _assemble(self, parts: dict[str, list[Path]], validation: list[Path]) -> None:
        """Copy the parts into ``output_dir``, then tune what joins them on the validation sentences."""
        logger.info("assembling the model in %s", self.output_dir)
        config = RSTConfig(num_candidates=self.recipe.num_candidates, quantize=self.recipe.quantize)
        config.architectures = [RSTModel.__name__]
        # Written last, so that a half-assembled folder is never taken for a model.
        (self.output_dir / "config.json").unlink(missing_ok=True)
        for role, sources in parts.items():
            config.parts[role] = part_folders(role, len(sources))
            for name, source in zip(config.parts[role], sources, strict=True):
                shutil.rmtree(self.output_dir / name, ignore_errors=True)
                shutil.copytree(source, self.output_dir / name)
        model = RSTModel.from_pretrained(self.output_dir, config=config).to(self.environment.state.device)
        for stage, settings in self.rerankers.items():
            mixing = Mixing(base_weight=float(settings.mix), margin=settings.margin)
            examples = read_examples(validation, stage, self.validation_rows)
            if settings.mix and examples:
                rerankers = getattr(model, f"{stage}_rerankers")
                scored = score_candidates(rerankers, [example.candidates for example in examples], mixing)
                mixing = tune_mixing(settings, examples, scored)
            setattr(model.config, f"{stage}_mixing", asdict(mixing))
        golds = [row_to_sentence(row) for row in self.validation_rows if row["is_subtree"]]
        model.config.calibration = fit_calibration(model, golds)
        model.config.save_pretrained(self.output_dir)
        report = {
            "corpus": self.corpus_name,
            "recipe": asdict(self.recipe),
            "precision": self.environment.precision,
        }
        write_atomically(self.output_dir / REPORT_FILE, json.dumps(report, indent=2) + "\n")


def _digest(rows: Sequence[Row]) -> str:
    return fingerprint([[row[key] for key in ("id", "text", "words", "edus", "relations")] for row in rows])
