"""Training the segmenter and the parser. The neural ones train together, on one encoder."""

import copy
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from transformers import set_seed

from lmgc_hf.data.conditions import lowercased, tokenized
from lmgc_hf.document.sentence import Sentence
from lmgc_hf.models.configuration import ChartParserConfig, RSTConfig
from lmgc_hf.models.parser import ChartParser
from lmgc_hf.models.roles import load_part
from lmgc_hf.models.rst import RSTModel
from lmgc_hf.models.segmenter import CRFSegmenter
from lmgc_hf.training.examples import choice_scores
from lmgc_hf.training.job import Job, digest_sentences, digest_weights
from lmgc_hf.training.pretrained import check_backbone, on_pretrained
from lmgc_hf.training.sentences import relation_inventory
from lmgc_hf.training.settings import BaseSettings, FineTuningSettings, Recipe
from lmgc_hf.training.stages.distillation import Imitation, distil
from lmgc_hf.training.stages.relabelling import relabelled_base_models
from lmgc_hf.training.token_budget import Examples, TokenBudgetTrainer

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
    """The folders of a trained segmenter and parser."""

    segmenter: Path
    parser: Path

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
    epoch = data.weighted(data.train_for(recipe.base))
    if source and recipe.fine_tuning:
        settings = replace(
            recipe.fine_tuning, model="", calibration_folds=FineTuningSettings.calibration_folds
        )
        inputs = [settings, digest_weights(source.model), *_data_inputs(job, epoch, data.validation)]
        folder = job.stage("base", inputs, partial(fine_tune_base_models, job, data.train))
        return BaseModels(folder / "segmenter", folder / "parser")
    epoch, imitation = distil(job, epoch)
    return new_base_models(job, "base", epoch, data.validation, imitation)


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

        def work(folder: Path) -> None:
            set_seed(recipe.seed)
            model = _on_backbone(settings, relation_inventory(train))
            if imitation:
                imitation.copy_heads(model)
            _train(job, model, settings, train, validation, folder, imitation)

        imitated = [imitation.stage, imitation.weight] if imitation else []
        neural = job.stage(name, [settings, *data, *imitated], work)
        folders = {"segmenter": neural, "parser": neural}
    for section, substitute in _substitutes(recipe).items():
        own = getattr(recipe, section)
        fit = partial(substitute.train, job, own, train, validation)
        folders[substitute.role] = job.stage(section, [own, *data], fit)
    if recipe.bilstm_segmenter and not recipe.svm_parser:
        folders["parser"] = job.solo_stage("parser", [neural.name], partial(_take_encoder, neural))
    return BaseModels(folders["segmenter"] / "segmenter", folders["parser"] / "parser")


def fine_tune_base_models(job: Job, train: list[Sentence], folder: Path) -> None:
    """Leave in ``folder`` the source's segmenter and parser, trained further on these sentences."""
    tuning, validation = job.recipe.fine_tuning, job.data.validation
    assert tuning and job.source
    model = copy.deepcopy(relabelled_base_models(job.source.model, train))
    settings = BaseSettings("", epochs=tuning.epochs, masked_share=tuning.masked_share, **tuning.shared)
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
    """Train, or go on training, and leave ``segmenter`` and ``parser`` in ``folder``."""
    environment = job.environment
    owners = [part for part in (model.segmenter, model.parser) if part.encoder is not None]
    for part in owners:
        backbone = part.encoder.backbone
        if environment.state.device.type == "cpu":
            backbone.set_attn_implementation("eager")  # The fused kernel's backward pass is slow in bf16.
        if settings.freeze_embeddings:
            backbone.get_input_embeddings().requires_grad_(False)
        if settings.masked_share:
            mask_while_training(backbone.get_input_embeddings(), part.tokenizer, settings.masked_share)
    with environment.adapted([part.encoder.backbone for part in owners], settings.lora_rank):
        arguments = environment.arguments(settings, folder, job.recipe.seed, validate=bool(validation))
        trainer = BaseModelTrainer(model, arguments, train_dataset=train, eval_dataset=validation or None)
        trainer.tokenized_share, trainer.lowercase_share = settings.tokenized_share, settings.lowercase_share
        trainer.imitation = imitation
        trainer.train_or_resume(fewest_steps)
    if settings.lora_rank and not job.source:
        model.parser.half()  # Without an encoder it is all head, so it is stored like the segmenter's head.
    job.save(model.segmenter, folder / "segmenter")
    job.save(model.parser, folder / "parser")


