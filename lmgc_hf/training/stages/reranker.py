"""Training one reranker, and choosing how much its opinion counts."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import torch
from transformers import set_seed

from lmgc_hf.core.analyses import Candidate
from lmgc_hf.core.mixing import Mixing
from lmgc_hf.models.rerankers.gpt2 import GPT2ForReranking
from lmgc_hf.models.rerankers.mpnet import MPNetForPLLReranking
from lmgc_hf.training.examples import RerankingExample
from lmgc_hf.training.lora import TrainableRows, add_lora, save_trained
from lmgc_hf.training.settings import RerankerSettings
from lmgc_hf.training.stages.environment import Environment
from lmgc_hf.training.stages.lm_head import load_head
from lmgc_hf.training.stages.pretrained import load_language_model
from lmgc_hf.training.trainers.reranker import GenerativeClassifierTrainer, choice_scores
from lmgc_hf.training.trainers.token_budget import last_whole_checkpoint

# Few and coarse, because a validation set cannot tell finer steps apart.
_RERANKER_WEIGHTS = (0.25, 0.5, 0.75, 1.0, 1.5, 2.0, 3.0)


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
) -> None:
    """Train, or go on training, and leave ``reranker`` in ``folder``. ``head`` holds a fitted LM head."""
    set_seed(seed)
    reranker = new_reranker(settings, labels, descriptions)
    embeddings = reranker.get_input_embeddings()
    if head:
        load_head(reranker, head)
    if settings.lora_rank:
        add_lora(reranker.mpnet, settings.lora_rank, environment.dtype)
    if settings.lora_rank or settings.freeze_embeddings:
        label_rows = TrainableRows(embeddings, list(reranker.config.label_tokens.values()))
        reranker.mpnet.embeddings.word_embeddings = label_rows
    trainer = GenerativeClassifierTrainer(
        reranker,
        environment.arguments(settings, folder, seed, validate=bool(validation)),
        mixing=Mixing(base_weight=float(settings.mix), margin=settings.margin),
        predicted_share=settings.predicted_share,
        random_share=settings.random_share,
        filter_negatives=settings.filter_negatives,
        label_emphasis=settings.label_emphasis,
        negative_weight=settings.negative_weight,
        train_dataset=train,
        eval_dataset=validation or None,
    )
    trainer.train(last_whole_checkpoint(folder))
    if settings.freeze_embeddings and not settings.lora_rank:  # Whole weights are saved as one matrix.
        with torch.no_grad():
            embeddings.weight.copy_(label_rows.weight)
        reranker.mpnet.embeddings.word_embeddings = embeddings
    if environment.state.is_main_process:
        save_trained(reranker, folder / "reranker")


def tune_mixing(
    scheme: str,
    margin: float | None,
    examples: Sequence[RerankingExample],
    scored: Sequence[Sequence[Candidate]],
) -> Mixing:
    """The weight of the reranker against the base model that does best on scored validation candidates."""

    def quality(mixing: Mixing) -> float:
        chosen = [mixing.order(group)[0].sentence for group in scored]
        return sum(choice_scores([example.gold for example in examples], chosen, scheme).values())

    mixings = [Mixing(1.0, weight, margin) for weight in _RERANKER_WEIGHTS]
    return mixings[middle_of_best([quality(mixing) for mixing in mixings])]


def middle_of_best(scores: Sequence[float]) -> int:
    """The index that does best with its neighbours, since a lone peak rests on a few sentences."""
    padded = [scores[0], *scores, scores[-1]]
    return max(range(len(scores)), key=lambda i: padded[i] + 2 * padded[i + 1] + padded[i + 2])
