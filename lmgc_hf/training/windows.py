"""Windows of documents as training examples, and the loss of all heads on them at once."""

import random
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn

from lmgc_hf.data.conditions import lowercased, run_on, tokenized, unbroken
from lmgc_hf.document import Document
from lmgc_hf.document.sentence import Sentence
from lmgc_hf.models.encoder import Window
from lmgc_hf.models.linker.features import Place, places_of
from lmgc_hf.models.rst import RSTModel
from lmgc_hf.runtime.batching import BatchLimits
from lmgc_hf.runtime.encoders import Runtime
from lmgc_hf.training.link_examples import sentence_links
from lmgc_hf.training.link_objective import LinkBatch, LinkedRun, LinkLoss, Targets
from lmgc_hf.training.sentences import passages, relation_kinds, without_guesses
from lmgc_hf.training.settings import BaseSettings

_SUBWORDS_PER_WORD = 1.25
_ONE_BATCH = BatchLimits(1 << 30)
# In run-on text every sentence without a stop joins the next, and so does one in this many of the others.
_MISSED_STOPS = 12
_STOPS, _CLOSERS = tuple(".!?…。！？؟"), "\"'”’»)]）」"

Style = Callable[[Document], Document]


@dataclass
class Excerpt:
    """Neighbouring gold sentences, and the windows in which the encoder reads them.

    Attributes:
        first_word: How many words of the document come before them.
        passages: Other subtrees among them, by their first word in the document.
        links: For each run of the sentences that the annotation joins, its links.
        true_starts: For each EDU but a sentence's first, whether a sentence starts there that was missed.
    """

    windows: list[Window]
    sentences: Sequence[Sentence]
    places: Sequence[Place]
    first_word: int
    true_starts: list[bool]
    passages: list[tuple[int, Sentence]] = field(default_factory=list)
    links: list[tuple[slice, Targets]] = field(default_factory=list)


class _Written:
    """A document in one style."""

    def __init__(
        self, original: Document, styles: Sequence[Style], model: RSTModel, with_passages: bool
    ) -> None:
        document = original
        for style in styles:
            document = style(document)
        known = {tuple(pair) for pair in model.parser.relations}
        views = document.sentence_views()
        most = model.parser.config.max_chart_edus
        self.views = [
            each
            if relation_kinds(each) <= known and len(each.tree or ()) < most
            else replace(each, tree=None)
            for each in views
        ]
        self.places, self.groups = places_of(document), document.edu_groups()
        self.true_groups = original.edu_groups()
        extra = (
            [each for each in passages(views, known) if len(each.tree or ()) < most] if with_passages else ()
        )
        self.passages = [(each.context.first_words[each.index], each) for each in extra if each.context]
        # A fine-tuning's linker may have been given fewer documents than the base models.
        inventory = model.linker.relations if model.linker else []
        self.links = [
            (run, Targets.of(links, inventory))
            for run, links in sentence_links(document, len(views))
            if all([link.nuclearity, link.label] in inventory for link in links)
        ]

    def excerpt(self, wanted: range, lead_words: int | None) -> Excerpt | None:
        """Where the original has these sentences. Without ``lead_words``, each is read alone."""
        edus = self.true_groups[wanted.start].start, self.true_groups[wanted[-1]].stop
        start, end = (bisect_left(self.groups, edu, key=lambda group: group.start) for edu in edus)
        if not (views := self.views[start:end]) or not (context := views[0].context):
            return None
        true_starts = {group.start for group in self.true_groups}
        missed = [edu in true_starts for group in self.groups[start:end] for edu in group[1:]]
        first, windows = context.first_words[start], [Window([view], [0]) for view in views]
        excerpt = Excerpt(windows, views, self.places[start:end], first, missed)
        last = first + sum(len(view.words) for view in views)
        excerpt.passages = [(at, each) for at, each in self.passages if first <= at <= last - len(each.words)]
        if lead_words is not None:
            excerpt.windows = [Window.over(context, range(start, end), self.places, lead_words)]
            for run, targets in self.links:
                if (high := min(end, run.stop)) - (low := max(start, run.start)) > 1:
                    own = targets.within(low - run.start, high - run.start)
                    excerpt.links += [(slice(low - start, high - start), own)] if len(own.relations) else []
        return excerpt


