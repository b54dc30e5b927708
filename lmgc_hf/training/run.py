"""The one training run: corpus, base models, rerankers, linker, signal head, calibration and report."""

import copy
import logging
import shutil
import sys
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path

from lmgc_hf.bundled import resolve_model
from lmgc_hf.checkpoints.backbones import checkpoint_folder
from lmgc_hf.checkpoints.history import read_lineage, splits_of_texts
from lmgc_hf.checkpoints.layout import CONFIG_FILE, REPORT_FILE, Json, read_json
from lmgc_hf.data.reading import describe_corpus
from lmgc_hf.document.labels import read_descriptions
from lmgc_hf.models.configuration import RSTConfig
from lmgc_hf.models.roles import ROLES, subfolders
from lmgc_hf.models.rst import RSTModel
from lmgc_hf.training.corpora import TrainingData, read_training_corpus
from lmgc_hf.training.environment import Environment
from lmgc_hf.training.job import Job, Source, digest_sentences, digest_trees, fingerprint
from lmgc_hf.training.output_folder import OutputFolder
from lmgc_hf.training.settings import Recipe
from lmgc_hf.training.stages.base_models import BaseModels, check_base_models, train_base_models
from lmgc_hf.training.stages.calibration import calibrate, score_folds
from lmgc_hf.training.stages.linker import train_linker
from lmgc_hf.training.stages.report import record_of, score_source, write_report
from lmgc_hf.training.stages.rerankers import Rerankers, check_rerankers, train_rerankers
from lmgc_hf.training.stages.shared_reranker import teachers_reranker, train_shared_reranker
from lmgc_hf.training.stages.signals import calibrate_signals, digest_signals, train_signal_head

logger = logging.getLogger(__name__)

# It holds candidate files, and with them corpus text, so it is never part of the model.
WORK_FOLDER = "_work"


class Run:
    """Making one checks all that could stop it hours in. ``train`` goes on where an earlier run stopped.

    Each part starts from a pretrained backbone or, with ``fine_tuning``, from that part of a finished model.
    With ``linker.model`` or ``signals.model``, all other parts are that model's, unchanged.
    """

    def __init__(self, recipe: Recipe, data_dir: Path, output_dir: Path, overwrite: bool = False) -> None:
        self.output = OutputFolder(output_dir, Path(recipe.work_dir or output_dir / WORK_FOLDER), overwrite)
        source_folder = _source_folder(recipe, output_dir)
        _check_is_not_the_teacher(recipe, output_dir)
        self.output.check_is_ours()
        environment = Environment.start(recipe)
        descriptions = read_descriptions(recipe.label_descriptions)
        with environment.state.main_process_first():
            source = _load_source(source_folder, environment) if source_folder else None
            corpus = read_training_corpus(recipe, Path(data_dir), _earlier_splits(output_dir, source))
            if environment.state.is_main_process:
                print(describe_corpus(corpus), file=sys.stderr)
            data = TrainingData(recipe, corpus, Path(data_dir))
            self.job = Job(recipe, data, source, descriptions, environment, self.output.work)
            self.inputs = _digest_inputs(self.job)
            self.is_finished = self.output.holds_model_of(self.inputs)
            check_base_models(self.job)
            check_rerankers(self.job)

    def train(self) -> None:
        """Run every stage that is not finished, and assemble the model in ``output_dir``."""
        if self.is_finished:
            logger.info(
                "%s has the finished model of these settings and data; to train again, pass --overwrite",
                self.output.path,
            )
            return
        job = self.job
        if job.is_main:
            self.output.claim()
        before = score_source(job)
        base = train_base_models(job)
        added = {"linker": train_linker(job, base), "signal_head": train_signal_head(job, base)}
        rerankers = _rerankers(job, base, added["linker"])
        folds = score_folds(job, base)
        if job.is_main:
            logger.info("assembling the model in %s", self.output.path)
            with self.output.draft(self.inputs) as folder:
                model = _assemble(job, base, rerankers, added, folder)
                calibrate(job, model, folds, folder)
                write_report(job, model, before, calibrate_signals(job, model, folder), folder)
        job.environment.state.wait_for_everyone()

    def lineage(self) -> list[Json]:
        """The records that the finished model will have."""
        return [record_of(self.job), *(self.job.source.records if self.job.source else ())]


