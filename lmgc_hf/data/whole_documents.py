"""A corpus's documents as running text, with the trees of their sentences or with their whole trees."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from lmgc_hf.data.rows import Row
from lmgc_hf.document import Document
from lmgc_hf.document.edus import edus_at
from lmgc_hf.document.trees import Relation, Tree, build_forest
from lmgc_hf.text.words import Span, space_between


def rebuild_documents(
    rows: Iterable[Row],
    trees: Mapping[str, Tree] | None = None,
    markers: Mapping[str, Sequence[str]] | None = None,
) -> list[Document]:
    """The rows of each document as running text, with a blank line between paragraphs.

    Args:
        trees: ``Corpus.trees``, in place of the trees of the sentences. The rows must be whole documents.
        markers: ``Corpus.markers``, to write headings, lists and speakers as people type them.
    """
    by_document = defaultdict(list)
    for row in rows:
        by_document[row["document"]].append(row)
    return [
        _join(name, own, trees[name] if trees else None, markers[name] if markers else ())
        for name, own in by_document.items()
    ]


def _join(name: str, rows: Sequence[Row], tree: Tree | None, markers: Sequence[str]) -> Document:
    text, sentences, relations = "", [], []
    spans: list[Span] = []
    for row, marker in zip(rows, markers or [""] * len(rows), strict=True):
        text += ("\n\n" if row["starts_paragraph"] else space_between(text, row["text"])) if text else ""
        start, offset = len(text), len(text) + len(marker)
        text += marker + row["text"]
        sentences.append((start, len(text)))
        relations += [Relation.from_dict(record).shifted(len(spans)) for record in row["relations"]]
        first, *others = row["edus"]
        spans.append((start if marker else offset + first["start"], offset + first["end"]))
        spans += [(offset + edu["start"], offset + edu["end"]) for edu in others]
    roots = build_forest(relations if tree is None else tree, len(spans))
    return Document(
        id=name, text=text, sentences=sentences, edus=edus_at(text, spans, sentences), roots=roots
    )
