"""Training the rerankers: new ones from a backbone, or the source's own further."""

import logging
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import torch
from transformers import TrainerCallback, set_seed

from lmgc_hf.data.corpus import labels_of
from lmgc_hf.document.sentence import Sentence
from lmgc_hf.models.rerankers.links import LinkMixing
from lmgc_hf.models.rerankers.mpnet import MPNetForPLLReranking
from lmgc_hf.models.rerankers.sequences import SequenceReranker
from lmgc_hf.models.roles import ROLES, load_part
from lmgc_hf.reranking import Mixing, score_candidates
from lmgc_hf.training.examples import KINDS, RerankingExample, make_candidates
from lmgc_hf.training.job import Job, fingerprint
from lmgc_hf.training.label_objective import SlotExamples
from lmgc_hf.training.lora import TrainableRows, load_trained
from lmgc_hf.training.pretrained import check_backbone, load_language_model
from lmgc_hf.training.settings import RerankerSettings, TrainingSettings
from lmgc_hf.training.stages.base_models import BaseModels
from lmgc_hf.training.stages.candidates import read_examples, training_candidates, validation_candidates
from lmgc_hf.training.stages.lm_head import fit_head, lacks_head, load_head
from lmgc_hf.training.stages.mixing import beats_base, best_possible, tune_mixing
from lmgc_hf.training.stages.relabelling import relabel_reranker, relabelled_base_models
from lmgc_hf.training.trainer import GenerativeClassifierTrainer

logger = logging.getLogger(__name__)

SNAPSHOTS = "snapshots"


@dataclass(frozen=True)
class Rerankers:
    """The folders of one kind's ensemble, and how its scores join the base model's."""

    folders: list[Path]
    mixing: Mixing | LinkMixing


def check_rerankers(job: Job) -> None:
    """Refuse a backbone that is out of reach or of the wrong kind."""
    recipe = job.recipe
    if recipe.rerankers and recipe.candidates.folds and recipe.candidates.proposer:
        check_backbone("candidates.proposer", recipe.candidates.proposer)
    for kind, settings in recipe.rerankers.items():
        check_backbone("reranker" if recipe.reranker else f"{kind}_reranker", settings)
        if lacks_head(settings):
            warnings.warn(
                f"{settings.backbone} has no LM head, which exact PLL relies on. One will be fitted on "
                "the training text first, and will know less than a pretrained one.",
                stacklevel=3,
            )


def train_rerankers(job: Job, base: BaseModels) -> dict[str, Rerankers]:
    """For each kind that gets any: the source's own, those trained further, or new ones."""
    recipe, source = job.recipe, job.source
    if source and recipe.keeps_parts:
        mixings: dict[str, Any] = {
            kind: Mixing(**getattr(source.model.config, f"{kind}_mixing")) for kind in KINDS
        }
        mixings["link"] = LinkMixing(**source.model.config.link_mixing)
        return {
            kind: Rerankers(own, mixings[kind])
            for kind in mixings
            if (own := source.parts(f"{kind}_rerankers"))
        }
    if recipe.fine_tuning:
        return {kind: tuned for kind in KINDS if (tuned := _fine_tuned(job, base, kind))}
    if not recipe.rerankers:
        return {}
    training, validation = training_candidates(job, base), validation_candidates(job, base)
    return {kind: _new(job, kind, training, validation) for kind in recipe.rerankers}


# From a backbone


def new_reranker(
    settings: RerankerSettings, labels: Sequence[str], descriptions: Mapping[str, str]
) -> SequenceReranker:
    """A pretrained language model with label tokens."""
    reranker = load_language_model(settings, settings.scoring)
    reranker.add_labels(
        settings.scheme,
        labels,
        scoring=settings.scoring,
        label_embedding=settings.label_embedding,
        descriptions=descriptions,
    )
    return reranker


