"""Does time grow only with a document's length, and does memory stay flat on a stream?

python benchmarks/scaling.py
"""

from __future__ import annotations

import argparse
import random
from collections.abc import Iterator
from typing import Any

from measuring import cpu_seconds, in_fresh_process, peak_memory_gb

SUBJECTS = ["the cook", "a pilot", "our clerk", "we", "nobody"]
PREDICATES = ["left", "stayed home", "sold {} boats", "waited", "paid ${}"]
LINKS = [" because ", ", but ", " and ", " when ", ", so ", " as "]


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


def stream_memory(model: str, documents: int) -> float:
    for _ in warm_parser(model)(invented_sentences(documents)):
        pass
    return peak_memory_gb()


def invented_book(sentences: int) -> str:
    """Paragraphs of five sentences."""
    lines = enumerate(invented_sentences(sentences), 1)
    return "".join(line + (" " if number % 5 else "\n\n") for number, line in lines)


def one_document(model: str, sentences: int, scope: str) -> tuple[float, float]:
    """CPU seconds a sentence, and peak memory."""
    parser = warm_parser(model)
    return cpu_seconds(lambda: parser(invented_book(sentences), scope=scope)) / sentences, peak_memory_gb()


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    arguments.add_argument("--model", default="default")
    model = arguments.parse_args().model

    for scope in ("sentence", "document"):
        (short, low), (long, high) = (
            in_fresh_process(one_document, model, count, scope) for count in (500, 5000)
        )
        print(
            f"One document, scope={scope}: {short * 1000:.1f} CPU ms a sentence at 500, {long * 1000:.1f} at "
            f"5,000 ({long / short:.2f}×); peak {low:.2f} GB and {high:.2f} GB ({high / low:.2f}×)"
        )
    few, many = (in_fresh_process(stream_memory, model, count) for count in (600, 6000))
    print(f"A stream: peak {few:.2f} GB at 600 documents, {many:.2f} GB at 6,000 ({many / few:.2f}×)")


if __name__ == "__main__":
    main()
