"""The sentences that parts learn from: the views of annotated documents, and passages cut from those."""

from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import replace
from itertools import groupby, pairwise

from lmgc_hf.data.corpus import starts_paragraph
from lmgc_hf.document import Document
from lmgc_hf.document.constraints import Constraints
from lmgc_hf.document.edus import edus_at
from lmgc_hf.document.sentence import Sentence


def relation_inventory(sentences: Iterable[Sentence]) -> list[list[str]]:
    """The pairs of nuclearity and label that occur."""
    pairs = {pair for sentence in sentences for pair in relation_kinds(sentence)}
    if not pairs:
        raise ValueError("no training sentence has a tree of two or more EDUs")
    return [list(pair) for pair in sorted(pairs)]


def beside_known_relations(sentences: Sequence[Sentence]) -> list[Sentence]:
    """Those whose EDUs someone has seen: a relation that is no guess splits in them, or at their edge."""
    seen: list[Sentence] = []
    for _, group in groupby(sentences, lambda each: each.document.id):
        own = list(group)
        document = own[0].document
        splits = [each.split for each in document.relations() if each.score is None]
        beside = {document.edus[edu].sentence for split in splits for edu in (split - 1, split)}
        seen += [each for each in own if each.index in beside]
    return seen


def without_guesses(sentence: Sentence) -> Sentence:
    """Where a parser guessed at part of its tree, any tree with the other relations counts as right."""
    known = tuple(each for each in sentence.tree or () if each.score is None)
    if len(known) == len(sentence.tree or ()):
        return sentence
    spans = {span for r in known for span in ((r.start, r.split), (r.split, r.end), (r.start, r.end))}
    kept = Constraints(frozenset((start, end) for start, end in spans if end - start > 1), known)
    return replace(sentence, kept=kept) if known else replace(sentence, tree=None)


def split_into_folds(sentences: Sequence[Sentence], count: int) -> list[list[Sentence]]:
    """Whole documents, dealt out in turn, so that each fold has every genre."""
    names = sorted({each.document.id for each in sentences})
    if len(names) < count:
        raise ValueError(f"candidates.folds is {count}, but there are only {len(names)} training documents")
    fold_of = {name: index % count for index, name in enumerate(names)}
    return [[each for each in sentences if fold_of[each.document.id] == fold] for fold in range(count)]


def passages(sentences: Sequence[Sentence], known: Set[tuple[str, ...]] | None = None) -> list[Sentence]:
    """More to learn from in the documents of these sentences: the relations that no sentence's own tree has.

    A passage is a largest subtree inside a sentence that is not a subtree itself, or two sentences of a
    paragraph that together are one. Those with a relation that no sentence has, or else that is not
    ``known``, are left out, so that passages never change what a model can predict.
    """
    parts: list[Sentence] = []
    pairs: list[Sentence] = []
    for _, group in groupby(sentences, lambda each: each.document.id):
        own = list(group)
        document = own[0].document
        parts += _as_sentences(document, dict(_parts(document, own)))
        pairs += _as_sentences(document, dict(_pairs(document, own)))
    known = known or {kind for sentence in sentences for kind in relation_kinds(sentence)}
    return [passage for passage in parts + pairs if relation_kinds(passage) <= known]


def _parts(document: Document, sentences: Sequence[Sentence]) -> Iterator[tuple[range, str]]:
    groups, covered = document.edu_groups(), 0
    home_of = {edu: each for each in sentences if each.tree is None for edu in groups[each.index]}
    for node in document.relations():  # Parents come first, so one that is not yet covered is a largest one.
        home = home_of.get(node.start)
        if home and covered <= node.start and node.end <= groups[home.index].stop:
            covered = node.end
            yield range(node.start, node.end), f"{home.id}:{node.start - groups[home.index].start + 1}"


def _pairs(document: Document, sentences: Sequence[Sentence]) -> Iterator[tuple[range, str]]:
    groups = document.edu_groups()
    nodes = {range(node.start, node.end) for node in document.relations()}
    for left, right in pairwise(sentences):
        edus = range(groups[left.index].start, groups[right.index].stop)
        are_neighbours = right.index == left.index + 1 and edus in nodes
        if are_neighbours and not starts_paragraph(right):
            yield edus, f"{left.id}+1"


def _as_sentences(document: Document, names: Mapping[range, str]) -> list[Sentence]:
    """These runs of EDUs, as views of the document cut anew, so that they too have their neighbours."""
    if not names:
        return []
    edges = {edge for run in (*document.edu_groups(), *names) for edge in (run.start, run.stop)}
    inside = {edu for run in names for edu in run[1:]}
    runs = [range(start, end) for start, end in pairwise(sorted(edges - inside))]
    edus = [(edu.start, edu.end) for edu in document.edus]
    spans = [(edus[run[0]][0], edus[run[-1]][1]) for run in runs]
    views = replace(document, sentences=spans, edus=edus_at(document.text, edus, spans)).sentence_views()
    return [
        replace(view, context=replace(view.context, name=names[run]))
        for run, view in zip(runs, views, strict=True)
        if view.context and run in names
    ]


def relation_kinds(sentence: Sentence) -> set[tuple[str, str]]:
    """The pairs of nuclearity and label in its tree."""
    return {(relation.nuclearity, relation.label) for relation in sentence.tree or ()}
