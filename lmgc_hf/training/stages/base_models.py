"""Training the segmenter and the parser. The neural ones train together, on one encoder."""

import copy
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from transformers import set_seed

from lmgc_hf.data.conditions import sample
from lmgc_hf.document.sentence import Sentence
from lmgc_hf.models.configuration import ChartParserConfig, RSTConfig
from lmgc_hf.models.parser import ChartParser
from lmgc_hf.models.roles import load_part
from lmgc_hf.models.rst import RSTModel
from lmgc_hf.models.segmenter import CRFSegmenter
from lmgc_hf.training.base_trainer import BaseModelTrainer, mask_while_training, standardized
from lmgc_hf.training.imitation import Imitation
from lmgc_hf.training.job import Job, digest_sentences, digest_trees, digest_weights
from lmgc_hf.training.link_examples import link_examples, link_inventory
from lmgc_hf.training.link_objective import untrained_linker
from lmgc_hf.training.lora import lowest_layers
from lmgc_hf.training.pretrained import check_backbone, on_pretrained
from lmgc_hf.training.sentences import relation_inventory
from lmgc_hf.training.settings import BaseSettings, FineTuningSettings, Recipe
from lmgc_hf.training.stages.distillation import distil
from lmgc_hf.training.stages.relabelling import relabelled_base_models, relabelled_linker
from lmgc_hf.training.windows import JointLoss

_FEWEST_TO_CHOOSE_BY = 100  # On fewer validation sentences, the best epoch of a fine-tuning is noise.


@dataclass(frozen=True)
class Substitute:
    """A base model that takes the place of the neural one in ``role``.

    Attributes:
        check: Refuses the settings of its section if they cannot work.
        train: Takes the job, those settings, the training and the validation sentences, and a folder in
            which to leave the part under the name of its role.
    """

    role: str
    check: Callable[[Any], None]
    train: Callable[[Job, Any, Sequence[Sentence], Sequence[Sentence], Path], None]


# By their section of a recipe. The paper's trainers fill these in when they are imported.
SUBSTITUTES: dict[str, Substitute | None] = dict.fromkeys(("bilstm_segmenter", "svm_parser"))


@dataclass(frozen=True)
class BaseModels:
    """The folders of a trained segmenter and parser, and of a linker that trained along with them.

    ``teacher`` is the stage with a teacher's parses, if they learned from any.
    """

    segmenter: Path
    parser: Path
    linker: Path | None = None
    teacher: Path | None = None

    @classmethod
    def of(cls, stage: Path) -> "BaseModels":
        """Those that a stage has left."""
        return cls(
            stage / "segmenter", stage / "parser", stage / "linker" if (stage / "linker").exists() else None
        )

    @property
    def name(self) -> str:
        """The names of their stages, for later stages to list among their inputs."""
        return "+".join(dict.fromkeys(path.parent.name for path in (self.segmenter, self.parser)))

    def load(self, job: Job) -> RSTModel:
        """As a model that computes as the finished one will."""
        parts = (load_part(folder, dtype="float32") for folder in (self.segmenter, self.parser))
        config = RSTConfig(num_candidates=job.num_candidates, quantize=job.quantize)
        return RSTModel(config, *parts).to(job.environment.state.device).eval()


def check_base_models(job: Job) -> None:
    """Refuse what the base models would start from, if it is out of reach or of the wrong kind."""
    recipe = job.recipe
    if job.source and recipe.fine_tuning:
        model = job.source.model
        if not (isinstance(model.segmenter, CRFSegmenter) and isinstance(model.parser, ChartParser)):
            raise ValueError(
                f"{recipe.source} has the paper's base models; only the neural ones can be fine-tuned"
            )
    for section, substitute in _substitutes(recipe).items():
        substitute.check(getattr(recipe, section))
    if recipe.base:
        check_backbone("base", recipe.base)


