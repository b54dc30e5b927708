"""A student that imitates its teacher's word vectors (the hints of Romero et al., 2015).

A parse says a few things about a sentence, and the vectors say something about every word.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import torch
from torch import Tensor

from lmgc_hf.models.rst import RSTModel

_SAMPLE_SENTENCES = 1000


@dataclass(frozen=True)
class Imitation:
    """
    Attributes:
        stage: The name of the stage that wrote the vectors.
        vectors: ``[words, word_size]`` for the text of each training sentence.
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

    def loss(self, texts: Sequence[str], states: Sequence[Tensor]) -> Tensor:
        """Each word's squared error as a share of the teacher's variance, summed and weighted."""
        total = states[0].new_zeros((), dtype=torch.float32)
        for text, own in zip(texts, states, strict=True):
            wanted = self.vectors[text]
            # A sentence that is shown tokenised can have more words than the teacher read.
            if len(wanted) == len(own):
                total = total + (own.float() - wanted.to(own.device)).square().sum()
        return total * self.weight / self._variance

    @cached_property
    def _variance(self) -> float:
        return torch.cat(list(islice(self.vectors.values(), _SAMPLE_SENTENCES))).float().var(0).sum().item()
