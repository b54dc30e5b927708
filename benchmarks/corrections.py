"""How many corrections turn a parse into the gold tree, with and without parsing again after each?

    python benchmarks/corrections.py --data_dir GUM --model fast

A simulated annotator takes each validation document with its gold EDUs, and mends the highest wrong relation
until the binary tree is gold. One correction gives one relation its division, nuclearity and label.

By hand        Nothing else moves, so each gold relation that the first parse lacks takes a correction.
Spliced        No parser either, but each half of the mended relation keeps the old tree over its own EDUs.
Parsing again  The parser repairs the rest around all corrections so far, as on the page.
"""

from __future__ import annotations

import argparse
import statistics
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from tqdm.auto import tqdm

from lmgc_hf.data.reading import read_corpus
from lmgc_hf.document import Document
from lmgc_hf.document.editing import Editor
from lmgc_hf.document.trees import Relation, Tree, in_tree_order
from lmgc_hf.pipelines.pipeline import load_pipeline
from lmgc_hf.text.printing import table
from lmgc_hf.text.words import split_words

WAYS = ("By hand", "Spliced", "Parsing again")
ALL = "All"
PLACES = {True: "Within a sentence", False: "Between sentences"}
FAULTS = {False: "To the division", True: "Only to the label or nuclearity"}


def highest_wrong(tree: Tree, gold: Tree) -> Relation | None:
    """The gold relation to put in its place. All above it are right, so it has a gold node's extent."""
    by_extent, have = {(each.start, each.end): each for each in gold}, set(tree)
    level = list(gold[:1])
    while level:
        if wrong := [each for each in level if each not in have]:
            return wrong[0]
        halves = (tuple(half) for each in level for half in (each.left, each.right))
        level = [by_extent[half] for half in halves if half in by_extent]
    return None


def spliced(tree: Tree, mend: Relation) -> Tree:
    """The one relation that divides where ``mend`` does gives way, and the others are cut to their half."""
    relations = [mend]
    for each in tree:
        start, end = (mend.start, mend.split) if each.split < mend.split else (mend.split, mend.end)
        if not mend.start < each.split < mend.end:
            relations.append(each)
        elif each.split != mend.split:
            relations.append(replace(each, start=max(each.start, start), end=min(each.end, end)))
    return in_tree_order(relations)


def divides_as(tree: Tree, mend: Relation) -> bool:
    return any((each.left, each.right) == (mend.left, mend.right) for each in tree)


def corrections(tree: Tree, gold: Tree, mended: Callable[[Tree, Relation], Tree]) -> dict[Relation, bool]:
    """Each, and whether the tree divided there already."""
    made: dict[Relation, bool] = {}
    while mend := highest_wrong(tree, gold):
        if mend in made:
            raise RuntimeError(f"a correction was not kept: {mend}")
        made[mend] = divides_as(tree, mend)
        tree = mended(tree, mend)
    return made


class Annotation:
    """One document under the annotator's hands, with the CPU seconds of each parse."""

    def __init__(self, parser: Any, gold: Document) -> None:
        self.parser, self.gold = parser, gold
        self.editor = Editor(Editor.of(gold).document)
        self.cache: dict[Any, Any] = {}
        self.seconds: list[float] = []

    def parse(self) -> Tree:
        start = time.process_time()
        document = self.editor.repair(self.parser, cache=self.cache)
        self.seconds.append(time.process_time() - start)
        return document.relations()

    def mended(self, _: Tree, mend: Relation) -> Tree:
        self.editor = self.editor.accept([mend])
        return self.parse()

    def counts(self) -> Counter[tuple[str, str]]:
        """By way and row."""
        gold, first, edus = self.gold.relations(), self.parse(), self.gold.edus
        by_hand = {each: divides_as(first, each) for each in gold if each not in first}
        made = [by_hand, *(corrections(first, gold, way) for way in (spliced, self.mended))]
        counts = Counter[tuple[str, str]]()
        for way, mends in zip(WAYS, made, strict=True):
            for each, divided_there in mends.items():
                is_inside = edus[each.start].sentence == edus[each.end - 1].sentence
                counts.update((way, row) for row in (ALL, PLACES[is_inside], FAULTS[divided_there]))
        return counts


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    arguments.add_argument("--data_dir", required=True)
    arguments.add_argument("--model", default="fast")
    args = arguments.parse_args()
    parser = load_pipeline(args.model)
    documents = read_corpus(args.data_dir, needed=["validation"]).splits["validation"]
    counts, firsts, repairs = Counter[tuple[str, str]](), [], []
    for document in tqdm(documents, disable=None):
        annotation = Annotation(parser, document)
        counts += annotation.counts()
        firsts.append(annotation.seconds[0])
        repairs += annotation.seconds[1:]

    rows = []
    for row in (ALL, *PLACES.values(), *FAULTS.values()):
        *without, again = (counts[way, row] for way in WAYS)
        savings = [f"{1 - again / count:.0%}" if count else "-" for count in without]
        rows.append([row, *(f"{counts[way, row]:,}" for way in WAYS), *savings])
    print(table(["Corrections", *WAYS, "Fewer than by hand", "Fewer than spliced"], rows, 5))
    words = statistics.median(len(split_words(document.text)) for document in documents)
    relations = sum(len(document.relations()) for document in documents)
    print(f"\n{relations:,} relations in {len(documents)} documents, with a median of {words:,.0f} words.")
    if repairs:
        first, repair = statistics.median(firsts), statistics.median(repairs)
        print(
            f"Median CPU seconds: {first:.2f} for the first parse, and {repair:.2f} for a repair, "
            f"which is {repair / first:.0%} of that. The slowest repair took {max(repairs):.2f}."
        )


if __name__ == "__main__":
    main()