class SentenceExamples:
    """Sentences, a share of which are shown tokenised or in lower case, among neighbours written alike."""

    def __init__(
        self,
        model: RSTModel,
        sentences: Sequence[Sentence],
        tokenized_share: float,
        lowercase_share: float,
    ) -> None:
        self.sentences = sentences
        self.shares = {tokenized: tokenized_share, lowercased: lowercase_share}
        self.lengths = [sum(map(len, words)) + 2 for words in model.segmenter.word_tokenizer(sentences)]
        self._restyled: dict[tuple[Any, ...], list[Sentence]] = {}

    def collate(self, indices: Sequence[int], rng: random.Random) -> dict[str, Any]:
        golds = [self.sentences[index] for index in indices]
        return {"sentences": [self._shown(gold, rng) for gold in golds], "texts": [g.text for g in golds]}

    def _shown(self, gold: Sentence, rng: random.Random) -> Sentence:
        styles = [style for style, share in self.shares.items() if rng.random() < share]
        if not styles:
            return gold
        document = gold.document
        if (key := (id(document), *styles)) not in self._restyled:
            for style in styles:
                document = style(document)
            self._restyled[key] = document.sentence_views()
        return self._restyled[key][gold.index]


class BaseModelTrainer(TokenBudgetTrainer):
    """Trains the neural segmenter and parser of an ``RSTModel``. The datasets are ``Sentence``s."""

    tokenized_share = lowercase_share = 0.0
    imitation: Imitation | None = None

    def training_examples(self) -> Examples:
        return SentenceExamples(self.model, self.train_dataset, self.tokenized_share, self.lowercase_share)

    def batch_loss(self, model: nn.Module, inputs: dict[str, Any]) -> tuple[Tensor, Any]:
        outputs = model(inputs["sentences"])
        loss = outputs["loss"]
        if self.imitation:
            loss = loss + self.imitation.loss(inputs["texts"], outputs["states"])
        # A constant, so that an error weighs the same in a batch of short sentences as in one of long ones.
        loss = loss * 16 / self.setting("batch_tokens")
        return loss, outputs

    def validation_scores(self, golds: Sequence[Sentence]) -> dict[str, float]:
        states = self.model.segmenter.encode(golds)
        segmented = [best.sentence for [best] in self.model.segmenter.propose(golds, 1, states=states)]
        trees = [index for index, gold in enumerate(golds) if gold.tree]
        gold_trees = [golds[index] for index in trees]
        shared = [states[index] for index in trees] if self.model.parser.shares_encoder else None
        parsed = [best.sentence for [best] in self.model.parser.propose(gold_trees, 1, states=shared)]
        return choice_scores(golds, segmented, "segmentation") | choice_scores(gold_trees, parsed, "tree")


def mask_while_training(embeddings: nn.Module, tokenizer: Any, share: float) -> None:
    """Show ``embeddings`` the mask in place of a random share of the subwords, so that no one cue decides."""
    mask_id = tokenizer.unk_token_id if tokenizer.mask_token_id is None else tokenizer.mask_token_id
    special_ids = tokenizer.all_special_ids

    def hide(module: nn.Module, inputs: tuple[Tensor]) -> Tensor:
        [ids] = inputs
        if not module.training:
            return ids
        drawn = torch.rand(ids.shape, device=ids.device) < share
        return ids.masked_fill(drawn & ~torch.isin(ids, ids.new_tensor(special_ids)), mask_id)

    embeddings.register_forward_pre_hook(hide)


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
    segmenter = on_pretrained(CRFSegmenter, settings, sizes, **dropouts)
    return RSTModel(RSTConfig(), segmenter, ChartParser(ChartParserConfig(relations=relations, **sizes)))


def _take_encoder(neural: Path, folder: Path) -> None:
    """The neural parser reads through the neural segmenter's encoder. Beside another, it needs its own."""
    segmenter, shared = (load_part(neural / part, dtype="float32") for part in ("segmenter", "parser"))
    config = copy.deepcopy(shared.config)
    config.encoder, config.pretrained = segmenter.config.encoder, segmenter.config.pretrained
    parser = type(shared)(config)
    parser.load_state_dict(shared.state_dict() | segmenter.encoder.state_dict(prefix="encoder."))
    parser.tokenizer = segmenter.tokenizer
    parser.save_pretrained(folder / "parser")
