"""The one table of a model's parts. Loading, saving, publishing and registration all follow it."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from torch import nn

from lmgc_hf.checkpoints.backbones import stored_config
from lmgc_hf.errors import CheckpointError
from lmgc_hf.models.baselines.bilstm_segmenter import BiLSTMCRFSegmenter
from lmgc_hf.models.baselines.svm_parser import TwoStageSVMParser
from lmgc_hf.models.linker.part import TopDownLinker
from lmgc_hf.models.parser import ChartParser
from lmgc_hf.models.part import Part
from lmgc_hf.models.rerankers.gpt2 import GPT2ForReranking
from lmgc_hf.models.rerankers.mpnet import MPNetForPLLReranking
from lmgc_hf.models.segmenter import CRFSegmenter


@dataclass(frozen=True)
class Role:
    """A place in the chain.

    Attributes:
        name: The attribute of ``RSTModel``, and the key in its config's ``parts``. It is permanent.
        classes: The kinds of part that can take the place.
        many: Whether it holds a list, of any length.
        schemes: For rerankers, the schemes that belong here.
    """

    name: str
    classes: tuple[type[Part], ...]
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
        for member in members:
            if self.schemes and member.config.scheme not in self.schemes:
                raise ValueError(
                    f"a reranker of scheme {member.config.scheme!r} cannot be among the {self.name}"
                )
        return nn.ModuleList(members)


_RERANKERS = (MPNetForPLLReranking, GPT2ForReranking)
# In the order in which they run.
ROLES = {
    role.name: role
    for role in (
        Role("segmenter", (CRFSegmenter, BiLSTMCRFSegmenter), required=True),
        Role("segmentation_rerankers", _RERANKERS, many=True, schemes=("e",)),
        Role("parser", (ChartParser, TwoStageSVMParser), required=True),
        Role("tree_rerankers", _RERANKERS, many=True, schemes=("s", "u", "r", "p")),
        Role("linker", (TopDownLinker,)),
    )
}
PART_CLASSES = tuple(dict.fromkeys(part_class for role in ROLES.values() for part_class in role.classes))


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
    loaded = {name: [load_part(folder / path, **kwargs) for path in paths] for name, paths in listed.items()}
    return {name: parts if ROLES[name].many else parts[0] for name, parts in loaded.items() if parts}


def load_part(folder: Path, **kwargs: Any) -> Part:
    """The part in ``folder``, ready to predict."""
    model_type = stored_config(folder).get("model_type")
    classes = {part_class.config_class.model_type: part_class for part_class in PART_CLASSES}
    if model_type not in classes:
        raise CheckpointError(
            f"{folder} holds a {model_type!r} model, which this release of lmgc-hf cannot use"
        )
    part = classes[model_type].from_pretrained(folder, **kwargs)
    if part.needs_tokenizer and part.tokenizer is None:
        raise CheckpointError(f"the checkpoint lacks a tokenizer: {folder / 'tokenizer.json'} is missing")
    return part
