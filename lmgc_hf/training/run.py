"""A whole training run: base models, candidates, rerankers, linker, and the checkpoint of them all."""

import logging
import shutil
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path

from lmgc_hf.bundled import resolve_model
from lmgc_hf.checkpoints.backbones import backbone_folder, checkpoint_folder
from lmgc_hf.checkpoints.history import TEXTS, read_lineage
from lmgc_hf.checkpoints.layout import CONFIG_FILE, REPORT_FILE, Json, read_json, write_json
from lmgc_hf.data.builder import load_corpus
from lmgc_hf.data.conditions import sample_rows, short_rows
from lmgc_hf.data.passages import passage_rows
from lmgc_hf.data.rows import Row, row_to_sentence
from lmgc_hf.data.splits import recorded_texts
from lmgc_hf.document.labels import read_descriptions
from lmgc_hf.evaluation.summary import summarize
from lmgc_hf.models.configuration import RSTConfig
from lmgc_hf.models.roles import ROLES
from lmgc_hf.models.rst import RSTModel
from lmgc_hf.paper.svm_training import check_spacy_model
from lmgc_hf.reranking import Mixing, score_candidates
from lmgc_hf.training.corpora import (
    check_has_trees,
    corpus_name,
    earlier_splits,
    languages_of,
    read_training_corpus,
    weighted,
)
from lmgc_hf.training.output_folder import OutputFolder
from lmgc_hf.training.settings import Recipe, RerankerSettings, TrainingSettings
from lmgc_hf.training.stages.base_models import BaseModels, run_base_stages
from lmgc_hf.training.stages.calibration import fit_calibration, relation_outcomes
from lmgc_hf.training.stages.candidates import propose_candidates, read_examples, split_into_folds
from lmgc_hf.training.stages.distillation import run_distillation
from lmgc_hf.training.stages.environment import Environment
from lmgc_hf.training.stages.linker_run import LinkerRun, record_added_linker
from lmgc_hf.training.stages.lm_head import HeadSettings, fit_head, has_lm_head
from lmgc_hf.training.stages.pretrained import check_backbone
from lmgc_hf.training.stages.reranker import train_reranker, tune_mixing, warm_start_settings
from lmgc_hf.training.stages.store import Stages, digest_rows, digest_trees, fingerprint

logger = logging.getLogger(__name__)

# It holds candidate files, and with them corpus text, so it is never part of the model.
WORK_FOLDER = "_work"


