"""Sharing batches among the processes that ``accelerate launch`` or ``torchrun`` starts.

Only the first rank reads and writes. It deals each batch out and collects the results, so every
document comes out once and in order, wherever the output goes.
"""

import os
from collections.abc import Callable
from datetime import timedelta
from typing import Any

import torch
import torch.distributed as dist

# Imported later, this would keep the process group alive as a default argument, and its threads can then
# abort the process as it exits.
import torch.distributed.nn

Work = Callable[[list[Any]], list[Any]]

# The first rank may wait long on standard input, and any rank on a long document.
_PATIENCE = timedelta(days=1)


class Ranks:
    """This process's place among the launched ones."""

    def __init__(self) -> None:
        # Only small Python objects travel, so gloo serves on GPUs too.
        dist.init_process_group("gloo", timeout=_PATIENCE)
        self.count = dist.get_world_size()
        self.is_first = dist.get_rank() == 0

    @staticmethod
    def device() -> str:
        gpus = torch.cuda.device_count()
        return f"cuda:{int(os.environ.get('LOCAL_RANK', 0)) % gpus}" if gpus else "cpu"

    def share(self, work: Work, batch: list[Any]) -> list[Any]:
        """On the first rank: ``work(batch)``, done by all."""
        shares = [batch[rank :: self.count] for rank in range(self.count)]
        answers: list[Any] = [None] * self.count
        dist.gather_object(work(self._deal(shares)), answers)
        return [answers[index % self.count][index // self.count] for index in range(len(batch))]

    def serve(self, work: Work) -> None:
        """On the other ranks: work on what is dealt, until the first rank closes."""
        while (share := self._deal(None)) is not None:
            dist.gather_object(work(share))
        dist.destroy_process_group()

    def close(self) -> None:
        self._deal([None] * self.count)
        dist.destroy_process_group()

    @staticmethod
    def _deal(shares: list[Any] | None) -> Any:
        received = [None]
        dist.scatter_object_list(received, shares)
        return received[0]
