"""Exact PLL against the plain batched loop over ``MPNetForMaskedLM``: python benchmarks/pll.py

The model has MPNet-base's size and random weights, which cost the same as trained ones and need no download.
"""

from __future__ import annotations

import argparse
import statistics
import time
from collections.abc import Callable
from typing import Any

import torch
from measuring import in_fresh_process, peak_memory_gb
from torch import Tensor
from transformers import MPNetConfig, MPNetForMaskedLM

from lmgc_hf.models.configuration import PLLRerankerConfig
from lmgc_hf.models.rerankers.mpnet import MPNetForPLLReranking
from lmgc_hf.runtime.batching import BatchLimits
from lmgc_hf.runtime.devices import onednn_linear_layers

LENGTHS = (16, 24, 32)  # Tokens of one candidate. All differ, so none is saved by being scored once.


def architecture(layers: int, width: int) -> dict[str, Any]:
    sizes = {"num_hidden_layers": layers, "hidden_size": width, "intermediate_size": 4 * width}
    return sizes | {"max_position_embeddings": 514}


def new_reranker(layers: int, width: int) -> MPNetForPLLReranking:
    torch.manual_seed(0)
    return MPNetForPLLReranking(PLLRerankerConfig(**architecture(layers, width))).eval()


def random_row(length: int) -> Tensor:
    return torch.tensor([[0, *torch.randint(1000, 30000, (length - 2,)).tolist(), 2]])


@torch.no_grad()
def plain_pll(model: MPNetForMaskedLM, row: Tensor) -> Tensor:
    """One copy for each token, in batches of the same budget, and a softmax only where the mask is."""
    terms = []
    for places in torch.arange(row.shape[1]).split(BatchLimits().tokens // row.shape[1]):
        copies, each = row.repeat(len(places), 1), torch.arange(len(places))
        copies[each, places] = model.config.vocab_size - 1
        terms.append(model(copies).logits[each, places].log_softmax(-1)[each, row[0, places]])
    return torch.cat(terms).mean()


@torch.no_grad()
def plain_pll_on_onednn(model: MPNetForMaskedLM, row: Tensor) -> Tensor:
    """With the same kernels as ours, so that what is left of the gain comes from doing less work."""
    with onednn_linear_layers(row.device):
        return plain_pll(model, row)


def compare(layers: int, width: int, rounds: int, clock: Callable[[], float]) -> None:
    reranker = new_reranker(layers, width)
    stock = MPNetForMaskedLM(MPNetConfig(**architecture(layers, width))).eval()
    stock.load_state_dict(reranker.state_dict())
    scorers = {
        "lmgc": reranker.pll,
        "plain": lambda row: plain_pll(stock, row),
        "plain on oneDNN": lambda row: plain_pll_on_onednn(stock, row),
    }
    for score in scorers.values():
        score(random_row(8))
    times, difference = [], 0.0
    for number in range(1, rounds + 1):
        spent = dict.fromkeys(scorers, 0.0)
        # They take turns, so that a busy moment slows both.
        for row in map(random_row, LENGTHS):
            scores = []
            for name, score in scorers.items():
                start = clock()
                scores.append(score(row).item())
                spent[name] += clock() - start
            difference = max(difference, max(scores) - min(scores))
        times.append(spent)
        print(f"round {number}: " + ", ".join(f"{name} {total:.2f} s" for name, total in spent.items()))
    for name in list(scorers)[1:]:
        ratio = statistics.median(spent[name] / spent["lmgc"] for spent in times)
        print(f"median speed-up over {name}: {ratio:.2f}x")
    print(f"largest difference in a score {difference:.1e}")


def memory_for_row(tokens: int, width: int) -> tuple[float, float]:
    """Two layers suffice, since a layer's activations are freed before the next one runs."""
    reranker = new_reranker(2, width)
    with open("/proc/self/clear_refs", "w") as peak:
        peak.write("5")  # Forget the peak that building the model reached.
    before = peak_memory_gb()
    reranker.pll(random_row(tokens))
    return before, peak_memory_gb()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--layers", type=int, default=12)
    parser.add_argument("--width", type=int, default=768, help="a multiple of the 12 heads")
    memory_help = "also score one sequence of so many tokens (default: 512)"
    parser.add_argument("--memory", type=int, nargs="?", const=512, metavar="TOKENS", help=memory_help)
    parser.add_argument("--cpu-time", action="store_true", help="for a busy machine: not the wall clock")
    args = parser.parse_args()
    print(f"{torch.get_num_threads()} thread(s), fp32")
    if args.rounds:
        clock = time.process_time if args.cpu_time else time.perf_counter
        compare(args.layers, args.width, args.rounds, clock)
    if tokens := args.memory:
        before, after = in_fresh_process(memory_for_row, tokens, args.width)
        print(f"{tokens} tokens: {before:.2f} GB with the model loaded, at most {after:.2f} GB while scoring")


if __name__ == "__main__":
    main()