class Run:
    """Calling ``train`` again with the same ``output_dir`` goes on where the last call stopped."""

    def __init__(self, recipe: Recipe, data_dir: Path, output_dir: Path, overwrite: bool = False) -> None:
        if recipe.svm_parser:
            check_spacy_model(recipe.svm_parser)
        self.recipe = recipe
        self.output = OutputFolder(output_dir, Path(recipe.work_dir or output_dir / WORK_FOLDER), overwrite)
        self.source_folder = _source_folder(recipe, output_dir)
        self.output.check_is_ours()
        self.source_records = read_lineage(self.source_folder) if self.source_folder else []
        self.environment = Environment.start(recipe)
        self.stages = Stages(self.output.work, self.environment.state)
        self.descriptions = read_descriptions(recipe.label_descriptions)
        both = {"segmentation": recipe.segmentation_reranker, "tree": recipe.tree_reranker}
        self.rerankers = {stage: settings for stage, settings in both.items() if settings}
        with self.environment.state.main_process_first():
            earlier = earlier_splits(read_json(output_dir / REPORT_FILE), self.source_records)
            self.corpus = read_training_corpus(recipe, Path(data_dir), earlier)
            self.inputs = self._digest_inputs()
            self.is_finished = self.output.holds_model_of(self.inputs)
            splits = load_corpus(self.corpus, verbose=self.environment.state.is_main_process)
            self._check_backbones()
        self.corpus_name = corpus_name(recipe, self.corpus, Path(data_dir))
        self.train_rows = self._subset(list(splits["train"]), recipe.max_train_sentences)
        self.validation_rows = self._subset(
            list(splits.get("validation", [])), recipe.max_validation_sentences
        )
        check_has_trees(self.corpus, self._reranked(self.train_rows), Path(data_dir))
        self.linking = LinkerRun.of(recipe, self.corpus, self.environment)

    def train(self) -> None:
        """Run every stage that is not finished, and assemble the model in ``output_dir``."""
        if self.is_finished:
            logger.info(
                "%s has the finished model of these settings and data; to train again, pass --overwrite",
                self.output.path,
            )
            return
        if self.environment.state.is_main_process:
            self.output.claim()
        self._train()
        self.environment.state.wait_for_everyone()

    def lineage(self) -> list[Json]:
        """The records that the finished model will have."""
        return [self._record(), *self.source_records]

    def _digest_inputs(self) -> str:
        """A digest of what the model is made from. A source's configs have the checksums of its weights."""
        configs = sorted(self.source_folder.glob(f"*/{CONFIG_FILE}")) if self.source_folder else []
        rows = list(map(digest_rows, self.corpus.splits.values()))
        return fingerprint(
            [self.recipe, self.descriptions, rows, digest_trees(self.corpus), list(map(read_json, configs))]
        )

    def _train(self) -> None:
        if self.source_folder:
            self._add_linker(self.source_folder)
            return
        gold_rows = weighted(self.recipe, self._rows_for(self.recipe.base))
        rows, imitation = run_distillation(self.recipe, gold_rows, self.stages, self.environment)
        base = run_base_stages(
            "base", self.recipe, rows, self.validation_rows, self.stages, self.environment, imitation
        )
        parts = {"segmenter": [base.segmenter], "parser": [base.parser]}
        validation: list[Path] = []
        if self.rerankers:
            training = self._training_candidates(base)
            validation = [self._candidates(base, self._validated(), self.recipe.num_candidates, {})]
            for stage, settings in self.rerankers.items():
                head = self._head(settings) if _lacks_head(settings) else None
                held_out = validation if settings.keep_best else []
                parts[f"{stage}_rerankers"] = [
                    self._reranker(stage, settings, seed, training, held_out, head) for seed in settings.seeds
                ]
        if self.linking:
            parts["linker"] = [self.linking.run(base.segmenter, self.recipe.quantize, self.stages)]
        if self.environment.state.is_main_process:
            with self.output.draft(self.inputs) as folder:
                self._assemble(parts, validation, folder)

    def _add_linker(self, source: Path) -> None:
        """The output is the model in ``source``, with its weights as they are stored, and a new linker."""
        assert self.linking
        config = RSTModel.from_pretrained(source).config
        parts = {role: [source / path for path in paths] for role, paths in config.parts.items()}
        parts["linker"] = [self.linking.run(parts["segmenter"][0], config.quantize, self.stages)]
        if self.environment.state.is_main_process:
            with self.output.draft(self.inputs) as folder:
                model = self._gather(parts, config, folder)
                scores = self.linking.finish(model, folder)
                record_added_linker(source, folder, config.parts, self._record(), scores)
                model.config.save_pretrained(folder)

    def _check_backbones(self) -> None:
        """A backbone that is out of reach or of the wrong kind should stop the run now, not hours in."""
        recipe = self.recipe
        proposer = recipe.candidates.proposer if recipe.candidates.folds and self.rerankers else None
        sections = {
            "base": recipe.base,
            "bilstm_segmenter": recipe.bilstm_segmenter,
            "candidates.proposer": proposer,
        }
        for name, section in sections.items():
            if section:
                check_backbone(name, section)
        for stage, settings in self.rerankers.items():
            check_backbone(f"{stage}_reranker", settings)
            if _lacks_head(settings):
                warnings.warn(
                    f"{settings.backbone} has no LM head, which exact PLL relies on. One will be fitted on "
                    "the training text first, and will know less than a pretrained one.",
                    stacklevel=3,
                )

    def _subset(self, rows: list[Row], count: int | None) -> list[Row]:
        return sample_rows(short_rows(rows, self.recipe.max_words), count)

    def _rows_for(self, *sections: TrainingSettings | None) -> list[Row]:
        """The training sentences, and their passages if one of these sections of the recipe takes them."""
        if not any(section and section.passages for section in sections):
            return self.train_rows
        return self.train_rows + short_rows(passage_rows(self.corpus, self.train_rows), self.recipe.max_words)

    def _reranked(self, rows: Sequence[Row]) -> list[Row]:
        """The rows that rerankers train on or are validated on."""
        return short_rows(rows, self.recipe.candidates.max_words if self.rerankers else None)

    def _validated(self) -> list[Row]:
        """The rows that rerankers and the whole model are validated on."""
        words = self.recipe.candidates.max_validation_words if self.rerankers else None
        return short_rows(self._reranked(self.validation_rows), words)

    def _candidates(self, base: BaseModels, rows: Sequence[Row], k: int, beams: Mapping[str, int]) -> Path:
        rows = self._reranked(rows)
        # With k = 0 the first candidate still shows which rows there are, and is then not read.
        work = partial(propose_candidates, base, rows, max(k, 1), beams, environment=self.environment)
        return self.stages.run("candidates", [base.name, k, digest_rows(rows), *beams.items()], work)

    def _training_candidates(self, base: BaseModels) -> list[Path]:
        recipe, settings = self.recipe, self.recipe.candidates
        if settings.folds and settings.proposer:
            recipe = replace(recipe, base=settings.proposer, bilstm_segmenter=None, svm_parser=None)
        widths = {"structure_beam": settings.structure_beam, "relation_beam": settings.relation_beam}
        beams = {name: width for name, width in widths.items() if width and recipe.svm_parser}
        rows = self._rows_for(*self.rerankers.values())
        if not settings.folds:
            return [self._candidates(base, rows, settings.num_candidates, beams)]
        folds, folders = split_into_folds(self._rows_for(recipe.base), settings.folds), []
        for number, held_out in enumerate(split_into_folds(rows, settings.folds)):
            others = [row for fold in folds[:number] + folds[number + 1 :] for row in fold]
            proposer = run_base_stages("proposer", recipe, others, [], self.stages, self.environment)
            folders.append(self._candidates(proposer, held_out, settings.num_candidates, beams))
        return folders

    def _head(self, reranker: RerankerSettings) -> Path:
        settings = HeadSettings(
            reranker.backbone,
            reranker.revision,
            reranker.layers,
            max_steps=reranker.head_steps,
            batch_tokens=reranker.batch_tokens,
        )
        seed, sentences = self.recipe.seed, [row_to_sentence(row) for row in self.train_rows]
        work = partial(fit_head, settings, sentences, seed=seed, environment=self.environment)
        return self.stages.run("lm_head", [settings, seed, digest_rows(self.train_rows)], work)

    def _reranker(
        self,
        stage: str,
        settings: RerankerSettings,
        seed: int,
        training: list[Path],
        validation: list[Path],
        head: Path | None,
    ) -> Path:
        labels = sorted({relation["label"] for row in self.train_rows for relation in row["relations"]})
        warm_start = None
        if settings.warm_start_steps:
            warm_start = self._reranker(stage, warm_start_settings(settings), seed, training, [], None)

        def work(folder: Path) -> None:
            rows = self._rows_for(settings)
            examples = read_examples(training, stage, rows, self.recipe.candidates.num_candidates)
            held_out = read_examples(validation, stage, self.validation_rows)
            train_reranker(
                settings,
                labels,
                self.descriptions,
                examples,
                held_out,
                folder,
                seed,
                self.environment,
                head,
                warm_start,
            )

        sources = [
            folder.name
            for folder in (*training, *validation, head, warm_start and warm_start.parent)
            if folder
        ]
        inputs = [
            replace(settings, seeds=[seed], prediction_margin=None),
            fingerprint(self.descriptions),
            sources,
        ]
        return self.stages.run(f"{stage}_reranker", inputs, work) / "reranker"

    def _gather(self, parts: dict[str, list[Path]], config: RSTConfig, folder: Path) -> RSTModel:
        """Copy the parts into ``folder``, and load them from there."""
        logger.info("assembling the model in %s", self.output.path)
        config.architectures, config.parts = [RSTModel.__name__], {}
        for role in filter(parts.get, ROLES):
            sources = parts[role]
            config.parts[role] = ROLES[role].folders(len(sources))
            for name, source in zip(config.parts[role], sources, strict=True):
                shutil.copytree(source, folder / name)
        return RSTModel.from_pretrained(folder, config=config).to(self.environment.state.device)

    def _record(self) -> Json:
        return {
            "corpus": self.corpus_name,
            TEXTS: recorded_texts(self.corpus),
            "recipe": asdict(self.recipe),
            "precision": self.environment.precision,
            "processes": self.environment.state.num_processes,
        }

    def _assemble(self, parts: dict[str, list[Path]], validation: list[Path], folder: Path) -> None:
        """Gather the parts, then tune what joins them on the validation sentences."""
        model = self._gather(
            parts,
            RSTConfig(
                num_candidates=self.recipe.num_candidates,
                quantize=self.recipe.quantize,
                languages=languages_of(self.corpus),
            ),
            folder,
        )
        for stage, settings in self.rerankers.items():
            if settings.prediction_margin is not None:
                settings = replace(settings, margin=settings.prediction_margin)
            mixing = Mixing(base_weight=float(settings.mix), margin=settings.margin)
            examples = read_examples(validation, stage, self.validation_rows)
            if settings.mix and examples:
                logger.info("tuning the %s reranker's weight on %d sentences", stage, len(examples))
                rerankers = getattr(model, f"{stage}_rerankers")
                candidates = [example.candidates for example in examples]
                scored = score_candidates(rerankers, candidates, mixing, model.runtime())
                mixing = tune_mixing(settings.scheme, settings.margin, examples, scored, settings.scoring)
            setattr(model.config, f"{stage}_mixing", asdict(mixing))
        rows = self._validated()
        golds = [row_to_sentence(row) for row in rows if row["is_subtree"]]
        logger.info("calibrating scores on %d sentences", len(golds))
        model.config.calibration = fit_calibration([relation_outcomes(model, golds)])
        report = self._record()
        if rows:
            logger.info("scoring %d validation sentences", len(rows))
            report["validation"] = summarize(model, rows, self.corpus.members)
        if self.linking and (scores := self.linking.finish(model, folder)):
            report["document_trees"] = {"validation": scores}
        write_json(folder / REPORT_FILE, report)
        model.config.save_pretrained(folder)


def _source_folder(recipe: Recipe, output_dir: Path) -> Path | None:
    """The finished model that the run starts from, if any."""
    name = (recipe.fine_tuning and recipe.fine_tuning.model) or (recipe.linker and recipe.linker.model)
    source = checkpoint_folder(resolve_model(name)) if name else None
    if source and source.resolve() == output_dir.resolve():
        raise ValueError(
            f"{output_dir} is the model that this run starts from; give --output_dir a new folder"
        )
    return source


def _lacks_head(settings: RerankerSettings) -> bool:
    return settings.scoring == "pll" and not has_lm_head(
        backbone_folder(settings.backbone, settings.revision)
    )