def train_base_models(job: Job) -> BaseModels:
    """The source's own, those trained further, or new ones."""
    recipe, data, source = job.recipe, job.data, job.source
    if source and recipe.keeps_parts:
        return BaseModels(*source.parts("segmenter"), *source.parts("parser"))
    epoch = data.weighted(data.train_for(None if _reads_windows(recipe.base) else recipe.base))
    if source and recipe.fine_tuning:
        settings = replace(
            recipe.fine_tuning, model="", calibration_folds=FineTuningSettings.calibration_folds
        )
        inputs = [settings, digest_weights(source.model), *_data_inputs(job, epoch, data.validation)]
        reads_trees = source.model.segmenter.config.window_words > 1 or data.corpus.has_parses
        inputs += [digest_trees(data.corpus)] if reads_trees else []
        folder = job.stage("base", inputs, partial(fine_tune_base_models, job, data.train))
        return BaseModels.of(folder)
    epoch, imitation, teacher = distil(job, epoch)
    return replace(new_base_models(job, "base", epoch, data.validation, imitation), teacher=teacher)


def new_base_models(
    job: Job,
    name: str,
    train: Sequence[Sentence],
    validation: Sequence[Sentence],
    imitation: Imitation | None = None,
) -> BaseModels:
    """From their backbones, each kind as a stage of its own. ``name`` is that of the neural ones' stage."""
    recipe, data, folders = job.recipe, _data_inputs(job, train, validation), {}
    if settings := recipe.base:
        trains_links = _reads_windows(settings) and settings.link_weight > 0

        def work(folder: Path) -> None:
            set_seed(recipe.seed)
            model = _on_backbone(settings, relation_inventory(train))
            if trains_links and recipe.linker:
                model.linker = untrained_linker(recipe.linker, link_inventory(train), settings.word_size)
            if imitation:
                imitation.copy_heads(model)
            _train(job, model, settings, train, validation, folder, imitation)

        imitated = [imitation.stage, imitation.weight] if imitation else []
        linked = (
            [recipe.linker.shape, digest_trees(job.data.corpus)] if trains_links and recipe.linker else []
        )
        neural = job.stage(name, [settings, *data, *imitated, *linked], work)
        folders = {"segmenter": neural, "parser": neural}
    for section, substitute in _substitutes(recipe).items():
        own = getattr(recipe, section)
        fit = partial(substitute.train, job, own, train, validation)
        folders[substitute.role] = job.stage(section, [own, *data], fit)
    if recipe.bilstm_segmenter and not recipe.svm_parser:
        folders["parser"] = job.solo_stage("parser", [neural.name], partial(_take_encoder, neural))
    return replace(BaseModels.of(folders["segmenter"]), parser=folders["parser"] / "parser")


def fine_tune_base_models(job: Job, train: list[Sentence], folder: Path) -> None:
    """Leave in ``folder`` the source's segmenter and parser, trained further on these sentences."""
    tuning, validation = job.recipe.fine_tuning, job.data.validation
    assert tuning and job.source
    model = copy.deepcopy(relabelled_base_models(job.source.model, train, job.keeps_relations))
    settings = BaseSettings("", epochs=tuning.epochs, masked_share=tuning.masked_share, **tuning.shared)
    if model.segmenter.config.window_words > 1 and job.source_linker:
        names = {each.document.id for each in train}
        examples = link_examples(job.source.model, [each for each in job.data.link_train if each.id in names])
        model.linker = (
            relabelled_linker(job.source_linker, examples, job.keeps_relations) if examples else None
        )
    validation = validation if len(validation) >= _FEWEST_TO_CHOOSE_BY else []
    set_seed(job.recipe.seed)
    _train(job, model, settings, job.data.weighted(train), validation, folder, fewest_steps=tuning.min_steps)


