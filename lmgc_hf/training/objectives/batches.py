"""Token-budget batches for training, which depend only on the seed, the epoch and the step."""

import random
from collections.abc import Sequence
from typing import Any, Protocol

from torch.utils.data import Dataset

from lmgc_hf.runtime.batching import BatchLimits, length_sorted_batches


class Examples(Protocol):
    """Training examples that know their lengths and how to become a batch."""

    @property
    def lengths(self) -> Sequence[int]: ...

    def collate(self, indices: Sequence[int], rng: random.Random) -> dict[str, Any]: ...


class EpochBatches(Dataset[dict[str, Any]]):
    """One rank's batches for one epoch. A resumed run therefore sees what an unbroken one would."""

    def __init__(
        self, examples: Examples, tokens: int, seed: int, rank: int = 0, world_size: int = 1
    ) -> None:
        if not examples.lengths:
            raise ValueError("there is nothing to train on")
        self.examples, self.limits, self.seed = examples, BatchLimits(tokens), seed
        self.rank, self.world_size = rank, world_size
        self.set_epoch(0)

    def set_epoch(self, epoch: int) -> None:
        self.epoch = epoch
        rng, lengths = random.Random(f"{self.seed} {epoch}"), self.examples.lengths
        # Shuffling changes only how ties are broken, so every epoch has the same number of batches.
        order = rng.sample(range(len(lengths)), len(lengths))
        batches = length_sorted_batches([lengths[index] for index in order], self.limits)
        self.batches = [
            [order[position] for position in batch] for batch in rng.sample(batches, len(batches))
        ]

    def __len__(self) -> int:
        return -(-len(self.batches) // self.world_size)

    def __getitem__(self, step: int) -> dict[str, Any]:
        if step >= len(self):
            raise IndexError(step)
        position = step * self.world_size + self.rank
        rng = random.Random(f"{self.seed} {self.epoch} {position}")
        return self.examples.collate(self.batches[position % len(self.batches)], rng)
