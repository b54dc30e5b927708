"""Training adapters on a GPU, where a transformer's many kernels take longer to start than to run."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from transformers import PreTrainedModel

from lmgc_hf.runtime.devices import attention_for_any_shape
from lmgc_hf.runtime.encoders import StockEncoder
from lmgc_hf.runtime.int8 import EVERY_PLACE, Places
from lmgc_hf.runtime.tokens import pad_rows

# Attention spans a whole batch. Past this that costs too much, and the kernels are long enough anyway.
MOST_BATCH_TOKENS = 4096
_SIZE_STEP = 64


class EndToEnd(nn.Module):
    """A backbone's layers over rows that are laid end to end. A token sees those with the same ``row``."""

    def __init__(self, backbone: PreTrainedModel, dtype: torch.dtype) -> None:
        super().__init__()
        self.layers, self.dtype = backbone.encoder.layer, dtype

    def forward(self, states: Tensor, row: Tensor) -> Tensor:
        unseen = (row[:, None] != row).to(self.dtype) * torch.finfo(self.dtype).min
        states, is_mixed = states[None], self.dtype != torch.float32
        with torch.autocast(states.device.type, self.dtype, is_mixed, cache_enabled=False):
            for layer in self.layers:
                states = layer(states, unseen[None, None])
        return states[0]


class ReplayedEncoder:
    """Records both passes once as CUDA graphs, and replays them. A step may call it only once."""

    def __init__(self, backbone: PreTrainedModel, dtype: torch.dtype, batch_tokens: int) -> None:
        # Windows vary in length, so a batch can have more tokens than were planned for it.
        self.backbone, self.size = backbone, _SIZE_STEP * (1 + batch_tokens * 3 // 2 // _SIZE_STEP)
        states = torch.zeros(self.size, backbone.config.hidden_size, device=backbone.device)
        sample = states, torch.zeros(self.size, dtype=torch.long, device=backbone.device)
        # Recording takes a stream of its own, which PyTorch would warn of.
        torch.autograd.graph.set_warn_on_accumulate_grad_stream_mismatch(False)
        with attention_for_any_shape(backbone.device), torch.random.fork_rng([backbone.device]):
            self.layers: Any = torch.cuda.make_graphed_callables(EndToEnd(backbone, dtype).train(), sample)

    def __call__(self, rows: Sequence[Sequence[int]], places: Places = EVERY_PLACE) -> Tensor:
        backbone, count = self.backbone, sum(map(len, rows))
        if count > self.size or not (backbone.training and torch.is_grad_enabled()):
            return StockEncoder(backbone)(rows, places)
        ids, mask = pad_rows(rows, backbone.config.pad_token_id, backbone.device)
        row, column = mask.nonzero().unbind(1)
        states = nn.functional.pad(
            backbone.embeddings(input_ids=ids)[row, column], (0, 0, 0, self.size - count)
        )
        return self.layers(states, nn.functional.pad(row, (0, self.size - count), value=-1))[:count][places]
