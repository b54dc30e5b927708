"""Does time grow only with a document's length, and does memory stay flat on a stream?

python benchmarks/scaling.py
"""

from __future__ import annotations

import argparse
import random
import time
from collections.abc import Iterator
from typing import Any, NamedTuple

from measuring import in_fresh_process, peak_memory_gb

SUBJECTS = ["the cook", "a pilot", "our clerk", "we", "nobody"]
PREDICATES = ["left", "stayed home", "sold {} boats", "waited", "paid ${}"]
LINKS = [" because ", ", but ", " and ", " when ", ", so ", " as "]


class Cost(NamedTuple):
    """Of so many sentences or documents, as the results show them."""

    parsed: int
    cpu_ms_each: float
    peak_gb: float


def invented_sentences(count: int) -> Iterator[str]:
    """Numbers keep them from repeating, so that no cache flatters the result."""
    rng = random.Random(0)
    for _ in range(count):
        clauses = [
            f"{rng.choice(SUBJECTS)} {rng.choice(PREDICATES).format(rng.randrange(999))}" for _ in range(2)
        ]
        yield rng.choice(LINKS).join(clauses).capitalize() + "."


def warm_parser(model: str) -> Any:
    from lmgc_hf.pipelines.pipeline import load_pipeline

    parser = load_pipeline(model, device="cpu")
    parser(list(invented_sentences(100)))
    return parser


def cost(parsed: int, start: float) -> Cost:
    return Cost(parsed, 1000 * (time.process_time() - start) / parsed, peak_memory_gb())


def stream(model: str, documents: int) -> Cost:
    parser, start = warm_parser(model), time.process_time()
    return cost(sum(1 for _ in parser(invented_sentences(documents))), start)


def invented_book(sentences: int) -> str:
    """Paragraphs of five sentences."""
    lines = enumerate(invented_sentences(sentences), 1)
    return "".join(line + (" " if number % 5 else "\n\n") for number, line in lines)


def one_document(model: str, sentences: int, scope: str) -> Cost:
    parser, start = warm_parser(model), time.process_time()
    return cost(len(parser(invented_book(sentences), scope=scope)["sentences"]), start)


def report(title: str, unit: str, small: Cost, large: Cost) -> None:
    print(title)
    for each in (small, large):
        print(f"  {each.parsed:,} {unit}: {each.cpu_ms_each:.1f} CPU ms each, peak {each.peak_gb:.2f} GB")
    time_ratio, memory_ratio = large.cpu_ms_each / small.cpu_ms_each, large.peak_gb / small.peak_gb
    print(f"  {time_ratio:.2f}× the time each, and {memory_ratio:.2f}× the memory", flush=True)


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    arguments.add_argument("--model", default="default")
    arguments.add_argument("--sentences", type=int, default=500, help="in the smaller document")
    arguments.add_argument("--documents", type=int, default=600, help="in the shorter stream")
    args = arguments.parse_args()

    for scope in ("sentence", "document"):
        costs = [in_fresh_process(one_document, args.model, n * args.sentences, scope) for n in (1, 10)]
        report(f"One document, scope={scope}", "sentences", *costs)
    costs = [in_fresh_process(stream, args.model, n * args.documents) for n in (1, 10)]
    report("A stream", "documents", *costs)


if __name__ == "__main__":
    main()
