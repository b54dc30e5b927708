"""The ``Trainer`` of the neural base models, on lone sentences or on windows of documents."""

import random
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, nn

from lmgc_hf.data.conditions import lowercased, tokenized
from lmgc_hf.document.sentence import Sentence
from lmgc_hf.models.rst import RSTModel
from lmgc_hf.models.segmenter import CRFSegmenter
from lmgc_hf.training.examples import choice_scores
from lmgc_hf.training.imitation import Imitation
from lmgc_hf.training.sentences import without_guesses
from lmgc_hf.training.settings import BaseSettings
from lmgc_hf.training.token_budget import Examples, TokenBudgetTrainer
from lmgc_hf.training.windows import JointLoss, WindowExamples

_STATE_SPREAD = 0.7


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
        return {"sentences": [without_guesses(self._shown(self.sentences[index], rng)) for index in indices]}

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
    """Trains an ``RSTModel``'s segmenter and parser, or a ``JointLoss``. The datasets are ``Sentence``s."""

    settings = BaseSettings("")
    imitation: Imitation | None = None

    def training_examples(self) -> Examples:
        if isinstance(self.model, JointLoss):
            return WindowExamples(self.model.model, self.train_dataset, self.settings, self._epoch)
        shares = self.settings.tokenized_share, self.settings.lowercase_share
        return SentenceExamples(self.model, self.train_dataset, *shares)

    def _epoch(self) -> int:
        return self.batches.epoch if self.batches else 0

    def batch_loss(self, model: nn.Module, inputs: dict[str, Any]) -> tuple[Tensor, Any]:
        outputs = inputs | model(**inputs)
        loss = outputs["loss"]
        if self.imitation:
            loss = loss + self.imitation.loss(outputs["sentences"], outputs["states"])
        # A constant, so that an error weighs the same in a batch of short sentences as in one of long ones.
        loss = loss * 16 / self.setting("batch_tokens")
        return loss, outputs

    def validation_scores(self, golds: Sequence[Sentence]) -> dict[str, float]:
        model = self.model.model if isinstance(self.model, JointLoss) else self.model
        states = model.segmenter.encode(golds)
        segmented = [best.sentence for [best] in model.segmenter.propose(golds, 1, states=states)]
        trees = [index for index, gold in enumerate(golds) if gold.tree]
        gold_trees = [golds[index] for index in trees]
        shared = [states[index] for index in trees] if model.parser.shares_encoder else None
        parsed = [best.sentence for [best] in model.parser.propose(gold_trees, 1, states=shared)]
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


@contextmanager
def standardized(segmenter: CRFSegmenter, sample: Sequence[Sentence], is_new: bool) -> Iterator[None]:
    """Within this block the projection reads states that all have a mean of 0 and one spread.

    A few of a transformer's channels are far larger than the rest, and would drown them under dropout.
    Afterwards the projection has the scaling in its weights.
    """
    encoder, seen = segmenter.encoder, []
    assert encoder
    with encoder.dropout.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0])), torch.no_grad():
        segmenter.eval().encode(sample)
    spread, mean = torch.std_mean(torch.cat(seen).float(), 0)
    spread, projection = (spread + 1e-3) / _STATE_SPREAD, encoder.projection
    if not is_new:
        projection.bias.data += projection.weight.data @ mean
        projection.weight.data *= spread

    def scale(_: nn.Module, inputs: tuple[Tensor]) -> Tensor:
        return (inputs[0] - mean.to(inputs[0].device)) / spread.to(inputs[0].device)

    with encoder.dropout.register_forward_pre_hook(scale):
        yield
    projection.weight.data /= spread.to(projection.weight.device)
    projection.bias.data -= projection.weight.data @ mean.to(projection.weight.device)
