"""``RSTModel``: the one route from a document to its trees, which is the chain of the paper's Figure 2."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any, Self

import torch
from torch import Tensor

from lmgc_hf.checkpoints.backbones import HUB_ARGUMENTS, checkpoint_folder, stored_config
from lmgc_hf.document import Document
from lmgc_hf.document.constraints import NOTHING, Constraints
from lmgc_hf.document.keeping import constraints_of
from lmgc_hf.document.labels import Inventory, coarse_inventory, coarse_labels
from lmgc_hf.document.sentence import Candidate, Sentence
from lmgc_hf.errors import CheckpointError
from lmgc_hf.files import StrPath
from lmgc_hf.limits import MAX_SENTENCE_EDUS
from lmgc_hf.models.analysis import Analysis
from lmgc_hf.models.cache import Cache, recall
from lmgc_hf.models.configuration import RSTConfig
from lmgc_hf.models.framing import Frame
from lmgc_hf.models.options import DEFAULT_OPTIONS, Options
from lmgc_hf.models.parser import ChartParser
from lmgc_hf.models.part import Checkpoint, Part
from lmgc_hf.models.rerankers.links import LinkJudge, LinkMixing
from lmgc_hf.models.roles import ADDED_ROLES, ROLES, Parser, Segmenter, load_parts, register, subfolders
from lmgc_hf.reranking import Mixing, Reranker, rerank
from lmgc_hf.runtime.devices import chosen_device
from lmgc_hf.runtime.encoders import Runtime
from lmgc_hf.text.doubts import settled_sentences
from lmgc_hf.text.languages import ENGLISH
from lmgc_hf.text.words import Span

# Sentences go through the chain in groups of about this many words, which bounds the memory.
_WORDS_PER_GROUP = 20_000


class RSTModel(Checkpoint):
    """A whole parser: a segmenter, a parser, their rerankers, and perhaps a linker and a signal head.

    Each role of ``models.roles`` is an attribute, which can be assigned.

    >>> model = lmgc_hf.RSTModel.from_pretrained("out")
    >>> list(model.parts())
    ['segmenter', 'segmentation_reranker', 'parser', 'tree_reranker', 'linker']
    >>> model.tree_rerankers = []
    """

    config_class = RSTConfig
    _supports_sdpa = True

    def __init__(
        self,
        config: RSTConfig,
        segmenter: Segmenter,
        parser: Parser,
        segmentation_rerankers: Sequence[Reranker] = (),
        tree_rerankers: Sequence[Reranker] = (),
        **others: Any,
    ) -> None:
        # post_init() is left out on purpose: it would initialise parts that are already trained.
        super().__init__(config)
        given = others | {"segmenter": segmenter, "segmentation_rerankers": segmentation_rerankers}
        given |= {"parser": parser, "tree_rerankers": tree_rerankers}
        for name in given.keys() - ROLES.keys():
            raise TypeError(f"there is no role {name!r}; there are {', '.join(ROLES)}")
        for name, role in ROLES.items():
            setattr(self, name, given.get(name, () if role.many else None))

    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(name, ROLES[name].holder(value) if name in ROLES else value)

    def parts(self) -> dict[str, Any]:
        """Each part by its subfolder, in the order in which they run."""
        folders = self.folders_by_role()
        return {
            path: part.owner
            for name in folders
            for path, part in zip(folders[name], self._members(name), strict=True)
        }

    def folders_by_role(self) -> dict[str, list[str]]:
        """The subfolders of each role's parts."""
        return subfolders({name: [part.owner for part in self._members(name)] for name in ROLES})

    def _members(self, name: str) -> list[Part]:
        held = getattr(self, name)
        return [] if held is None else list(held) if ROLES[name].many else [held]

    @classmethod
    def from_pretrained(cls, name: StrPath, **kwargs: Any) -> Self:
        """Load a folder or a Hub repo, in fp32 unless ``dtype`` says otherwise."""
        hub_arguments = {key: kwargs.pop(key) for key in HUB_ARGUMENTS if key in kwargs}
        folder = checkpoint_folder(name, kwargs.get("subfolder") or "", **hub_arguments)
        device = kwargs.get("device", kwargs.get("device_map"))
        if isinstance(device, dict):
            raise ValueError("the parts run on one device; pass device= instead of a device map")
        config = kwargs.get("config") or RSTConfig.from_dict(stored_config(folder))
        config.name_or_path = name
        hub_arguments.pop("revision", None)
        asked = (kwargs.get(name) for name in ("dtype", "torch_dtype"))
        dtype = next((each for each in asked if each not in (None, "auto")), torch.float32)
        model = cls(config, **load_parts(folder, config.parts, dtype=dtype, **hub_arguments))
        return (model if device in (None, "auto") else model.to(chosen_device(device))).eval()

    def runtime(self, options: Options = DEFAULT_OPTIONS) -> Runtime:
        """The batches and precision for these options, or else for the checkpoint's own settings."""
        quantize = self.config.quantize if options.quantize is None else options.quantize
        return Runtime.on(self.device, quantize, options.batch_size)

    def forward(self, sentences: Sequence[Sentence]) -> dict[str, Any]:
        """The base models' summed negative log-likelihood as ``loss``, and the word vectors as ``states``."""
        states = self.segmenter.encode(sentences)
        parser_loss = self.parser(sentences, states if self.parser.shares_encoder else None)["loss"]
        return {"loss": self.segmenter(sentences, states)["loss"] + parser_loss, "states": states}

    def predict(
        self, documents: Sequence[Document], options: Options = DEFAULT_OPTIONS, cache: Cache | None = None
    ) -> list[Document]:
        """The documents with sentences, EDUs and trees. Each keeps its sentences, EDUs and checked relations.

        ``cache`` is a dict in which to leave, and to find, what the next parse of the same text can reuse.
        """
        if any(module.training for module in self.modules()):
            self.eval()  # After fine-tuning, dropout would make results random.
        if not (options.rerank and (self.segmentation_rerankers or self.tree_rerankers)):
            # No result shows the other segmentations, and trees keep their rivals for `score` anyway.
            options = replace(options, num_candidates=options.num_candidates or 1)
        self.check(options)

        documents = [self.find_sentences(document, options) for document in documents]
        if options.keep and not isinstance(options.keep, str):
            documents = [self._with_edus(document, options, cache) for document in documents]
        kept = [constraints_of(each, options.keep) if options.parse else NOTHING for each in documents]
        frames = [Frame(*pair, options.scope) for pair in zip(documents, kept, strict=True)]
        reading = replace(
            options, scope="document" if any(each.needs_linker for each in frames) else "sentence"
        )
        self.check(replace(reading, min_score=None))
        analyses = self.decode([view for each in frames for view in each.sentence_views()], reading, cache)
        return self.annotate(documents, analyses, options, kept, cache)

    def _with_edus(self, document: Document, options: Options, cache: Cache | None) -> Document:
        """Relations to keep count EDUs, so a text that has none is segmented first."""
        if document.edus:
            return document
        analyses = self.decode(
            document.sentence_views(), replace(options, scope="sentence", parse=False), cache
        )
        return document.with_analyses([each.sentence for each in analyses])

    def check(self, options: Options) -> None:
        """Refuse options that contradict each other, or that need a part which the model lacks."""
        options.check_together()
        if options.scope == "document" and self.linker is None:
            name = self.config.name_or_path
            raise CheckpointError(
                f"{name or 'this model'} has no linker, the part that joins sentences, so it cannot give "
                "scope='document'. Use scope='sentence', a bundled model, or add a linker with: lmgc train "
                f"--recipe linker --set linker.model={name or 'MODEL'} --data_dir CORPUS --output_dir FOLDER"
            )
        if options.signals and self.signal_head is None:
            raise CheckpointError(self._why_no_signals())
        if options.min_score and not self._scores_links(options.labels):
            raise CheckpointError(
                "this model's links have no scores, so min_score would leave them all out. It was validated "
                "on too few documents, or a part has changed since."
            )

    def _why_no_signals(self) -> str:
        name = self.config.name_or_path
        cause = ", as only English has a large corpus of them" if self.config.languages[1:] else ""
        return (
            f"{name or 'this model'} has no signal head, so it gives no signals{cause}. For English, use the "
            "model default, fast or large. With rs4 files of your own, add a head with: lmgc train "
            f"--recipe signals --set signals.model={name or 'MODEL'} --data_dir CORPUS --output_dir FOLDER"
        )

    def find_sentences(self, document: Document, options: Options = DEFAULT_OPTIONS) -> Document:
        """Step 1. Rules find the blocks and sentences. Where they are in doubt, EDUs show the way."""
        split = document.with_sentences(options.layout, options.language)
        if document.sentences or document.edus:
            return split
        found = settled_sentences(
            split.text,
            split.blocks,
            split.sentences,
            options.language,
            partial(self._starts_within, split, self.runtime(options)),
            knows_only_english=self.config.languages == [ENGLISH],
            knows_sentences=self._knows_sentences,
        )
        return replace(split, sentences=found)

    @property
    def _knows_sentences(self) -> bool:
        return getattr(self.segmenter, "sentence_head", None) is not None

    @torch.no_grad()
    def _starts_within(self, document: Document, runtime: Runtime, spans: list[Span]) -> dict[int, bool]:
        """Where these spans' EDUs start, and whether a sentence may. Being apart, each is read alone."""
        suspects, segmented, new = replace(document, sentences=spans), list[Sentence](), list[Sentence]()
        for group in _groups([replace(each, context=None) for each in suspects.sentence_views()]):
            states = self.segmenter.encode(group, runtime)
            proposed = zip(group, self.segmenter.propose(group, 1, runtime, states), strict=True)
            own = [view if view.edu_starts else best.sentence for view, [best] in proposed]
            segmented += self.segmenter.cut_at_full_stops(own, states) if self._knows_sentences else own
            new += self.segmenter.only_new_sentences(own, states) if self._knows_sentences else own
        starts = {edu.start for edu in suspects.with_analyses(new).edus}
        return {edu.start: edu.start in starts for edu in suspects.with_analyses(segmented).edus}

    @torch.no_grad()
    def decode(
        self, sentences: Sequence[Sentence], options: Options = DEFAULT_OPTIONS, cache: Cache | None = None
    ) -> list[Analysis]:
        """Step 2. Encode once, then run the heads. A sentence keeps any EDUs that it has."""
        analyses: list[Analysis] = []
        for group in _groups(sentences):
            if cache is None:
                analyses += self.run_heads(group, self._encode(group, options), options)
            else:
                analyses += recall(self, group, options, cache)
        return analyses

    @torch.no_grad()
    def run_heads(
        self, sentences: Sequence[Sentence], states: Mapping[int, Tensor], options: Options = DEFAULT_OPTIONS
    ) -> list[Analysis]:
        """Segment, parse, and read for the linker. ``states`` has each sentence's word vectors by index."""
        analyses = [Analysis(replace(sentence, tree=None)) for sentence in sentences]
        self._segment(analyses, states, options)
        if options.parse:
            self._parse(analyses, states, options)
        if options.scope == "document":
            sizes = [[len(piece.words) for piece in each.sentence.pieces()] for each in analyses]
            pieces = [piece for index, own in enumerate(sizes) for piece in states[index].split(own)]
            for analysis, rows in zip(
                analyses, self.linker.read(pieces).split(list(map(len, sizes))), strict=True
            ):
                analysis.vector = rows.squeeze(0)
        for index, words in states.items() if options.signals else ():
            analyses[index].states = words
        return analyses

    def annotate(
        self,
        documents: Sequence[Document],
        analyses: Sequence[Analysis],
        options: Options = DEFAULT_OPTIONS,
        kept: Sequence[Constraints] = (),
        cache: Cache | None = None,
    ) -> list[Document]:
        """Step 3. Each document takes the analyses of its sentences, and the links between those."""
        remaining, inventory = iter(self.conclude(analyses, options)), self._inventory(options.labels)
        annotated, sentences = [], []
        for document, constraints in zip(documents, kept or [NOTHING] * len(documents), strict=True):
            frame = Frame(document, constraints, options.scope)
            own = frame.keeping(list(islice(remaining, len(document.sentences))))
            is_scored = frame.needs_linker and self._scores_links(options.labels)
            links, central_score = frame.links(
                self.linker, own, options, is_scored, self.link_judge(options, cache)
            )
            rivals = [each.trees[: options.top_k] for each in own] if options.top_k > 1 else []
            parsed = document.with_analyses([each.sentence for each in own], links, rivals)
            if len(parsed.roots) == 1:
                parsed.roots[0].central_score = central_score
            if constraints:
                parsed.secondary_edges = document.secondary_edges
            parsed.inventory = (document.inventory if constraints else ()) or inventory
            annotated.append(parsed)
            sentences.append([each.sentence for each in own])
        if options.signals:
            return self.signal_head.annotate(annotated, sentences, [each.states for each in analyses])
        return annotated

    def link_judge(self, options: Options = DEFAULT_OPTIONS, cache: Cache | None = None) -> LinkJudge | None:
        """The rerankers of links, if there are any and the options ask for them."""
        if not (options.rerank and self.link_rerankers):
            return None
        mixing, known = LinkMixing(**self.config.link_mixing), {} if cache is None else cache
        return LinkJudge(list(self.link_rerankers), mixing, self.runtime(options), known)

    def conclude(self, analyses: Sequence[Analysis], options: Options = DEFAULT_OPTIONS) -> list[Analysis]:
        """With the labels that were asked for, and with scores on the trees that will be shown."""
        if options.labels == "coarse":
            classes = coarse_labels(self.parser.labels)
            analyses = [each.relabelled(classes) for each in analyses]
        # Calibration holds only for the parts that it was fitted to.
        weights = self.config.calibration.get(options.labels)
        if not (
            weights
            and _left_by_one_run([part for name, part in self.parts().items() if name not in ADDED_ROLES])
        ):
            return list(analyses)
        mixing, pool = Mixing(**self.config.tree_mixing), self._pool(options)
        return [each.scored(weights, mixing, pool, options.top_k) for each in analyses]

    def _encode(self, sentences: Sequence[Sentence], options: Options) -> dict[int, Tensor]:
        """``[words, size]`` by index, for the sentences that any head will read."""
        parses = options.parse and self.parser.shares_encoder
        reads_all = options.scope == "document" or options.signals
        read = [
            index
            for index, each in enumerate(sentences)
            if reads_all or each.edu_starts is None or (parses and _is_open(each))
        ]
        states = self.segmenter.encode([sentences[index] for index in read], self.runtime(options))
        return dict(zip(read, states, strict=True))

    def _segment(self, analyses: Sequence[Analysis], states: Mapping[int, Tensor], options: Options) -> None:
        pending = {index: each for index, each in enumerate(analyses) if each.sentence.edu_starts is None}
        runtime, k = self.runtime(options), options.num_candidates or self.config.num_candidates
        sentences = [each.sentence for each in pending.values()]
        proposed = self.segmenter.propose(sentences, k, runtime, [states[index] for index in pending])
        rerankers = list(self.segmentation_rerankers) if options.rerank else []
        ranked = rerank(rerankers, proposed, Mixing(**self.config.segmentation_mixing), runtime)
        for analysis, candidates in zip(pending.values(), ranked, strict=True):
            analysis.sentence, analysis.segmentations = candidates[0].sentence, candidates

    def _parse(self, analyses: Sequence[Analysis], states: Mapping[int, Tensor], options: Options) -> None:
        pending = {index: each for index, each in enumerate(analyses) if _is_open(each.sentence)}
        runtime, k = self.runtime(options), options.num_candidates or self.config.num_candidates
        sentences = [each.sentence for each in pending.values()]
        if any(each.kept for each in sentences) and not isinstance(self.parser, ChartParser):
            raise CheckpointError(
                "this model's parser cannot keep part of a sentence's tree; use a bundled model"
            )
        shared = [states[index] for index in pending] if self.parser.shares_encoder else None
        proposed = self.parser.propose(sentences, max(self._pool(options), options.top_k), runtime, shared)
        rerankers = list(self.tree_rerankers) if options.rerank else []
        ranked = rerank(
            rerankers, [trees[:k] for trees in proposed], Mixing(**self.config.tree_mixing), runtime
        )
        for analysis, best, rest in zip(pending.values(), ranked, proposed, strict=True):
            analysis.trees = best + rest[k:]
        for analysis in analyses:
            analysis.trees = analysis.trees or [
                Candidate(replace(analysis.sentence, tree=analysis.sentence.kept.relations), 0.0)
            ]
            analysis.sentence = analysis.trees[0].sentence

    def _pool(self, options: Options) -> int:
        """Scores need rival trees even where the caller wants few of them reranked."""
        return max(options.num_candidates or 0, self.config.num_candidates)

    def _scores_links(self, labels: str) -> bool:
        is_fitted = labels in self.linker.config.calibration
        return is_fitted and _left_by_one_run([self.segmenter, self.parser]) and self.linker.is_as_trained()

    def _inventory(self, labels: str) -> Inventory:
        pairs = [*self.parser.relations, *(self.linker.relations if self.linker else ())]
        kinds = {(label, "multinuc" if nuclearity == "NN" else "rst") for nuclearity, label in pairs}
        return coarse_inventory(tuple(sorted(kinds))) if labels == "coarse" else tuple(sorted(kinds))


register(RSTModel)


def _left_by_one_run(parts: Sequence[Part]) -> bool:
    runs = {part.origin and part.origin.record.get("run") for part in parts}
    return len(runs) == 1 and all(part.is_as_trained() for part in parts)


def _groups(sentences: Sequence[Sentence]) -> Iterator[Sequence[Sentence]]:
    start = words = 0
    for end, sentence in enumerate(sentences, 1):
        words += len(sentence.words)
        if words >= _WORDS_PER_GROUP or end == len(sentences):
            yield sentences[start:end]
            start, words = end, 0


def _is_open(sentence: Sentence) -> bool:
    """Whether a parser has anything to decide in it."""
    count = len(sentence.edu_edges) - 1
    if sentence.kept.settles(count - 1):
        return False
    if count > MAX_SENTENCE_EDUS:
        raise ValueError(
            f"the sentence that begins {sentence.text[:40]!r} has {count:,} EDUs, and the limit is "
            f"{MAX_SENTENCE_EDUS:,}. Split it, with a blank line for example."
        )
    return True
