"""Invented documents, and hypothesis strategies for trees."""

from hypothesis import settings
from hypothesis import strategies as st

from lmgc_hf.document import Document
from lmgc_hf.document.trees import Node

quick = settings(max_examples=60, derandomize=True, deadline=None, database=None)


def result(sentences, relations=(), gap=" ", id=""):
    """A pipeline result from EDUs by sentence and ``(start, split, end, nuclearity, label)`` tuples."""
    text, spans, edus = "", [], []
    for number, sentence in enumerate(sentences):
        text += gap if number else ""
        spans.append({"start": len(text), "end": len(text) + len(" ".join(sentence))})
        for index, edu in enumerate(sentence):
            text += " " if index else ""
            edus.append({"text": edu, "start": len(text), "end": len(text) + len(edu), "sentence": number})
            text += edu
    return {
        "id": id,
        "text": text,
        "sentences": spans,
        "edus": edus,
        "relations": [
            {"left": [start, split], "right": [split, end], "nuclearity": kind, "label": label, "score": 0.5}
            for start, split, end, kind, label in relations
        ],
    }


def document(*args, **kwargs):
    return Document.from_dict(result(*args, **kwargs))


def rain(id=""):
    return document([["We left", "because it rained."]], [(0, 1, 2, "NS", "causal-cause")], id=id)


def chain(size):
    """One sentence whose tree is as deep as it is long."""
    relations = [(index, index + 1, size, "NS", "elaboration-additional") for index in range(size - 1)]
    return document([[f"part {index}" for index in range(size)]], relations)


def shape(document):
    return [(node.start, node.end, node.role, node.label) for node in document.nodes()]


def texts(document):
    return [edu.text for edu in document.edus]


def relations(document):
    return [
        (*each["left"], each["right"][1], each["nuclearity"], each["label"])
        for each in document.to_dict()["relations"]
    ]


def read(folder, name, content):
    path = folder / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return Document.read(path)


# "contrast" serves as both types of relation, and the others have characters that formats must mind.
_SATELLITE_LABELS = st.sampled_from(["cause", "contrast", 'R&D "x"', "result_m"])
_MULTINUCLEAR_LABELS = st.sampled_from(["list", "contrast", "same-unit", "topic_r"])
_EDU_TEXTS = st.lists(st.text("aZé東👩&<>\"'()#_;\\", min_size=1, max_size=4), min_size=1, max_size=3).map(
    " ".join
)


@st.composite
def forests(draw):
    """Documents as people annotate them: several roots, many nuclei, and satellites on any side."""
    annotated = document([draw(st.lists(_EDU_TEXTS, min_size=1, max_size=12))])
    nodes = annotated.roots
    for _ in range(draw(st.integers(0, len(nodes) - 1))):
        if len(nodes) == 1:
            break
        first = draw(st.integers(0, len(nodes) - 2))
        children = nodes[first : first + draw(st.integers(2, 4))]
        is_multinuclear = draw(st.booleans())
        nuclei = [children[0], children[-1]] if is_multinuclear else [draw(st.sampled_from(children))]
        label = draw(_MULTINUCLEAR_LABELS) if is_multinuclear else "span"
        for child in children:
            is_nucleus = child in nuclei or (is_multinuclear and draw(st.booleans()))
            child.role, child.label = ("N", label) if is_nucleus else ("S", draw(_SATELLITE_LABELS))
            if is_multinuclear and child.role == "S" and child.label == "contrast":
                child.label = "cause"  # rs3 refuses a name of both types between members.
        nodes[first : first + len(children)] = [Node(children[0].start, children[-1].end, children=children)]
    return annotated
