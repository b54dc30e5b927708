"""Training the signal head over a finished segmenter, whose word vectors are computed once for all epochs."""

import copy
import hashlib
import logging
import random
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from sklearn.linear_model import LogisticRegression
from torch import Tensor, nn
from tqdm.auto import tqdm
from transformers import set_seed

from lmgc_hf.checkpoints.layout import Json, store_checksums
from lmgc_hf.document import Document
from lmgc_hf.document.labels import coarse_labels
from lmgc_hf.document.signals import MARKER, Signal
from lmgc_hf.evaluation.signals import SignalScores
from lmgc_hf.models.cache import Cache
from lmgc_hf.models.configuration import SignalHeadConfig
from lmgc_hf.models.rst import RSTModel
from lmgc_hf.models.signals.part import GIVEN, PARSED, SignalHead
from lmgc_hf.training.job import Job, fingerprint
from lmgc_hf.training.settings import SignalSettings
from lmgc_hf.training.signal_objective import Example, examples_of, signal_loss
from lmgc_hf.training.stages.base_models import BaseModels

logger = logging.getLogger(__name__)

_FEWEST_STEPS = 300  # An epoch of a few documents is too short to count by.
_RELATIONS_PER_STEP = 130  # Those of a usual document. A fixed divisor makes every relation count the same.
_FEWEST_TO_CALIBRATE = 20  # Right signals, and wrong ones.
_LOWEST_TO_CALIBRATE = 0.12


def train_signal_head(job: Job, base: BaseModels) -> Path | None:
    """The folder of a signal head over these base models, in fp16, if there are signals to learn."""
    documents = job.data.signal_train
    if not (job.recipe.signals and documents):
        return None
    settings = replace(job.recipe.signals, model=None)
    start = job.source.model.signal_head if job.source and job.recipe.fine_tuning else None
    files = sorted(base.segmenter.glob("*.safetensors"))
    weights = [hashlib.sha256(path.read_bytes()).hexdigest() for path in files], start and start.origin.digest

    def work(folder: Path) -> None:
        segmenter = base.load(job).segmenter
        with torch.no_grad():
            views = (each.sentence_views() for each in tqdm(documents, "word vectors", unit="document"))
            states = [torch.cat(segmenter.encode(own, job.runtime)).cpu().half() for own in views]
        head = fitted_signal_head(settings, documents, states, job.recipe.seed, start)
        head.half().save_pretrained(folder / "signal_head")

    inputs = [settings, job.recipe.seed, job.quantize, fingerprint(weights), digest_signals(documents)]
    return job.solo_stage("signals", inputs, work) / "signal_head"


def digest_signals(documents: Sequence[Document]) -> str:
    """A fingerprint of the documents with their trees and signals."""
    return fingerprint([replace(each, own_keys={}).to_dict() for each in documents])


