"""How much faster is a training step in int8, and how close is its gradient?

python benchmarks/int8_training.py --data_dir GUM

New adapters on a finished model take the same batches, with the same dropout, in fp32 and in int8.
"""

from __future__ import annotations

import argparse
import random
from collections.abc import Sequence

import torch
from measuring import cpu_seconds
from torch import Tensor

from lmgc_hf.bundled import resolve_model
from lmgc_hf.data.corpus import sentences_of
from lmgc_hf.data.reading import read_corpus
from lmgc_hf.document.sentence import Sentence
from lmgc_hf.models.rst import RSTModel
from lmgc_hf.training.lora import add_lora
from lmgc_hf.training.packed import packed_matrices

LENGTHS = range(12, 44, 4)
RANK = 32


def backward(model: RSTModel, batch: list[Sentence]) -> None:
    torch.manual_seed(0)
    model.zero_grad()
    model(batch)["loss"].backward()


def steps(model: RSTModel, batches: Sequence[list[Sentence]]) -> tuple[float, Tensor]:
    """The CPU time of all the batches, and the adapters' gradient for each."""
    seconds, gradients = 0.0, []
    for batch in batches:
        backward(model, batch)  # The first call with a shape also compiles its kernels.
        seconds += cpu_seconds(backward, model, batch)
        adapters = [weight.grad for name, weight in model.named_parameters() if "lora_" in name]
        gradients.append(torch.cat([each.flatten() for each in adapters if each is not None]))
    return seconds, torch.stack(gradients)


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    arguments.add_argument("--data_dir", required=True)
    arguments.add_argument("--model", default="default")
    arguments.add_argument("--batch_words", type=int, default=400)
    args = arguments.parse_args()
    sentences = sentences_of(read_corpus(args.data_dir).splits["train"])
    random.Random(0).shuffle(sentences)
    batches = [
        batch
        for length in LENGTHS
        if (batch := [each for each in sentences if len(each.words) == length][: args.batch_words // length])
    ]
    model = RSTModel.from_pretrained(resolve_model(args.model)).train()
    backbone = model.segmenter.encoder.backbone
    backbone.set_attn_implementation("eager")
    add_lora(backbone, RANK, torch.float32)
    exact_seconds, exact = steps(model, batches)
    with packed_matrices(backbone, in_int8=True):
        seconds, gradients = steps(model, batches)
    cosines = torch.cosine_similarity(gradients, exact)
    print(f"int8 is {exact_seconds / seconds:.2f} times as fast as fp32, on {len(batches)} batches")
    print(f"cosine of the gradients: median {cosines.median():.3f}, lowest {cosines.min():.5f}")


if __name__ == "__main__":
    main()
