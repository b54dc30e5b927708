"""A student that learns to give its teacher's word vectors."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import torch
from torch import Tensor

from lmgc_hf.document.sentence import Sentence
from lmgc_hf.models.configuration import LinkerConfig
from lmgc_hf.models.rst import RSTModel

_SAMPLE_DOCUMENTS = 30


@dataclass(frozen=True)
class Imitation:
    """The hints of Romero et al. (2015). A parse says a few things, and vectors something about each word.

    Attributes:
        stage: The name of the stage that wrote the vectors.
        vectors: ``[words, word_size]`` for each training document, by its id.
    """

    stage: str
    teacher: str
    vectors: Mapping[str, Tensor]
    weight: float

    def copy_heads(self, student: RSTModel) -> None:
        """Start the student's heads from the teacher's, which read the vectors that it is to learn."""
        teacher = RSTModel.from_pretrained(self.teacher)
        student.segmenter.encoder.lstm.load_state_dict(teacher.segmenter.encoder.lstm.state_dict())
        if teacher.segmenter.config.head_size != student.segmenter.config.head_size:
            return
        for name in ("segmenter.head", "segmenter.crf"):
            student.get_submodule(name).load_state_dict(teacher.get_submodule(name).state_dict())
        if (
            teacher.parser.shares_encoder
            and teacher.parser.config.relations == student.parser.config.relations
        ):
            student.parser.load_state_dict(teacher.parser.state_dict())
        if student.segmenter.sentence_head and teacher.segmenter.sentence_head:
            student.segmenter.sentence_head.load_state_dict(teacher.segmenter.sentence_head.state_dict())
        if student.linker and teacher.linker and _alike(student.linker.config, teacher.linker.config):
            for own, network in zip(student.linker.networks, teacher.linker.networks, strict=False):
                own.load_state_dict(network.state_dict())
            student.linker.pool_mean, student.linker.pool_spread = (
                teacher.linker.pool_mean,
                teacher.linker.pool_spread,
            )

    def loss(self, sentences: Sequence[Sentence], states: Sequence[Tensor]) -> Tensor | float:
        """Each word's squared error as a share of the teacher's variance, summed and weighted."""
        errors = []
        for sentence, own in zip(sentences, states, strict=True):
            context, wanted = sentence.context, self.vectors[sentence.document.id]
            # A document that is shown tokenised can have more words than the teacher read.
            if context and context.first_words[-1] + len(context.sentences[-1].words) == len(wanted):
                wanted = wanted[context.first_words[context.index] :][: len(own)]
                errors.append((own.float() - wanted.to(own.device)).square().sum())
        return sum(errors) * self.weight / self._variance

    @cached_property
    def _variance(self) -> float:
        return torch.cat(list(islice(self.vectors.values(), _SAMPLE_DOCUMENTS))).float().var(0).sum().item()


def _alike(one: LinkerConfig, other: LinkerConfig) -> bool:
    return (one.relations, one.hidden_size) == (other.relations, other.hidden_size)