def _rerankers(job: Job, base: BaseModels, linker: Path | None) -> dict[str, Rerankers]:
    if job.recipe.reranker:
        return train_shared_reranker(job, base, linker)
    if job.recipe.distillation and job.recipe.distillation.reranker:
        return teachers_reranker(job, base, linker)
    return train_rerankers(job, base)


def _source_folder(recipe: Recipe, output_dir: Path) -> Path | None:
    folder = checkpoint_folder(resolve_model(recipe.source)) if recipe.source else None
    if folder and folder.resolve() == output_dir.resolve():
        raise ValueError(
            f"{output_dir} is the model that this run starts from; give --output_dir a new folder"
        )
    return folder


def _check_is_not_the_teacher(recipe: Recipe, output_dir: Path) -> None:
    """Once it exists, a folder with a bundled teacher's name would be read in that teacher's place."""
    teacher = recipe.distillation and recipe.distillation.teacher
    if teacher and output_dir.resolve() in (Path(teacher).resolve(), Path(resolve_model(teacher)).resolve()):
        raise ValueError(
            f"{output_dir} would take the place of this run's teacher, {teacher}; "
            "give --output_dir another folder"
        )


def _load_source(folder: Path, environment: Environment) -> Source:
    return Source(folder, RSTModel.from_pretrained(folder).to(environment.state.device), read_lineage(folder))


def _earlier_splits(output_dir: Path, source: Source | None) -> dict[str, str]:
    """Texts stay where the folder's last run had them, and none that the source learned is held out."""
    seen = splits_of_texts(source.records if source else ())
    learned = {text: split for text, split in seen.items() if split == "train"}
    return splits_of_texts([read_json(output_dir / REPORT_FILE)]) | learned


def _digest_inputs(job: Job) -> str:
    """A digest of what the model is made from. A source's configs have the checksums of its weights."""
    configs = map(read_json, sorted(job.source.folder.glob(f"*/{CONFIG_FILE}"))) if job.source else ()
    sentences = list(map(digest_sentences, job.data.splits.values()))
    inputs = [job.recipe, job.descriptions, sentences, digest_trees(job.data.corpus), [*configs]]
    with_signals = job.data.signal_train + job.data.signal_validation
    return fingerprint([*inputs, digest_signals(with_signals)] if with_signals else inputs)


def _assemble(
    job: Job,
    base: BaseModels,
    rerankers: Mapping[str, Rerankers],
    added: Mapping[str, Path | None],
    folder: Path,
) -> RSTModel:
    """Copy the parts into ``folder``, and load them from there as one model."""
    config = _config(job)
    parts = {"segmenter": [base.segmenter], "parser": [base.parser]}
    for role, trained_now in added.items():
        # A fine-tuning that has no links to learn from gets no linker, but it keeps a signal head.
        is_inherited = job.recipe.keeps_parts or role == "signal_head"
        parts[role] = (
            [trained_now] if trained_now else job.source.parts(role) if job.source and is_inherited else []
        )
    for kind, own in rerankers.items():
        parts[f"{kind}_rerankers"] = own.folders
        setattr(config, f"{kind}_mixing", asdict(own.mixing))
    config.architectures = [RSTModel.__name__]
    config.parts = subfolders({role: parts[role] for role in ROLES if parts.get(role)})
    for role, names in config.parts.items():
        for name, trained in zip(names, parts[role], strict=True):
            shutil.copytree(trained, folder / name, dirs_exist_ok=True)
    return RSTModel.from_pretrained(folder, config=config).to(job.environment.state.device)


def _config(job: Job) -> RSTConfig:
    if job.source and job.recipe.keeps_parts:
        return copy.deepcopy(job.source.model.config)
    languages = job.data.languages().union(job.source.model.config.languages if job.source else ())
    return RSTConfig(num_candidates=job.num_candidates, quantize=job.quantize, languages=sorted(languages))