def _new(job: Job, kind: str, training: list[Path], validation: list[Path]) -> Rerankers:
    """One for each seed. ``training`` and ``validation`` are the stages that hold the candidates."""
    settings = job.recipe.rerankers[kind]
    head = fit_head(job, settings) if lacks_head(settings) else None
    held_out = validation if settings.keep_best else []
    folders = [_new_member(job, kind, settings, seed, training, held_out, head) for seed in settings.seeds]
    if settings.prediction_margin is not None:
        settings = replace(settings, margin=settings.prediction_margin)
    mixing = _untuned_mixing(settings)
    if settings.mix and job.is_main and (examples := read_examples(validation, kind, job.data.validation)):
        mixing, _ = tuned_mixing(job, kind, settings.margin, folders, examples)
    return Rerankers(folders, mixing)


def _new_member(
    job: Job,
    kind: str,
    settings: RerankerSettings,
    seed: int,
    training: list[Path],
    validation: list[Path],
    head: Path | None,
) -> Path:
    warm_start = None
    if settings.warm_start_steps:
        warm_start = _new_member(job, kind, _warm_start_settings(settings), seed, training, [], None)

    def work(folder: Path) -> None:
        data = job.data
        train = read_examples(training, kind, data.train_for(settings), job.recipe.candidates.num_candidates)
        held_out = read_examples(validation, kind, data.validation)
        set_seed(seed)
        reranker = new_reranker(settings, sorted(labels_of(data.train)), job.descriptions)
        if head:
            load_head(reranker, head)
        train_reranker(job, reranker, settings, seed, train, held_out, folder, warm_start)

    earlier = [each.name for each in (*training, *validation, head, warm_start and warm_start.parent) if each]
    inputs = [replace(settings, seeds=[seed], prediction_margin=None), fingerprint(job.descriptions), earlier]
    return job.stage(f"{kind}_reranker", inputs, work) / "reranker"


def _warm_start_settings(settings: RerankerSettings) -> RerankerSettings:
    """Those of the label-only reranker that it starts from. What only Eq. 3 reads does not repeat that."""
    shared = {item.name: getattr(settings, item.name) for item in fields(TrainingSettings)}
    return replace(RerankerSettings(**shared, scheme=settings.scheme), max_steps=settings.warm_start_steps)


# From the source


def _fine_tuned(job: Job, base: BaseModels, kind: str) -> Rerankers | None:
    """The source's rerankers of this kind, trained further, if validation shows that they help."""
    tuning, source, role = job.recipe.fine_tuning, job.source, f"{kind}_rerankers"
    assert tuning and source
    parts = zip(source.parts(role), getattr(source.model, role), strict=True)
    starts = {folder: each.config for folder, each in parts if isinstance(each, MPNetForPLLReranking)}
    if not (starts and tuning.reranker_epochs):
        return None
    settings = RerankerSettings(
        "",
        epochs=tuning.reranker_epochs,
        scoring=next(iter(starts.values())).scoring,
        mix=True,
        margin=getattr(source.model.config, f"{kind}_mixing").get("margin"),
        **tuning.shared,
    )
    validation = make_candidates(base.load(job), job.data.validation, kind, job.num_candidates)
    if not beats_base(validation, best_possible(validation, _untuned_mixing(settings), kind), kind):
        logger.info(
            "no %s reranker: on so few validation sentences, not even a perfect one would show a gain", kind
        )
        return None
    train, k, seed = job.data.train, job.recipe.candidates.num_candidates, job.recipe.seed

    @cache
    def examples() -> list[RerankingExample]:
        # The tuned base models know these sentences by heart. The source's mistakes are real ones.
        return make_candidates(relabelled_base_models(source.model, train), train, kind, k or 1)

    def work(start: Path, folder: Path) -> None:
        reranker, shown = load_part(start, dtype="float32"), examples()
        reranker.config.scheme = starts[start].scheme  # One that has several roles is trained for each alone.
        set_seed(seed)
        relabel_reranker(reranker, base.load(job).parser.labels, job.descriptions)
        train_reranker(
            job, reranker, settings, seed, shown, validation, folder, fewest_steps=tuning.min_steps // 2
        )

    inputs = [base.name, fingerprint(job.descriptions), k]
    folders = [
        job.stage(f"{kind}_reranker", [*inputs, number], partial(work, start)) / "reranker"
        for number, start in enumerate(starts)
    ]
    mixing, chosen = tuned_mixing(job, kind, settings.margin, folders, validation)
    helps = beats_base(validation, chosen, kind)
    verdict = "helps, and is kept" if helps else "shows no gain, and is left out"
    logger.info("the %s reranker %s", kind, verdict)
    return Rerankers(folders, mixing) if helps else None


