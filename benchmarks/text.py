"""How well are sentences found, and what do blocks, sentences and chunks cost?

OMP_NUM_THREADS=1 python benchmarks/text.py GUM_FOLDER
"""

import argparse
import textwrap
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from lmgc_hf.evaluation.raw_documents import rebuild_documents
from lmgc_hf.scoring.counts import Counts

from lmgc_hf import Document
from lmgc_hf.data.gum import read_gum
from lmgc_hf.pipelines.pipeline import load_pipeline
from lmgc_hf.text.sentences import split_sentences


def cpu_seconds(work: Callable[..., Any], *arguments: Any) -> float:
    start = time.process_time()
    work(*arguments)
    return time.process_time() - start


def wrapped(text: str) -> str:
    """Line ends in place of spaces, so that offsets stay the same."""
    wrapper = textwrap.TextWrapper(72, break_long_words=False, break_on_hyphens=False, drop_whitespace=False)
    paragraphs = ("\0".join(wrapper.wrap(paragraph)) for paragraph in text.split("\n\n"))
    return "\n\n".join(paragraphs).replace(" \0", "\n").replace("\0 ", "\n").replace("\0", "")


def sentence_f1(golds: list[Document], saved: Callable[[str], str]) -> float:
    total = Counts()
    for gold in golds:
        found = split_sentences(saved(gold.text))
        total += Counts.of({start for start, _ in gold.sentences}, {start for start, _ in found})
    return total.f1


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    arguments.add_argument("gum", type=Path)
    golds = rebuild_documents(read_gum(arguments.parse_args().gum).splits["validation"])
    print(
        f"Sentence F1 on dev: {sentence_f1(golds, str):.2f}; hard-wrapped: {sentence_f1(golds, wrapped):.2f}"
    )

    parser, text = load_pipeline("fast", device="cpu"), "\n\n".join(gold.text for gold in golds)
    splitting = cpu_seconds(split_sentences, text)
    document = Document.from_dict(parser(text))
    print(f"Blocks and sentences: {splitting / cpu_seconds(parser, text):.1%} of the fast model's time")

    speech = " ".join(word.lower() for word in text.split() if word.isalpha())
    for name, sample in (("Unpunctuated text", speech[:10_000]), ("Flag emoji", "🇫🇷" * 2_000)):
        short, long = (cpu_seconds(parser, sample * count) / count for count in (1, 10))
        print(f"{name}, ten times as long: {long / short:.2f}× the time a character")

    tokenize = parser.model.segmenter.tokenizer.tokenize
    small, large = (
        cpu_seconds(document.chunks, limit, lambda text: len(tokenize(text, verbose=False)))
        for limit in (128, 8192)
    )
    print(f"Chunks of 8,192 tokens: {large / small:.2f}× the time of chunks of 128")


if __name__ == "__main__":
    main()
