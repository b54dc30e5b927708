"""Extra training rows from a document's tree: the relations that no sentence's own tree has."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate, groupby, pairwise

from lmgc_hf.data.rows import Corpus, CorpusSentence, Row, document_rows
from lmgc_hf.document.trees import Tree, subtrees
from lmgc_hf.text.words import Span, space_between


def passage_rows(corpus: Corpus, sentences: Sequence[Row]) -> list[Row]:
    """The passages that can be made from ``sentences``, which are some or all of the training split.

    A passage is a largest subtree inside a sentence that is not a subtree itself, or two sentences of a
    paragraph that together are one. Those with a relation that no sentence has are left out, so that
    passages never change what a model can predict.
    """
    wanted = {row["id"] for row in sentences}
    parts: list[Row] = []
    pairs: list[Row] = []
    for name, document in groupby(corpus.splits["train"], lambda row: row["document"]):
        rows, tree = list(document), corpus.trees[name]
        placed = list(zip(rows, accumulate((len(row["edus"]) for row in rows), initial=0), strict=False))
        for row, first_edu in placed:
            if row["id"] in wanted and not row["is_subtree"]:
                parts += _parts(row, first_edu, tree)
        for (left, first_edu), (right, _) in pairwise(placed):
            if {left["id"], right["id"]} <= wanted and not right["starts_paragraph"]:
                pairs += _pair(left, right, first_edu, tree)
    known = {kind for row in sentences for kind in _relation_kinds(row)}
    return [row for row in parts + pairs if _relation_kinds(row) <= known]


def _parts(row: Row, first_edu: int, tree: Tree) -> Iterator[Row]:
    covered, last_edu = first_edu, first_edu + len(row["edus"])
    for node in tree:  # Parents come first, so a node that is not yet covered is a largest one.
        if covered <= node.start and node.end <= last_edu:
            covered = node.end
            edus = row["edus"][node.start - first_edu : node.end - first_edu]
            start, end = edus[0]["start"], edus[-1]["end"]
            words = [word for word in row["words"] if start <= word["start"] and word["end"] <= end]
            part = CorpusSentence(row["text"][start:end], _moved(edus, -start), _moved(words, -start))
            yield from _passage(row, f":{node.start - first_edu + 1}", part, node.start, tree)


def _pair(left: Row, right: Row, first_edu: int, tree: Tree) -> Iterator[Row]:
    opening = left["text"] + space_between(left["text"], right["text"])
    shift = len(opening)
    edus, words = (_moved(left[key], 0) + _moved(right[key], shift) for key in ("edus", "words"))
    return _passage(left, "+1", CorpusSentence(opening + right["text"], edus, words), first_edu, tree)


def _passage(source: Row, suffix: str, passage: CorpusSentence, first_edu: int, tree: Tree) -> Iterator[Row]:
    """The passage as a row, or nothing if it is not a subtree."""
    if relations := subtrees(tree, [first_edu, first_edu + len(passage.edus)])[0]:
        [row] = document_rows(source["document"], source["genre"], [passage], relations)
        yield {**row, "id": source["id"] + suffix}


def _moved(spans: Sequence[Mapping[str, int]], shift: int) -> list[Span]:
    return [(span["start"] + shift, span["end"] + shift) for span in spans]


def _relation_kinds(row: Row) -> set[tuple[str, str]]:
    return {(relation["nuclearity"], relation["label"]) for relation in row["relations"]}