def _train(
    job: Job,
    model: RSTModel,
    settings: BaseSettings,
    train: Sequence[Sentence],
    validation: Sequence[Sentence],
    folder: Path,
    imitation: Imitation | None = None,
    fewest_steps: int = 0,
) -> None:
    """Train, or go on training, and leave ``segmenter``, ``parser`` and any ``linker`` in ``folder``."""
    environment, is_new = job.environment, not job.source
    model.to(environment.state.device)
    owners = [part for part in (model.segmenter, model.parser) if part.encoder is not None]
    for part in owners:
        backbone = part.encoder.backbone
        if environment.state.device.type == "cpu":
            backbone.set_attn_implementation("eager")  # The fused kernel's backward pass is slow in bf16.
        if settings.freeze_embeddings:
            backbone.get_input_embeddings().requires_grad_(False)
        for layer in lowest_layers(backbone, settings.frozen_layers):
            layer.requires_grad_(False)
        if settings.masked_share:
            mask_while_training(backbone.get_input_embeddings(), part.tokenizer, settings.masked_share)
    in_context = model.segmenter.config.window_words > 1
    with ExitStack() as stack:
        if in_context:
            stack.enter_context(standardized(model.segmenter, sample(list(train), 30), is_new))
        backbones = [part.encoder.backbone for part in owners]
        stack.enter_context(environment.adapted(backbones, settings.lora_rank, settings.frozen_layers))
        if in_context and (encoder := environment.window_encoder(backbones[0], settings)):
            model.segmenter.training_encoder = encoder
            stack.callback(delattr, model.segmenter, "training_encoder")
        arguments = environment.arguments(settings, folder, job.recipe.seed, validate=bool(validation))
        trained = JointLoss(model, settings.link_weight) if in_context else model
        trainer = BaseModelTrainer(trained, arguments, train_dataset=train, eval_dataset=validation or None)
        trainer.settings, trainer.imitation = settings, imitation
        trainer.train_or_resume(fewest_steps)
    if settings.lora_rank and model.parser.shares_encoder:
        model.parser.half()  # Without an encoder it is all head, so it is stored like the segmenter's head.
    job.save(model.segmenter, folder / "segmenter")
    job.save(model.parser, folder / "parser")
    if model.linker:
        job.save(model.linker, folder / "linker")


def _reads_windows(settings: BaseSettings | None) -> bool:
    """If so, passages are cut from the windows, and are no examples of their own."""
    return bool(settings and settings.window_words > 1)


def _substitutes(recipe: Recipe) -> dict[str, Substitute]:
    found = {}
    for section, substitute in SUBSTITUTES.items():
        if getattr(recipe, section):
            if substitute is None:
                raise ValueError(
                    f"{section} is one of the paper's comparisons. To train it from Python, first run: "
                    "import lmgc_hf.paper.training"
                )
            found[section] = substitute
    return found


def _data_inputs(job: Job, *splits: Sequence[Sentence]) -> list[Any]:
    return [job.recipe.seed, *map(digest_sentences, splits)]


def _on_backbone(settings: BaseSettings, relations: list[list[str]]) -> RSTModel:
    dropouts = {
        "hidden_dropout_prob": settings.dropout,
        "attention_probs_dropout_prob": settings.attention_dropout,
    }
    sizes = {
        name: getattr(settings, name) for name in ("word_size", "head_size", "head_dropout", "whole_runs")
    }
    context = {"window_words": settings.window_words, "lead_words": settings.lead_words}
    segmenter = on_pretrained(CRFSegmenter, settings, sizes | context, **dropouts)
    return RSTModel(RSTConfig(), segmenter, ChartParser(ChartParserConfig(relations=relations, **sizes)))


def _take_encoder(neural: Path, folder: Path) -> None:
    """The neural parser reads through the neural segmenter's encoder. Beside another, it needs its own."""
    segmenter, shared = (load_part(neural / part, dtype="float32") for part in ("segmenter", "parser"))
    config = copy.deepcopy(shared.config)
    for name in ("encoder", "pretrained", "window_words", "lead_words", "format_version"):
        setattr(config, name, getattr(segmenter.config, name))
    parser = type(shared)(config)
    parser.load_state_dict(shared.state_dict() | segmenter.encoder.state_dict(prefix="encoder."))
    parser.tokenizer = segmenter.tokenizer
    parser.save_pretrained(folder / "parser")
