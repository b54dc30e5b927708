"""What the linker learns from: a document's tree as links between sentences, and their vectors."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import torch
from torch import Tensor
from tqdm.auto import tqdm

from lmgc_hf.data.conditions import marked, unbroken
from lmgc_hf.document import Document
from lmgc_hf.document.sentence import Sentence
from lmgc_hf.document.trees import Relation, Tree, binarize, in_tree_order, subtrees
from lmgc_hf.models.configuration import LinkerConfig
from lmgc_hf.models.linker.features import Place, places_of
from lmgc_hf.models.rst import RSTModel
from lmgc_hf.text.blocks import find_blocks


@dataclass(frozen=True)
class View:
    """A run of sentences written in one way, with the segmenter's word vectors."""

    sentences: Sequence[Sentence]
    places: Sequence[Place]
    states: Sequence[Tensor]

    def cut(self, start: int, end: int) -> "View":
        """These sentences alone."""
        return View(self.sentences[start:end], self.places[start:end], self.states[start:end])


@dataclass(frozen=True)
class Example:
    """A run's links, and the run as plain text and with the markers of its headings, lists and speakers.

    ``unbroken`` is the run without paragraph breaks, where the encoder would read that differently.
    """

    links: Tree
    plain: View
    marked: View
    unbroken: View | None = None

    def under(self, link: Relation) -> "Example":
        """The subtree of one link, as a text of its own."""
        views = (view.cut(link.start, link.end) for view in (self.plain, self.marked, self.unbroken) if view)
        return Example(subtrees(self.links, [link.start, link.end])[0] or (), *views)


def sentence_links(document: Document, longest: int) -> Iterator[tuple[range, Tree]]:
    """Each run of two to ``longest`` sentences that the annotation joins, with its tree over them.

    A run splits at the boundary whose relation is the widest, and takes that relation's label. So a sentence
    that is not a subtree of its document is kept too.
    """
    at_edu = {node.split: node for root in document.roots for node in binarize(root)}
    at = {
        edu.sentence or 0: at_edu.get(index)
        for index, (previous, edu) in enumerate(pairwise(document.edus), 1)
        if edu.sentence != previous.sentence
    }
    joints = {boundary: node for boundary, node in at.items() if node}

    def widest(start: int, end: int) -> int:
        return max(range(start + 1, end), key=lambda split: joints[split].end - joints[split].start)

    runs = list(pairwise([0, *sorted(at.keys() - joints.keys()), len(document.sentences)]))[::-1]
    while runs:
        first, last = runs.pop()
        if last - first > longest:
            cut = widest(first, last)
            runs += [(cut, last), (first, cut)]
            continue
        links, pending = [], [(first, last)]
        while pending:
            start, end = pending.pop()
            if end - start > 1:
                split = widest(start, end)
                links.append(replace(joints[split], start=start, split=split, end=end).shifted(-first))
                pending += [(start, split), (split, end)]
        if any(link.score is None for link in links):
            yield range(first, last), in_tree_order(links)


def link_inventory(sentences: Iterable[Sentence]) -> set[tuple[str, str]]:
    """The pairs of nuclearity and label between the sentences of these sentences' documents."""
    documents = {id(each.document): each.document for each in sentences}.values()
    trees = (links for each in documents for _, links in sentence_links(each, len(each.sentences)))
    return {(link.nuclearity, link.label) for links in trees for link in links}


@torch.no_grad()
def link_examples(model: RSTModel, documents: Sequence[Document]) -> list[Example]:
    """Each document plain, marked and unbroken, with the word vectors of the model's segmenter."""

    def view(document: Document, known: View | None) -> View:
        """A sentence that reads as it does in the ``known`` view keeps its vectors from there."""
        sentences = document.sentence_views()
        new = [each for each in sentences if not known or each != known.sentences[each.index]]
        encoded = model.segmenter.encode(new, model.runtime())
        states = {each.index: words.cpu().half() for each, words in zip(new, encoded, strict=True)}
        states = dict(enumerate(known.states if known else ())) | states
        return View(sentences, places_of(document), list(states.values()))

    examples = []
    for document in tqdm(documents, "word vectors", unit="document"):
        as_is, typed = (replace(each, blocks=find_blocks(each.text)) for each in (document, marked(document)))
        plain = view(as_is, None)
        sees_breaks = getattr(model.segmenter.config, "window_words", 1) > 1
        views = [plain, view(typed, plain), *([view(unbroken(document), None)] if sees_breaks else [])]
        for run, links in sentence_links(document, LinkerConfig().max_sentences):
            examples.append(Example(links, *(each.cut(run.start, run.stop) for each in views)))
    return examples
