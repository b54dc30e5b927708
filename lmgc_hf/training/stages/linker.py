"""Training the linker on whole documents, over a finished segmenter, whose vectors are computed once."""

import hashlib
import random
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import torch
from torch import Tensor, nn
from tqdm.auto import tqdm
from transformers import set_seed

from lmgc_hf.data.conditions import marked
from lmgc_hf.models.linker.features import SHORT_TEXT, Place, pool_words
from lmgc_hf.models.linker.network import LinkNetwork
from lmgc_hf.models.linker.part import TopDownLinker
from lmgc_hf.training.job import Job, digest_trees, fingerprint
from lmgc_hf.training.link_examples import Example, View, link_examples
from lmgc_hf.training.link_objective import LinkBatch, LinkedRun, LinkLoss, Targets, untrained_linker
from lmgc_hf.training.settings import LinkerSettings
from lmgc_hf.training.stages.base_models import BaseModels
from lmgc_hf.training.stages.relabelling import relabelled_linker

_WARMUP_STEPS = 100
_AVERAGE_DECAY = 0.995
_LINKS_PER_STEP = 50  # Those of a usual document. A fixed divisor makes every link count the same.
_MAX_GRAD_NORM = 3.0
_PROSE_SHARE = 0.15  # How often every block is a paragraph, as with layout="prose".
_FEWEST_STEPS = 300  # An epoch of a few documents is too short to count by.


def train_linker(job: Job, base: BaseModels) -> Path | None:
    """The folder of a linker over these base models, if the model gets one. It is stored in fp16."""
    documents = job.data.link_train
    if not (job.recipe.linker and documents):
        return None
    settings = replace(job.recipe.linker, model=None)
    if job.source_linker is None:
        files = sorted(base.segmenter.glob("*.safetensors"))
        weights = fingerprint([hashlib.sha256(path.read_bytes()).hexdigest() for path in files])
        data = fingerprint([replace(marked(each), own_keys={}).to_dict() for each in documents])
        inputs = [settings, job.recipe.seed, job.quantize, weights, data]
    else:
        inputs = [settings, base.name, digest_trees(job.data.corpus)]

    def work(folder: Path) -> None:
        examples = link_examples(base.load(job), documents)
        fitted_linker(job, base, examples).half().save_pretrained(folder / "linker")

    return job.solo_stage("linker", inputs, work) / "linker"


def fitted_linker(job: Job, base: BaseModels, examples: Sequence[Example]) -> TopDownLinker:
    """The one that trained with the encoder, or the source's, trained further; or else a new one."""
    settings, tuning, seed = job.recipe.linker, job.recipe.fine_tuning, job.recipe.seed
    assert settings
    start = TopDownLinker.from_pretrained(base.linker, dtype="float32") if base.linker else job.source_linker
    if start is None:
        return new_linker(settings, examples, seed)
    linker = relabelled_linker(start, examples, job.keeps_relations)
    set_seed(seed)
    return _train(
        linker, replace(settings, epochs=tuning.linker_epochs) if tuning else settings, examples, seed
    )


def new_linker(settings: LinkerSettings, examples: Sequence[Example], seed: int) -> TopDownLinker:
    """A linker trained from random weights."""
    set_seed(seed)
    pooled = torch.cat([_pooled(example.plain) for example in examples])
    relations = {(link.nuclearity, link.label) for example in examples for link in example.links}
    linker = untrained_linker(settings, relations, pooled.shape[2])
    assert linker
    linker.pool_mean, linker.pool_spread = pooled.mean(0), pooled.std(0) + 1e-3
    epochs = max(settings.epochs, min(_FEWEST_STEPS // len(examples), 5 * settings.epochs))
    return _train(linker, replace(settings, epochs=epochs), examples, seed)


def _train(
    linker: TopDownLinker, settings: LinkerSettings, examples: Sequence[Example], seed: int
) -> TopDownLinker:
    """The linker has the examples' relations. It is small, so it trains on the CPU, a document a step."""
    rng = random.Random(seed)
    short = [
        (each, link)
        for each in examples
        for link in each.links
        if link.end - link.start <= SHORT_TEXT and link.score is None
    ]

    def step_loss(objective: LinkLoss, index: int) -> Tensor:
        excerpts = [
            example.under(link) for example, link in rng.choices(short, k=settings.excerpts if short else 0)
        ]
        return objective(LinkBatch(linker, [shown(example) for example in (examples[index], *excerpts)]))

    def shown(example: Example) -> LinkedRun:
        view = example.marked if rng.random() < settings.marked_share else example.plain
        places = view.places
        if rng.random() < settings.unbroken_share:
            view, places = example.unbroken or view, [Place()] * len(places)
        elif rng.random() < _PROSE_SHARE:
            places = [Place(place.opens) for place in places]
        return LinkedRun(view.sentences, places, view.states, Targets.of(example.links, linker.relations))

    for number, network in enumerate(linker.networks, 1):
        order = [
            index for _ in range(settings.epochs) for index in rng.sample(range(len(examples)), len(examples))
        ]
        _fit(network, tqdm(order, f"linker {number} of {len(linker.networks)}"), step_loss, settings)
    return linker.eval()


def _pooled(view: View) -> Tensor:
    return pool_words(torch.cat(list(view.states)).float(), list(map(len, view.states)))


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