def fitted_signal_head(
    settings: SignalSettings,
    documents: Sequence[Document],
    states: Sequence[Tensor],
    seed: int,
    start: SignalHead | None = None,
) -> SignalHead:
    """A new head, or ``start`` trained further. It is small, so it trains on the CPU, a document a step."""
    set_seed(seed)
    head = SignalHead(_config(settings, documents, states[0].shape[1], start and start.config))
    for name, learned in start.state_dict().items() if start else ():
        head.state_dict()[name][: len(learned)] = learned  # New labels and kinds come last.
    examples = [
        each for pair in zip(documents, states, strict=True) for each in examples_of(*pair, head.config.kinds)
    ]
    rng, epochs = (
        random.Random(seed),
        max(settings.epochs, min(_FEWEST_STEPS // len(examples), 5 * settings.epochs)),
    )
    order = [example for _ in range(epochs) for example in rng.sample(examples, len(examples))]
    optimizer = torch.optim.AdamW(
        head.train().parameters(), betas=(0.9, 0.98), weight_decay=settings.weight_decay, fused=True
    )
    for step, example in enumerate(tqdm(order, "signal head"), 1):
        schedule = min(20 * step / len(order), 1 - 0.98 * step / len(order))
        optimizer.param_groups[0]["lr"] = settings.learning_rate * schedule
        logits = head(example.block, example.states, _noisy_labels(head, example, settings, rng))
        (signal_loss(logits, example, head.marker) / _RELATIONS_PER_STEP).backward()
        nn.utils.clip_grad_norm_(head.parameters(), 3.0, foreach=True)
        optimizer.step()
        optimizer.zero_grad()
    return head.eval()


def _config(
    settings: SignalSettings, documents: Sequence[Document], word_size: int, start: SignalHeadConfig | None
) -> SignalHeadConfig:
    relations = [relation for document in documents for relation in document.relations()]
    signals = [signal for relation in relations for signal in relation.signals or ()]
    labels = coarse_labels(sorted({relation.label.lower() for relation in relations}))
    worded = Counter(signal.subtype for signal in signals if signal.spans)
    bare = Counter(signal.subtype for signal in signals if not signal.spans)
    start = start or SignalHeadConfig(kinds=[], hidden_size=settings.hidden_size)
    kinds = dict.fromkeys(
        [*map(tuple, start.kinds), *sorted({(each.type, each.subtype) for each in signals})]
    )
    return SignalHeadConfig(
        kinds=[list(kind) for kind in kinds],
        labels=list(dict.fromkeys([*start.labels, *labels, *labels.values()])),
        wordless=sorted({*start.wordless, *bare} - {name for name in worded if worded[name] >= bare[name]}),
        word_size=word_size,
        hidden_size=start.hidden_size,
        dropout=settings.dropout,
        calibration=dict(start.calibration),
        left_out=dict(start.left_out),
    )


def _noisy_labels(head: SignalHead, example: Example, settings: SignalSettings, rng: random.Random) -> Tensor:
    """The head will also meet classes for labels, the labels of other corpora, and a parser's mistakes."""
    rows = head.label_rows(example.labels)
    if rng.random() < settings.unlabelled_share:
        return rows * (torch.rand(len(rows), 1) < rng.random() / 2) * torch.tensor([0, 1])
    return rows * torch.tensor([rng.random() >= settings.unlabelled_share / 2, 1])


def calibrate_signals(job: Job, model: RSTModel, folder: Path) -> Json:
    """Fit the scores of a head that the run trained, save its config, and give its validation scores."""
    documents = job.data.signal_validation
    if not documents:
        return {}
    logger.info("calibrating signals on %d documents", len(documents))
    head, config = model.signal_head, model.signal_head.config
    cache: Cache = {}
    head.config = copy.copy(config)
    head.config.update({"calibration": {}, "left_out": {}, "lowest_score": _LOWEST_TO_CALIBRATE})
    pairs = SignalScores(model, documents, cache=cache).pairs
    head.config = config
    for condition, own in ((GIVEN, pairs["gold_trees"]), (PARSED, pairs["raw_text"])):
        fit_scores(config, condition, [outcome for pair in own for outcome in pair.outcomes()])
    config.save_pretrained(folder / "signal_head")
    store_checksums(folder / "signal_head")
    return {"validation": SignalScores(model, documents, cache=cache).summary()}


def fit_scores(config: SignalHeadConfig, condition: str, outcomes: Sequence[tuple[Signal, bool]]) -> None:
    """Markers get a slope of their own, and each subtype an intercept, from uncalibrated signals."""
    right = np.array([is_right for _, is_right in outcomes], bool)
    if min(right.sum(), (~right).sum()) < _FEWEST_TO_CALIBRATE:
        return
    names = list(dict.fromkeys(subtype for _, subtype in config.kinds))
    scores = np.array([signal.score for signal, _ in outcomes]).clip(1e-6, 1 - 1e-6)
    logits = np.log(scores / (1 - scores))
    members = np.array([signal.subtype for signal, _ in outcomes])[:, None] == np.array(names)
    is_marker = np.array([signal.subtype == MARKER for signal, _ in outcomes])
    evidence = np.column_stack([logits, logits * is_marker, members])
    fitted = LogisticRegression(C=0.3, max_iter=1000).fit(evidence, right)
    slope, steeper, *shifts = fitted.coef_[0].tolist()
    config.calibration[condition] = {
        name: [round(slope + steeper * (name == MARKER), 4), round(float(fitted.intercept_[0]) + shift, 4)]
        for name, shift in zip(names, shifts, strict=True)
    }
    listed = members & (fitted.predict_proba(evidence)[:, 1:] >= config.lowest_score)
    wrong = listed[~right].sum(0) > listed[right].sum(0)
    # What fails on gold trees is no safer on the parser's, even if it was never listed there.
    failed = config.left_out.get(GIVEN, ()) if condition == PARSED else ()
    config.left_out[condition] = [
        name for name, bad in zip(names, wrong, strict=True) if bad or name in failed
    ]