class WindowExamples:
    """Each run of neighbouring sentences, cut into windows at other places in every epoch and copy.

    The piece before a run's first cut and the piece after its last are one example.
    """

    def __init__(
        self, model: RSTModel, sentences: Sequence[Sentence], settings: BaseSettings, epoch: Callable[[], int]
    ) -> None:
        self.model, self.settings, self.config = model, settings, model.segmenter.config
        self._pieces: list[tuple[list[Sentence], int, int, int]] = []
        self.lengths: list[int] = []
        copies: Counter[str] = Counter()
        for run in _runs(sentences):
            words, usual = sum(len(each.words) for each in run), self.config.window_words
            count = max(round(words / usual), 1)
            self._pieces += [(run, number, count, copies[run[0].id]) for number in range(count)]
            copies[run[0].id] += 1
            # Equal lengths leave it to chance which windows share a batch.
            self.lengths += [round(_SUBWORDS_PER_WORD * min(words, usual))] * count
        self._written: dict[tuple[Any, ...], _Written] = {}
        self.epoch = epoch

    def collate(self, indices: Sequence[int], rng: random.Random) -> dict[str, Any]:
        return {"excerpts": [each for index in indices for each in self._excerpts(*self._pieces[index], rng)]}

    def _excerpts(
        self, run: list[Sentence], number: int, count: int, copy: int, rng: random.Random
    ) -> list[Excerpt]:
        document, settings = run[0].document, self.settings
        assert run[0].context
        starts = run[0].context.first_words[run[0].index : run[-1].index + 1]
        phase = random.Random(f"{self.epoch()} {run[0].id}" + "+" * copy).random() if count > 1 else 0.0
        step = (starts[-1] + len(run[-1].words) - starts[0]) / count
        cuts = [
            run[0].index + bisect_left(starts, starts[0] + step * (each + phase)) for each in range(count)
        ]
        pieces = [range(*pair) for pair in pairwise([run[0].index, *cuts, run[-1].index + 1])]
        own = filter(None, [pieces[number]] if number else [pieces[0], pieces[-1]])
        shares = {tokenized: settings.tokenized_share, lowercased: settings.lowercase_share}
        styles: list[Style] = [style for style, share in shares.items() if rng.random() < share]
        if rng.random() < settings.unbroken_share:
            styles += [unbroken, _with_run_ons] if rng.random() < 0.5 else [unbroken]
        lead_words = None if rng.random() < settings.lone_share else self.config.lead_words
        if (key := (id(document), *styles)) not in self._written:
            self._written[key] = _Written(document, styles, self.model, settings.passages)
        return [excerpt for piece in own if (excerpt := self._written[key].excerpt(piece, lead_words))]


class JointLoss(nn.Module):
    """The summed negative log-likelihood of EDUs, trees and links, from one pass of the encoder."""

    def __init__(self, model: RSTModel, link_weight: float) -> None:
        super().__init__()
        self.model, self.link_weight = model, link_weight
        networks = model.linker.networks if model.linker else ()
        self.link_losses = nn.ModuleList(LinkLoss(network, averaged=False) for network in networks)

    def forward(self, excerpts: Sequence[Excerpt]) -> Mapping[str, Any]:
        """``loss``, and the excerpts' ``sentences`` with their word vectors as ``states``."""
        segmenter = self.model.segmenter
        if not (sentences := [sentence for excerpt in excerpts for sentence in excerpt.sentences]):
            return {"loss": _no_loss(self), "sentences": [], "states": []}
        windows = [window for excerpt in excerpts for window in excerpt.windows]
        runtime = Runtime(_ONE_BATCH) if segmenter.training_encoder else Runtime.on(segmenter.device)
        states = segmenter.read(windows, runtime)
        logits = segmenter.sentence_logits(sentences, states)
        missed = logits.new_tensor([each for excerpt in excerpts for each in excerpt.true_starts])
        loss = nn.functional.binary_cross_entropy_with_logits(logits, missed, reduction="sum")
        loss = loss + segmenter(sentences, states)["loss"]

        remaining, parsed, parsed_states = iter(states), list(sentences), list(states)
        linked = []
        for excerpt in excerpts:
            own = [next(remaining) for _ in excerpt.sentences]
            for first_word, passage in excerpt.passages:
                parsed.append(passage)
                parsed_states.append(torch.cat(own)[first_word - excerpt.first_word :][: len(passage.words)])
            for run, targets in excerpt.links:
                linked.append(LinkedRun(excerpt.sentences[run], excerpt.places[run], own[run], targets))
        loss = loss + (self._link_loss(linked) if linked else _no_loss(self.link_losses))
        loss = loss + self.model.parser(list(map(without_guesses, parsed)), parsed_states)["loss"]
        return {"loss": loss, "sentences": sentences, "states": states}

    def _link_loss(self, runs: Sequence[LinkedRun]) -> Tensor:
        with torch.autocast(self.model.device.type, enabled=False):
            batch = LinkBatch(self.model.linker, runs)
            return self.link_weight * torch.stack([link_loss(batch) for link_loss in self.link_losses]).mean()


def _no_loss(module: nn.Module) -> Tensor | int:
    """Distributed training needs a gradient for every weight, even from a batch that does not use it."""
    return 0 * sum(weight.flatten()[0] for weight in module.parameters() if weight.requires_grad)


def _runs(sentences: Sequence[Sentence]) -> list[list[Sentence]]:
    runs: list[list[Sentence]] = []
    for sentence in sentences:
        if not runs or (runs[-1][-1].document, runs[-1][-1].index + 1) != (sentence.document, sentence.index):
            runs.append([])
        runs[-1].append(sentence)
    return runs


def _with_run_ons(document: Document) -> Document:
    has_stop = [
        document.text[start:end].rstrip(_CLOSERS).endswith(_STOPS) for start, end in document.sentences
    ]
    missed = {index for index, stop in enumerate(has_stop, 1) if not stop or index % _MISSED_STOPS == 0}
    # Text without any stops must not become one endless sentence.
    return run_on(document, {index for index in missed if not missed >= {index - 1, index - 2} or index % 3})
