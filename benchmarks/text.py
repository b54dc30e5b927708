"""How well are sentences found, and what do blocks, sentences and chunks cost?

OMP_NUM_THREADS=1 python benchmarks/text.py GUM_FOLDER [--others RRG_FOLDER GCDT_FOLDER]
"""

import argparse
import textwrap
from collections.abc import Callable
from pathlib import Path

from measuring import cpu_seconds

from lmgc_hf import Document
from lmgc_hf.data.reading import read_corpus
from lmgc_hf.pipelines.pipeline import load_pipeline
from lmgc_hf.scoring.scorer import Scorer
from lmgc_hf.text.blocks import find_blocks
from lmgc_hf.text.sentences import doubtful_starts, split_sentences


def wrapped(text: str) -> str:
    """Line ends in place of spaces, so that offsets stay the same."""
    wrapper = textwrap.TextWrapper(72, break_long_words=False, break_on_hyphens=False, drop_whitespace=False)
    paragraphs = ("\0".join(wrapper.wrap(paragraph)) for paragraph in text.split("\n\n"))
    return "\n\n".join(paragraphs).replace(" \0", "\n").replace("\0 ", "\n").replace("\0", "")


def sentence_f1(golds: list[Document], saved: Callable[[str], str]) -> float:
    found = [Document(text=gold.text, sentences=split_sentences(saved(gold.text))) for gold in golds]
    return Scorer(golds, found).total("sentences").f1


def keeps_blocks_when_pasted(text: str) -> bool:
    """Whether one line end between paragraphs gives the blocks that a blank line does."""
    pasted = text.replace("\n\n", " \n")  # With the space, offsets stay the same.
    return find_blocks(pasted) == find_blocks(text)


def report_doubts(folder: Path, model: str) -> None:
    """These corpora mark no sentences, so a stop is taken to end one where a gold EDU starts."""
    parser, doubts, by_rules, settled = load_pipeline(model, device="cpu"), 0, 0, 0
    for gold in read_corpus(folder, detokenize=True).splits["validation"]:
        places = set(doubtful_starts(gold.text, find_blocks(gold.text), None))
        edu_starts = {edu.start for edu in gold.edus}
        rules, model_errors = (
            len(places & (edu_starts ^ {start for start, _ in found}))
            for found in (
                split_sentences(gold.text),
                parser.model.find_sentences(Document(text=gold.text)).sentences,
            )
        )
        doubts, by_rules, settled = doubts + len(places), by_rules + rules, settled + model_errors
    print(f"{folder.name}: of {doubts} doubtful stops, rules miss {by_rules} and the segmenter {settled}")


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    arguments.add_argument("gum", type=Path)
    arguments.add_argument("--model", default="fast")
    arguments.add_argument("--others", type=Path, nargs="*", default=[], help="corpora in other languages")
    arguments.add_argument("--other-model", default="multilingual")
    arguments.add_argument("--characters", type=int, default=10_000, help="of the shorter unpunctuated text")
    args = arguments.parse_args()
    golds = read_corpus(args.gum).splits["validation"]
    print(
        f"Sentence F1 on dev: {sentence_f1(golds, str):.2f}; hard-wrapped: {sentence_f1(golds, wrapped):.2f}"
    )
    kept = sum(keeps_blocks_when_pasted(gold.text) for gold in golds)
    print(f"Same blocks with one line end between paragraphs: {kept} of {len(golds)} documents")
    for folder in args.others:
        report_doubts(folder, args.other_model)

    parser, text = load_pipeline(args.model, device="cpu"), "\n\n".join(gold.text for gold in golds)
    splitting = cpu_seconds(split_sentences, text)
    document = parser.parse(text)
    print(f"Blocks and sentences: {splitting / cpu_seconds(parser, text):.1%} of the model's time")

    speech = " ".join(word.lower() for word in text.split() if word.isalpha())
    samples = {"Unpunctuated text": speech[: args.characters], "Flag emoji": "🇫🇷" * (args.characters // 5)}
    for name, sample in samples.items():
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
