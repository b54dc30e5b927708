"""A result as span groups of a spaCy ``Doc``, which are all that outlasts ``to_json`` and ``from_docs``."""

from typing import Any

from spacy.tokens import Doc, Span, SpanGroup

from lmgc_hf.document import Document
from lmgc_hf.document.schema import span_records
from lmgc_hf.text.words import trimmed

EDUS, SENTENCES, RELATIONS = "edus", "rst_sentences", "rst_relations"


def store_result(doc: Doc, result: dict[str, Any]) -> None:
    """A relation's span has its label, and as ``kb_id`` its nuclearity, left half's size and score."""
    edus, sentences = (
        [doc.char_span(each["start"], each["end"], alignment_mode="expand") for each in result[key]]
        for key in ("edus", "sentences")
    )
    relations = []
    for relation in result["relations"]:
        (start, split), (_, end), score = relation["left"], relation["right"], relation["score"]
        # Rounded, since the vocabulary keeps each distinct string for ever.
        details = f"{relation['nuclearity']} {split - start}" + ("" if score is None else f" {score:.3f}")
        relations.append(Span(doc, edus[start].start, edus[end - 1].end, relation["label"], kb_id=details))
    # DocBin keeps a span group's attrs, even without store_user_data, and with them the exact result.
    doc.spans[EDUS] = SpanGroup(doc, name=EDUS, spans=edus, attrs={"rst": result})
    doc.spans[SENTENCES], doc.spans[RELATIONS] = sentences, relations


def stored_document(doc: Doc) -> Document | None:
    """What ``store_result`` left in the doc, or in the docs that it was made from."""
    if EDUS in doc.spans and (result := doc.spans[EDUS].attrs.get("rst")):
        return Document.from_dict(result)
    if RELATIONS not in doc.spans:
        return None
    text, edus, relations = doc.text, doc.spans[EDUS], []
    starts = {edu.start: index for index, edu in enumerate(edus)}
    ends = {edu.end: index for index, edu in enumerate(edus, 1)}
    for span in doc.spans[RELATIONS]:
        nuclearity, left_size, *score = span.kb_id_.split()
        split = starts[span.start] + int(left_size)
        halves = {"left": [starts[span.start], split], "right": [split, ends[span.end]]}
        about = {"nuclearity": nuclearity, "label": span.label_, "score": float(*score) if score else None}
        relations.append(halves | about)
    ranges = {
        key: span_records(trimmed(text, span.start_char, span.end_char) for span in doc.spans[group])
        for key, group in (("edus", EDUS), ("sentences", SENTENCES))
    }
    return Document.from_dict({"text": text, **ranges, "relations": relations})
