"""The whole chain of the paper's Figure 2: propose segmentations, rerank, propose trees, rerank."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, pairwise, starmap
from typing import Any, Self

import torch
from torch import Tensor

from lmgc_hf.checkpoints.backbones import HUB_ARGUMENTS, checkpoint_folder, stored_config
from lmgc_hf.core.analyses import Analysis, Candidate, Sentence
from lmgc_hf.core.document import DocumentData
from lmgc_hf.core.labels import coarse_labels
from lmgc_hf.core.mixing import Mixing
from lmgc_hf.core.trees import Tree, confident
from lmgc_hf.errors import CheckpointError
from lmgc_hf.files import StrPath
from lmgc_hf.limits import MAX_SENTENCE_EDUS
from lmgc_hf.models.checkpoint import Checkpoint
from lmgc_hf.models.confidence import relation_evidence, with_scores
from lmgc_hf.models.configuration import RSTConfig
from lmgc_hf.models.documents import with_analyses
from lmgc_hf.models.linker.chart import Passage
from lmgc_hf.models.linker.features import places_of
from lmgc_hf.models.options import Options
from lmgc_hf.models.part import Part
from lmgc_hf.models.protocols import Parser, Proposer, Reranker, Segmenter
from lmgc_hf.models.reranking import rerank
from lmgc_hf.models.roles import ROLES, load_parts
from lmgc_hf.runtime.devices import chosen_device
from lmgc_hf.runtime.encoders import DEFAULT_RUNTIME, Runtime
from lmgc_hf.text.readings import sentences_of
from lmgc_hf.text.run_ons import cut_run_ons

# Sentences go through the chain in groups of about this many words, which bounds the memory.
_WORDS_PER_GROUP = 20_000


class RSTModel(Checkpoint):
    """A whole parser: a segmenter, a parser, any number of rerankers for each, and perhaps a linker.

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
            path: part
            for name in folders
            for path, part in zip(folders[name], self._members(name), strict=True)
        }

    def folders_by_role(self) -> dict[str, list[str]]:
        """The subfolders of each role's parts."""
        return {name: role.folders(len(self._members(name))) for name, role in ROLES.items()}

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

    def runtime(self, options: Options | None = None) -> Runtime:
        """The batches and precision for these options, or else for the checkpoint's own settings."""
        options = options or Options()
        quantize = self.config.quantize if options.quantize is None else options.quantize
        return Runtime.on(self.device, quantize, options.batch_size)

    def predict(
        self, documents: Sequence[DocumentData], options: Options | None = None
    ) -> list[DocumentData]:
        """The documents with EDUs and trees. Each must have its sentences, and keeps any EDUs that it has."""
        options = options or Options()
        if any(module.training for module in self.modules()):
            self.eval()  # After fine-tuning, dropout would make results random.
        if not (options.rerank and (self.segmentation_rerankers or self.tree_rerankers)):
            # No result shows the other segmentations, and trees keep their rivals for `score` anyway.
            options = replace(options, num_candidates=options.num_candidates or 1)
        self.check(options)
        documents = [self.cut_run_ons(document, options) for document in documents]
        if options.scope == "document":
            return [
                with_analyses(
                    document,
                    analyses,
                    options.top_k,
                    confident(self.link(passage, options.labels), options.min_score or 0.0),
                )
                for document, (analyses, passage) in zip(
                    documents, self.passages(documents, options), strict=True
                )
            ]
        analyses = self.analyze([each for document in documents for each in sentences_of(document)], options)
        return [with_analyses(document, analyses[own], options.top_k) for document, own in _slices(documents)]

    def link(self, passage: Passage, labels: str) -> Tree:
        """The linker's tree over the sentences, with scores where they hold."""
        return self.linker.link(passage, labels, self._scores_links(labels))

    def _scores_links(self, labels: str) -> bool:
        is_fitted = labels in self.linker.config.calibration
        return is_fitted and _left_by_one_run([self.segmenter, self.parser]) and self.linker.is_as_trained()

    def _score_weights(self, labels: str) -> list[float] | None:
        """Calibration holds only for the parts that it was fitted to."""
        parts = [part for name, part in self.parts().items() if name != "linker"]
        weights = self.config.calibration.get(labels)
        return weights if weights and _left_by_one_run(parts) else None

    def cut_run_ons(self, document: DocumentData, options: Options) -> DocumentData:
        """The document with the sentence boundaries that only its EDUs show, if it may have any."""
        edus_only = replace(options, parse=False, rerank=False, num_candidates=1)
        return cut_run_ons(document, lambda some: [each.sentence for each in self.analyze(some, edus_only)])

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
        if options.min_score and not self._scores_links(options.labels):
            raise CheckpointError(
                "this model's links have no scores, so min_score would leave them all out. It was validated "
                "on too few documents, or a part has changed since."
            )

    def forward(self, sentences: Sequence[Sentence]) -> dict[str, Any]:
        """The base models' summed negative log-likelihood as ``loss``, and the word vectors as ``states``."""
        states = self.segmenter.encode(sentences)
        parser_loss = self.parser(sentences, states if self.parser.shares_encoder else None)["loss"]
        return {
            "loss": self.segmenter(sentences, states)["loss"] + parser_loss,
            "states": states,
        }

    @torch.no_grad()
    def analyze(
        self, sentences: Sequence[Sentence], options: Options | None = None, states: Sequence[Tensor] = ()
    ) -> list[Analysis]:
        """Segment and parse. A sentence that comes with ``edu_starts`` keeps them.

        Args:
            states: ``segmenter.encode(sentences)``, if the caller has it already.
        """
        options = options or Options()
        analyses: list[Analysis] = []
        for group in _groups(sentences):
            analyses += self._analyze_group(list(sentences[group]), options, states[group])
        return analyses

    @torch.no_grad()
    def passages(
        self, documents: Sequence[DocumentData], options: Options
    ) -> list[tuple[list[Analysis], Passage]]:
        """The analyses of each document's sentences, and what the linker read in the same word vectors."""
        sentences = [each for document in documents for each in sentences_of(document)]
        analyses, rows = [], []
        for group in _groups(sentences):
            states = self.segmenter.encode(sentences[group], self.runtime(options))
            analyses += self.analyze(sentences[group], options, states)
            rows.append(self.linker.read(states))
        vectors = torch.cat(rows) if rows else torch.empty(0)
        return [
            (
                analyses[own],
                Passage([each.sentence for each in analyses[own]], places_of(document), vectors[own]),
            )
            for document, own in _slices(documents)
        ]

    def proposer(
        self,
        sentences: Sequence[Sentence],
        runtime: Runtime = DEFAULT_RUNTIME,
        known: Sequence[Tensor] = (),
    ) -> Callable[[Proposer, Sequence[int], int], list[list[Candidate]]]:
        """``propose(part, indices, k)`` over ``sentences``, with a shared encoder reading each only once."""
        states = dict(enumerate(known))

        def propose(part: Proposer, indices: Sequence[int], k: int) -> list[list[Candidate]]:
            chosen = [sentences[index] for index in indices]
            if not (self.parser.shares_encoder or (known and part is self.segmenter)):
                return part.propose(chosen, k, runtime)
            unread = [index for index in indices if index not in states]
            states.update(
                zip(unread, self.segmenter.encode([sentences[i] for i in unread], runtime), strict=True)
            )
            return part.propose(chosen, k, runtime, [states[index] for index in indices])

        return propose

    def _analyze_group(
        self, sentences: list[Sentence], options: Options, states: Sequence[Tensor]
    ) -> list[Analysis]:
        runtime = self.runtime(options)
        k = options.num_candidates or self.config.num_candidates
        propose = self.proposer(sentences, runtime, states)
        analyses = [Analysis(sentence) for sentence in sentences]
        pending = [index for index, sentence in enumerate(sentences) if sentence.edu_starts is None]
        rerankers: list[Any] = list(self.segmentation_rerankers) if options.rerank else []
        mixing = Mixing(**self.config.segmentation_mixing)
        ranked = rerank(rerankers, propose(self.segmenter, pending, k), mixing, runtime)
        for index, candidates in zip(pending, ranked, strict=True):
            sentences[index] = candidates[0].sentence
            analyses[index] = Analysis(sentences[index], candidates)
        if not options.parse:
            return analyses

        sizes = [_edu_count(sentence) for sentence in sentences]
        pending = [index for index, size in enumerate(sizes) if size > 1]
        # Scores need rival trees even where the caller wants few of them reranked.
        pool = max(k, self.config.num_candidates)
        proposed = propose(self.parser, pending, max(pool, options.top_k))
        rerankers = list(self.tree_rerankers) if options.rerank else []
        ranked = rerank(
            rerankers, [trees[:k] for trees in proposed], Mixing(**self.config.tree_mixing), runtime
        )
        trees_of = {
            index: best + rest[k:] for index, best, rest in zip(pending, ranked, proposed, strict=True)
        }
        weights = self._score_weights(options.labels)
        for index, sentence in enumerate(sentences):
            trees = trees_of.get(index) or [Candidate(replace(sentence, tree=()), 0.0)]
            analyses[index] = self._conclude(analyses[index].segmentations, trees, pool, weights, options)
        return analyses

    def _conclude(
        self,
        segmentations: list[Candidate],
        trees: list[Candidate],
        pool: int,
        weights: list[float] | None,
        options: Options,
    ) -> Analysis:
        """Give the labels that were asked for, and score the relations of the trees that will be shown."""
        if options.labels == "coarse":
            classes = coarse_labels(self.parser.labels)
            trees = [replace(tree, sentence=tree.sentence.relabelled(classes)) for tree in trees]
        if not weights:
            return Analysis(trees[0].sentence, segmentations, trees)
        mixing = Mixing(**self.config.tree_mixing)
        for rank, tree in enumerate(trees[: options.top_k]):
            rivals = [other for index, other in enumerate(trees[:pool]) if index != rank]
            evidence = relation_evidence([tree, *rivals], segmentations, mixing)
            trees[rank] = replace(tree, sentence=with_scores(tree.sentence, evidence, weights))
        return Analysis(trees[0].sentence, segmentations, trees)


def _left_by_one_run(parts: Sequence[Part]) -> bool:
    runs = {part.origin and part.origin.record.get("run") for part in parts}
    return len(runs) == 1 and all(part.is_as_trained() for part in parts)


def _slices(documents: Sequence[DocumentData]) -> Iterator[tuple[DocumentData, slice]]:
    """Each document, with its place among the sentences of all."""
    edges = accumulate((len(document.sentences) for document in documents), initial=0)
    return zip(documents, starmap(slice, pairwise(edges)), strict=True)


def _groups(sentences: Sequence[Sentence]) -> Iterator[slice]:
    start = words = 0
    for end, sentence in enumerate(sentences, 1):
        words += len(sentence.words)
        if words >= _WORDS_PER_GROUP or end == len(sentences):
            yield slice(start, end)
            start, words = end, 0


def _edu_count(sentence: Sentence) -> int:
    count = len(sentence.edu_edges) - 1
    if count > MAX_SENTENCE_EDUS:
        raise ValueError(
            f"the sentence that begins {sentence.text[:40]!r} has {count:,} EDUs, and the limit is "
            f"{MAX_SENTENCE_EDUS:,}. Split it, with a blank line for example."
        )
    return count
