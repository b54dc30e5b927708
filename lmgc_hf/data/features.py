"""The types of a corpus's columns."""

from datasets import Features, List, Value

_SPANS = List({"start": Value("int32"), "end": Value("int32")})
SENTENCE_FEATURES = Features(
    {
        "id": Value("string"),
        "document": Value("string"),
        "genre": Value("string"),
        "text": Value("string"),
        "words": _SPANS,
        "edus": _SPANS,
        "relations": List(
            {
                "left": List(Value("int32")),
                "right": List(Value("int32")),
                "nuclearity": Value("string"),
                "label": Value("string"),
            }
        ),
        "is_subtree": Value("bool"),
        "starts_paragraph": Value("bool"),
    }
)
