"""Training one reranker, and choosing how much its opinion counts."""

from collections.abc import Mapping, Sequence
from dataclasses import fields, replace
from pathlib import Path

import torch
from transformers import set_seed

from lmgc_hf.document.sentence import Candidate
from lmgc_hf.models.rerankers.mpnet import MPNetForPLLReranking
from lmgc_hf.paper.models.gpt2 import GPT2ForReranking
from lmgc_hf.reranking import Mixing
from lmgc_hf.training.examples import RerankingExample
from lmgc_hf.training.lora import TrainableRows, load_trained, save_trained
from lmgc_hf.training.settings import RerankerSettings, TrainingSettings
from lmgc_hf.training.stages.environment import Environment
from lmgc_hf.training.stages.lm_head import load_head
from lmgc_hf.training.stages.pretrained import load_language_model
from lmgc_hf.training.trainers.reranker import GenerativeClassifierTrainer, choice_scores
from lmgc_hf.training.trainers.snapshots import Snapshots
from lmgc_hf.training.trainers.token_budget import last_whole_checkpoint

# Few and coarse, because a validation set cannot tell finer steps apart.
_RERANKER_WEIGHTS = (0.25, 0.5, 0.75, 1.0, 1.5, 2.0, 3.0)
# A mean over a sequence's tokens differs far less between candidates than a sum over its labels.
_MEAN_SCALE = 10


def new_reranker(
    settings: RerankerSettings, labels: Sequence[str], descriptions: Mapping[str, str]
) -> MPNetForPLLReranking | GPT2ForReranking:
    """A pretrained language model with label tokens."""
    reranker = (
        load_language_model(GPT2ForReranking, settings)
        if settings.scoring == "causal"
        else load_language_model(MPNetForPLLReranking, settings)
    )
    reranker.add_labels(
        settings.scheme,
        labels,
        scoring=settings.scoring,
        label_embedding=settings.label_embedding,
        descriptions=descriptions,
    )
    return reranker


def train_reranker(
    settings: RerankerSettings,
    labels: Sequence[str],
    descriptions: Mapping[str, str],
    train: Sequence[RerankingExample],
    validation: Sequence[RerankingExample],
    folder: Path,
    seed: int,
    environment: Environment,
    head: Path | None = None,
    warm_start: Path | None = None,
) -> None:
    """Train, or go on training, and leave ``reranker`` in ``folder``.

    Args:
        head: Holds a fitted LM head.
        warm_start: A reranker with the same layers and adapters, whose layers this one starts from.
    """
    set_seed(seed)
    reranker = new_reranker(settings, labels, descriptions)
    embeddings = reranker.get_input_embeddings()
    if head:
        load_head(reranker, head)
    if settings.lora_rank:
        environment.add_adapters(reranker.mpnet, settings.lora_rank)
    if settings.lora_rank or settings.freeze_embeddings:
        label_rows = TrainableRows(embeddings, list(reranker.config.label_tokens.values()))
        reranker.mpnet.embeddings.word_embeddings = label_rows
    if warm_start:
        load_trained(reranker, warm_start, "mpnet.encoder.")

    def save(path: Path) -> None:
        if not environment.state.is_main_process:
            return
        if not settings.freeze_embeddings or settings.lora_rank:
            save_trained(reranker, path)
            return
        with torch.no_grad():  # Whole weights are saved as one matrix.
            embeddings.weight.copy_(label_rows.weight)
        reranker.mpnet.embeddings.word_embeddings = embeddings
        save_trained(reranker, path)
        reranker.mpnet.embeddings.word_embeddings = label_rows

    trainer = GenerativeClassifierTrainer(
        reranker,
        environment.arguments(settings, folder, seed, validate=bool(validation)),
        mixing=Mixing(base_weight=float(settings.mix), margin=settings.margin),
        predicted_share=settings.predicted_share,
        random_share=settings.random_share,
        filter_negatives=settings.filter_negatives,
        focus=settings.focus,
        negative_weight=settings.negative_weight,
        train_dataset=train,
        eval_dataset=validation or None,
    )
    if settings.snapshots:
        trainer.args.include_num_input_tokens_seen = "non_padding"
        trainer.add_callback(Snapshots(settings.snapshots, save))
    trainer.train(last_whole_checkpoint(folder))
    save(folder / "reranker")


def warm_start_settings(settings: RerankerSettings) -> RerankerSettings:
    """Those of the label-only reranker that it starts from. What only Eq. 3 reads does not repeat that."""
    shared = {item.name: getattr(settings, item.name) for item in fields(TrainingSettings)}
    return replace(RerankerSettings(**shared, scheme=settings.scheme), max_steps=settings.warm_start_steps)


def tune_mixing(
    scheme: str,
    margin: float | None,
    examples: Sequence[RerankingExample],
    scored: Sequence[Sequence[Candidate]],
    scoring: str = "labels",
) -> Mixing:
    """The weight of the reranker against the base model that does best on scored validation candidates."""

    def quality(mixing: Mixing) -> float:
        chosen = [mixing.order(group)[0].sentence for group in scored]
        return sum(choice_scores([example.gold for example in examples], chosen, scheme).values())

    scale = 1 if scoring == "labels" else _MEAN_SCALE
    mixings = [Mixing(1.0, scale * weight, margin) for weight in _RERANKER_WEIGHTS]
    return mixings[middle_of_best([quality(mixing) for mixing in mixings])]


def middle_of_best(scores: Sequence[float]) -> int:
    """The index that does best with its neighbours, since a lone peak rests on a few sentences."""
    padded = [scores[0], *scores, scores[-1]]
    return max(range(len(scores)), key=lambda i: padded[i] + 2 * padded[i + 1] + padded[i + 2])
