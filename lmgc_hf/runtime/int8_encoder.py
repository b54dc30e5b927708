"""An int8 copy of a BERT, RoBERTa or MPNet encoder, for inference on a CPU.

Rows are laid end to end, and attention runs on those of equal length together. No work goes into padding,
and since padding would also change the rounding, a row's states do not depend on the rest of its batch.
"""

from collections.abc import Callable, Sequence
from itertools import groupby

import torch
from torch import Tensor, nn
from transformers import PreTrainedModel

from lmgc_hf.runtime.deferred import peek_weight, present_parameters
from lmgc_hf.runtime.int8_linear import Int8Linear, pair_limit

Attend = Callable[[Tensor], Tensor]
Places = list[int] | slice  # Indices into the tokens of one row after another.
EVERY_PLACE = slice(None)
INT8_BACKBONES = ("BertModel", "RobertaModel", "XLMRobertaModel", "MPNetModel")
_SAMPLE_SHAPE = (4, 32)


def supports_int8(backbone: PreTrainedModel) -> bool:
    """Whether this backbone, as it is now, can run in int8 on this machine."""
    return (
        type(backbone).__name__ in INT8_BACKBONES
        and backbone.config.hidden_act == "gelu"
        and not backbone.training
        and backbone.device.type == "cpu"
        and backbone.dtype == torch.float32
        and all(type(layer.output.dense) is nn.Linear for layer in backbone.encoder.layer)
        and pair_limit() is not None
    )


def sample_tokens(backbone: PreTrainedModel) -> Tensor:
    """Rows that show a backbone's large channels. Those are the same whatever the text, so any will do."""
    vocabulary = backbone.config.vocab_size
    return torch.randint(
        vocabulary // 25, vocabulary // 5, _SAMPLE_SHAPE, generator=torch.Generator().manual_seed(0)
    )


class Int8Encoder:
    """The backbone stays as it is; this holds the quantised matrices, and borrows everything else."""

    def __init__(self, backbone: PreTrainedModel) -> None:
        self.embeddings, self.signature = backbone.embeddings, _signature(backbone)
        self.heads = backbone.config.num_attention_heads
        self.relative_bias = getattr(backbone.encoder, "compute_position_bias", None)
        states, attend = self._start(sample_tokens(backbone).tolist())
        self.layers = []
        for layer in backbone.encoder.layer:
            self.layers.append(_Int8Layer(layer, states, attend))
            states = self.layers[-1](states, attend)

    def __call__(self, rows: Sequence[Sequence[int]], places: Places = EVERY_PLACE) -> Tensor:
        """``[places, hidden]``. It is fastest when the rows are sorted by length."""
        states, attend = self._start(rows)
        *lower, last = self.layers
        for layer in lower:
            states = layer(states, attend)
        return last(states, attend, places)

    def matches(self, backbone: PreTrainedModel) -> bool:
        """False for another backbone, and for one that has been trained since."""
        return self.embeddings is backbone.embeddings and torch.equal(self.signature, _signature(backbone))

    def _start(self, rows: Sequence[Sequence[int]]) -> tuple[Tensor, Attend]:
        blocks = [self.embeddings(input_ids=torch.tensor(list(block))) for _, block in groupby(rows, len)]
        biases = [self.relative_bias(block[:1]) if self.relative_bias else None for block in blocks]
        shapes = [block.shape[:2] for block in blocks]

        def attend(projected: Tensor) -> Tensor:
            attended = []
            for part, shape, bias in zip(
                projected.split([a * b for a, b in shapes]), shapes, biases, strict=True
            ):
                query, key, value = part.view(*shape, 3, self.heads, -1).permute(2, 0, 3, 1, 4)
                context = nn.functional.scaled_dot_product_attention(query, key, value, bias)
                attended.append(context.transpose(1, 2).reshape(len(part), -1))
            return torch.cat(attended) if len(attended) > 1 else attended[0]

        return torch.cat([block.flatten(0, 1) for block in blocks]), attend


def _signature(backbone: PreTrainedModel) -> Tensor:
    return torch.cat([weight.detach().flatten()[-16:] for weight in present_parameters(backbone.encoder)])


class _Int8Layer:
    def __init__(self, layer: nn.Module, sample: Tensor, attend: Attend) -> None:
        modules = dict(layer.named_modules())
        is_mpnet = "attention.attn" in modules
        names = (
            ("attn.q", "attn.k", "attn.v", "attn.o", "LayerNorm")
            if is_mpnet
            else ("self.query", "self.key", "self.value", "output.dense", "output.LayerNorm")
        )
        *inputs, mix, self.attention_norm = (modules[f"attention.{name}"] for name in names)
        widen, narrow, self.output_norm = (
            modules[name] for name in ("intermediate.dense", "output.dense", "output.LayerNorm")
        )
        weights, biases = (
            torch.cat([peek_weight(part) for part in inputs]),
            torch.cat([part.bias for part in inputs]),
        )
        self.project = Int8Linear(weights, biases, sample)
        self.mix = Int8Linear(peek_weight(mix), mix.bias)
        self.widen = Int8Linear(peek_weight(widen), widen.bias, self._attention(sample, attend))
        self.narrow = Int8Linear(peek_weight(narrow), narrow.bias)

    def __call__(self, states: Tensor, attend: Attend, places: Places = EVERY_PLACE) -> Tensor:
        states = self._attention(states, attend, places)
        return self.output_norm(self.narrow(torch.ops.aten.gelu_(self.widen(states))).add_(states))

    def _attention(self, states: Tensor, attend: Attend, places: Places = EVERY_PLACE) -> Tensor:
        return self.attention_norm(self.mix(attend(self.project(states))[places]).add_(states[places]))