# From either


def train_reranker(
    job: Job,
    reranker: SequenceReranker,
    settings: RerankerSettings,
    seed: int,
    train: Sequence[RerankingExample],
    validation: Sequence[RerankingExample],
    folder: Path,
    warm_start: Path | None = None,
    fewest_steps: int = 0,
    other_tasks: Sequence[SlotExamples] = (),
) -> None:
    """Train, or go on training, and leave ``reranker`` in ``folder``.

    Args:
        warm_start: A reranker with the same layers and adapters, whose layers this one starts from.
    """
    embeddings = reranker.get_input_embeddings()

    def save(path: Path) -> None:
        if settings.lora_rank or not settings.freeze_embeddings:
            job.save(reranker, path)
            return
        with torch.no_grad():  # Whole weights are saved as one matrix.
            embeddings.weight.copy_(label_rows.weight)
        reranker.mpnet.embeddings.word_embeddings = embeddings
        job.save(reranker, path)
        reranker.mpnet.embeddings.word_embeddings = label_rows

    with job.environment.adapted([reranker.base_model], settings.lora_rank):
        if settings.lora_rank or settings.freeze_embeddings:
            label_rows = TrainableRows(embeddings, list(reranker.config.label_tokens.values()))
            reranker.mpnet.embeddings.word_embeddings = label_rows
        if warm_start:
            load_trained(reranker, warm_start, "mpnet.encoder.")
        trainer = GenerativeClassifierTrainer(
            reranker,
            job.environment.arguments(settings, folder, seed, validate=bool(validation)),
            mixing=_untuned_mixing(settings),
            predicted_share=settings.predicted_share,
            random_share=settings.random_share,
            filter_negatives=settings.filter_negatives,
            focus=settings.focus,
            negative_weight=settings.negative_weight,
            train_dataset=train,
            eval_dataset=validation or None,
        )
        trainer.other_tasks = other_tasks
        if settings.snapshots:
            trainer.args.include_num_input_tokens_seen = "non_padding"
            trainer.add_callback(_Snapshots(settings.snapshots, save))
        trainer.train_or_resume(fewest_steps)
    save(folder / "reranker")


class _Snapshots(TrainerCallback):
    """Saves after all steps, half of them, a quarter and so on. A folder is named by the tokens read."""

    def __init__(self, count: int, save: Callable[[Path], None]) -> None:
        self.count, self.save = count, save

    def on_step_end(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        if state.global_step in (state.max_steps >> halvings for halvings in range(self.count)):
            self.save(Path(args.output_dir, SNAPSHOTS, str(state.num_input_tokens_seen)))


def _untuned_mixing(settings: RerankerSettings) -> Mixing:
    return Mixing(base_weight=float(settings.mix), margin=settings.margin)


def tuned_mixing(
    job: Job,
    kind: str,
    margin: float | None,
    folders: Sequence[Path],
    validation: Sequence[RerankingExample],
) -> tuple[Mixing, list[Sentence]]:
    """The best mixing for the rerankers in ``folders``, and what they choose with it."""
    logger.info("tuning the %s reranker's weight on %d sentences", kind, len(validation))
    loaded = [load_part(folder, dtype="float32").to(job.environment.state.device) for folder in folders]
    rerankers = list(ROLES[f"{kind}_rerankers"].holder(loaded))
    candidates = [example.candidates for example in validation]
    scored = score_candidates(rerankers, candidates, Mixing(margin=margin), job.runtime)
    mixing = tune_mixing(kind, margin, validation, scored, loaded[0].config.scoring)
    return mixing, [mixing.order(group)[0].sentence for group in scored]
