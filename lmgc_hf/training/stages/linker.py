"""Training the linker over a finished segmenter, whose word vectors are computed once for all epochs."""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor, nn
from tqdm.auto import tqdm
from transformers import set_seed

from lmgc_hf.document import Document
from lmgc_hf.document.sentence import Sentence
from lmgc_hf.document.trees import Relation, Tree, subtrees
from lmgc_hf.models.configuration import LinkerConfig
from lmgc_hf.models.linker.features import SHORT_TEXT, TOPIC_POOLS, Features, Place, places_of, pool_words
from lmgc_hf.models.linker.network import LinkNetwork
from lmgc_hf.models.linker.part import TopDownLinker
from lmgc_hf.models.roles import Segmenter
from lmgc_hf.runtime.encoders import Runtime
from lmgc_hf.text.blocks import find_blocks
from lmgc_hf.training.objectives.links import LinkLoss, Targets, sentence_links
from lmgc_hf.training.settings import LinkerSettings

_WARMUP_STEPS = 100
_AVERAGE_DECAY = 0.995
_LINKS_PER_STEP = 50  # Those of a usual document. A fixed divisor makes every link count the same.
_MAX_GRAD_NORM = 3.0
_PROSE_SHARE = 0.15  # How often every block is a paragraph, as with layout="prose".
_FEWEST_STEPS = 300  # An epoch of a few documents is too short to count by.


@dataclass(frozen=True)
class View:
    """A run of sentences written in one way, with the segmenter's word vectors."""

    sentences: Sequence[Sentence]
    places: Sequence[Place]
    states: Sequence[Tensor]

    def cut(self, start: int, end: int) -> "View":
        """These sentences alone."""
        return View(self.sentences[start:end], self.places[start:end], self.states[start:end])


@dataclass(frozen=True)
class Example:
    """A run's links, and the run as plain text and with the markers of its headings, lists and speakers."""

    links: Tree
    plain: View
    marked: View

    def under(self, link: Relation) -> "Example":
        """The subtree of one link, as a text of its own."""
        views = (view.cut(link.start, link.end) for view in (self.plain, self.marked))
        return Example(subtrees(self.links, [link.start, link.end])[0] or (), *views)


def read_examples(
    segmenter: Segmenter, runtime: Runtime, plain: Sequence[Document], marked: Sequence[Document]
) -> list[Example]:
    """``plain`` and ``marked`` are the same documents. A sentence that is in both is encoded once."""
    examples = []
    for pair in tqdm(list(zip(plain, marked, strict=True)), "word vectors", unit="document"):
        laid_out = [replace(document, blocks=find_blocks(document.text)) for document in pair]
        written = [(document.sentence_views(), places_of(document)) for document in laid_out]
        distinct = list(dict.fromkeys(sentence for sentences, _ in written for sentence in sentences))
        with torch.no_grad():
            encoded = segmenter.encode(distinct, runtime)
        states = {sentence: words.cpu().half() for sentence, words in zip(distinct, encoded, strict=True)}
        for run, links in sentence_links(pair[0], LinkerConfig().max_sentences):
            own = slice(run.start, run.stop)
            views = [View(s[own], places[own], [states[each] for each in s[own]]) for s, places in written]
            examples.append(Example(links, *views))
    return examples


def train_linker(settings: LinkerSettings, examples: Sequence[Example], seed: int) -> TopDownLinker:
    """A trained linker, not yet calibrated. It is small, so it trains on the CPU, a document a step."""
    set_seed(seed)
    pooled = torch.cat([_pooled(example.plain)[0] for example in examples])
    relations = {(link.nuclearity, link.label) for example in examples for link in example.links}
    sizes = {
        name: getattr(settings, name) for name in ("networks", "hidden_size", "dropout", "input_dropout")
    }
    config = LinkerConfig(
        relations=[list(pair) for pair in sorted(relations)], word_size=pooled.shape[2], **sizes
    )
    linker = TopDownLinker(config)
    linker.pool_mean, linker.pool_spread = pooled.mean(0), pooled.std(0) + 1e-3
    epochs = max(settings.epochs, min(_FEWEST_STEPS // len(examples), 5 * settings.epochs))
    return fit_linker(linker, replace(settings, epochs=epochs), examples, seed)


def fit_linker(
    linker: TopDownLinker, settings: LinkerSettings, examples: Sequence[Example], seed: int
) -> TopDownLinker:
    """Train a linker that has the examples' relations, from the weights that it has."""
    rng = random.Random(seed)
    short = [(each, link) for each in examples for link in each.links if link.end - link.start <= SHORT_TEXT]

    def step_loss(objective: LinkLoss, index: int) -> Tensor:
        excerpts = [example.under(link) for example, link in rng.choices(short, k=settings.excerpts)]
        return torch.stack([loss_of(objective, example) for example in (examples[index], *excerpts)]).sum()

    def loss_of(objective: LinkLoss, example: Example) -> Tensor:
        view = example.marked if rng.random() < settings.marked_share else example.plain
        places = view.places
        if rng.random() < settings.unbroken_share:
            places = [Place()] * len(places)
        elif rng.random() < _PROSE_SHARE:
            places = [Place(place.opens) for place in places]
        pooled, words, lengths = _pooled(view)
        features = Features(view.sentences, places, pooled[:, :TOPIC_POOLS])
        return objective(
            (linker.standardize(pooled), words, lengths),
            features,
            Targets.of(example.links, linker.relations),
        )

    for number, network in enumerate(linker.networks, 1):
        order = [
            index for _ in range(settings.epochs) for index in rng.sample(range(len(examples)), len(examples))
        ]
        _fit(network, tqdm(order, f"linker {number} of {len(linker.networks)}"), step_loss, settings)
    return linker.eval()


def _pooled(view: View) -> tuple[Tensor, Tensor, list[int]]:
    words, lengths = torch.cat(list(view.states)).float(), list(map(len, view.states))
    return pool_words(words, lengths), words, lengths


def _fit(
    network: LinkNetwork,
    order: Sequence[int],
    loss_of: Callable[[LinkLoss, int], Tensor],
    settings: LinkerSettings,
) -> None:
    """The network ends with a moving average of its weights."""
    objective = LinkLoss(network)
    weights = [weight for weight in objective.parameters() if weight.requires_grad]
    optimizer = torch.optim.AdamW(weights, betas=(0.9, 0.98), weight_decay=settings.weight_decay, fused=True)
    for step, index in enumerate(order, 1):
        schedule = min(step / min(_WARMUP_STEPS, len(order) / 10), 1 - 0.9 * step / len(order))
        optimizer.param_groups[0]["lr"] = settings.learning_rate * schedule
        (loss_of(objective, index) / _LINKS_PER_STEP).backward()
        nn.utils.clip_grad_norm_(weights, _MAX_GRAD_NORM, foreach=True)
        optimizer.step()
        optimizer.zero_grad()
        for average, weight in zip(objective.average.parameters(), network.parameters(), strict=True):
            average.lerp_(weight.detach(), max(1 - _AVERAGE_DECAY, 4 / (step + 3)))
    network.load_state_dict(objective.average.state_dict())
