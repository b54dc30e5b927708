"""The places in a model's chain, what a part must do to take one, and loading the parts."""

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Protocol

from torch import Tensor, nn
from transformers import AutoConfig, AutoModel

from lmgc_hf.checkpoints.backbones import stored_config
from lmgc_hf.document.sentence import Candidate, Sentence
from lmgc_hf.errors import CheckpointError
from lmgc_hf.models.linker.part import TopDownLinker
from lmgc_hf.models.parser import ChartParser
from lmgc_hf.models.part import Checkpoint, Part
from lmgc_hf.models.rerankers.linearization import EDU
from lmgc_hf.models.rerankers.mpnet import MPNetForPLLReranking
from lmgc_hf.models.segmenter import CRFSegmenter
from lmgc_hf.models.signals.part import SignalHead
from lmgc_hf.runtime.encoders import Runtime


class Proposer(Protocol):
    """A base model."""

    def propose(
        self,
        sentences: Sequence[Sentence],
        k: int,
        runtime: Runtime = ...,
        states: Sequence[Tensor] | None = None,
    ) -> list[list[Candidate]]:
        """Each sentence's ``k`` best analyses, best first. ``states`` is ``segmenter.encode(sentences)``."""


class Segmenter(Proposer, Protocol):
    """Proposes EDUs."""

    def encode(self, sentences: Sequence[Sentence], runtime: Runtime = ...) -> list[Tensor]:
        """``[words, size]`` for each sentence."""


class Parser(Proposer, Protocol):
    """Proposes trees over a sentence's EDUs."""

    @property
    def relations(self) -> list[list[str]]:
        """The pairs of nuclearity and label that it can produce."""

    @property
    def labels(self) -> list[str]:
        """The distinct labels among them, sorted."""

    @property
    def shares_encoder(self) -> bool:
        """Whether it reads the segmenter's ``states``."""


@dataclass(frozen=True)
class Role:
    """A place in the chain.

    Attributes:
        name: The attribute of ``RSTModel``, and the key in its config's ``parts``. It is permanent.
        many: Whether it holds a list, of any length.
        schemes: For rerankers, the schemes that belong here.
    """

    name: str
    required: bool = False
    many: bool = False
    schemes: tuple[str, ...] = ()

    def folders(self, count: int) -> list[str]:
        """The subfolders for this many parts."""
        stem = self.name.removesuffix("s") if self.many else self.name
        return [stem] if count == 1 else [f"{stem}_{number}" for number in range(1, count + 1)]

    def holder(self, value: Any) -> Any:
        """What ``RSTModel`` keeps when ``value`` is assigned to this role."""
        if not self.many:
            return value
        members = [value] if isinstance(value, Part) else list(value)
        if self.schemes == ("e",):
            members = [each.for_segmentation() if _is_shared(each) else each for each in members]
        for member in members:
            if self.schemes and member.config.scheme not in self.schemes:
                raise ValueError(
                    f"a reranker of scheme {member.config.scheme!r} cannot be among the {self.name}"
                )
        return nn.ModuleList(members)


# In the order in which they run.
ROLES = {
    role.name: role
    for role in (
        Role("segmenter", required=True),
        Role("segmentation_rerankers", many=True, schemes=("e",)),
        Role("parser", required=True),
        Role("tree_rerankers", many=True, schemes=("s", "u", "r", "p")),
        Role("linker"),
        Role("link_rerankers", many=True, schemes=("r",)),
        Role("signal_head"),
    )
}
# These can be trained over a finished model, and change nothing that its other parts give.
ADDED_ROLES = ("linker", "signal_head")
MODEL_CLASSES: list[type[Checkpoint]] = []


def register(*model_classes: type[Checkpoint]) -> None:
    """Make checkpoints of these kinds open as parts, through ``AutoModel``, and as remote code."""
    for model_class in model_classes:
        AutoConfig.register(model_class.config_class.model_type, model_class.config_class, exist_ok=True)
        AutoModel.register(model_class.config_class, model_class, exist_ok=True)
        MODEL_CLASSES.append(model_class)


register(CRFSegmenter, ChartParser, MPNetForPLLReranking, TopDownLinker, SignalHead)


def _is_shared(part: Any) -> bool:
    return part.config.scheme == "r" and EDU in part.config.label_tokens


def subfolders(members: Mapping[str, Sequence[Hashable]]) -> dict[str, list[str]]:
    """For the parts of each role. A reranker that has several roles is stored once."""
    counts = Counter(part for own in members.values() for part in set(own))
    shared = list(dict.fromkeys(part for own in members.values() for part in own if counts[part] > 1))
    names = dict(zip(shared, Role("rerankers", many=True).folders(len(shared)), strict=True))
    return {
        role: [names.get(part, name) for part, name in zip(own, ROLES[role].folders(len(own)), strict=True)]
        for role, own in members.items()
    }


def load_parts(folder: Path, listed: Mapping[str, list[str]], **kwargs: Any) -> dict[str, Any]:
    """The part or parts of each role, from the subfolders that a whole parser's config has ``listed``."""
    config = folder / "config.json"
    if unknown := [name for name, paths in listed.items() if paths and name not in ROLES]:
        raise CheckpointError(
            f"{config} lists a {unknown[0]!r}, which this release cannot use. Upgrade lmgc-hf."
        )
    for name, role in ROLES.items():
        if not role.many and not role.required <= len(listed.get(name, ())) <= 1:
            raise CheckpointError(f"the checkpoint lacks a part: {config} must name one {name}")
    load = cache(lambda path: load_part(folder / path, **kwargs))
    loaded = {name: list(map(load, paths)) for name, paths in listed.items()}
    return {name: parts if ROLES[name].many else parts[0] for name, parts in loaded.items() if parts}


def load_part(folder: Path, **kwargs: Any) -> Part:
    """The part in ``folder``, ready to predict."""
    model_type = stored_config(folder).get("model_type")
    classes = {each.config_class.model_type: each for each in MODEL_CLASSES if issubclass(each, Part)}
    if model_type not in classes:
        raise CheckpointError(
            f"{folder} holds a {model_type!r} model, which this release of lmgc-hf cannot use"
        )
    part = classes[model_type].from_pretrained(folder, **kwargs)
    if part.needs_tokenizer and part.tokenizer is None:
        raise CheckpointError(f"the checkpoint lacks a tokenizer: {folder / 'tokenizer.json'} is missing")
    return part
