import pytest
from hypothesis import given
from hypothesis import strategies as st

from lmgc_hf.data.conditions import TEXT_STYLES, select_rows
from lmgc_hf.data.rows import row_to_sentence
from lmgc_hf.data.whole_documents import rebuild_documents
from lmgc_hf.evaluation.raw_documents import score_documents
from tests.data.sentences import edu_texts
from tests.evaluation.scripted import row_of

QUOTE = row_of(("NS", "attribution", "\"İt's 'odd', I didn't pay $3.50,\"", "Ann said."))


@pytest.mark.parametrize(
    ("style", "edus"),
    [
        ("tokenized", ["\" İt 's ' odd ' , I did n't pay $ 3.50 , \"", "Ann said ."]),
        ("lowercase", ["\"İt's 'odd', i didn't pay $3.50,\"", "ann said."]),
        ("curly", ["“İt’s ‘odd’, I didn’t pay $3.50,”", "Ann said."]),
    ],
)
def test_text_styles(style, edus):
    assert edu_texts(TEXT_STYLES[style](QUOTE)) == edus


def test_the_corpus_s_own_tokens_come_first():
    row = row_of("Go eye-to-eye") | {"words": [{"start": a, "end": b} for a, b in ((0, 2), (3, 6), (6, 13))]}
    assert TEXT_STYLES["tokenized"](row)["text"] == "Go eye -to-eye"


@given(st.lists(st.text("aİn'’\"t-s. ", min_size=1).map(str.strip).filter(bool), min_size=2, max_size=2))
def test_no_style_moves_a_boundary(edus):
    for restyle in TEXT_STYLES.values():
        row = restyle(row_of(("NN", "joint", *edus)))
        assert [len(edu.replace(" ", "")) for edu in edu_texts(row)] == [
            len(e.replace(" ", "")) for e in edus
        ]
        assert row_to_sentence(row).edu_spans == [(edu["start"], edu["end"]) for edu in row["edus"]]


def test_a_subset_is_short_ordered_repeatable_and_spread_out():
    rows = [row_of("word " * (n % 5) + "end.", document=f"{n:03}") for n in range(200)]
    chosen = select_rows(rows, max_tokens=3, max_sentences=20)
    assert chosen == select_rows(rows, 3, 20) == sorted(chosen, key=lambda row: row["id"])
    assert len(chosen) == 20 and {row["text"] for row in chosen} == {"end.", "word end."}
    assert chosen[-1]["document"] > "100"


def test_whole_documents_are_scored_with_the_pipeline_s_own_sentences():
    rows = [
        row_of("Log"),
        row_of(("NS", "cause", "We left", "as it rained.")),
        row_of(("NN", "joint", "Go", "and see."))
        | {"starts_paragraph": False, "is_subtree": False, "relations": []},
    ]
    text = "Log\n\nWe left as it rained. Go and see."
    assert [document.text for document in rebuild_documents(rows)] == [text]
    # The heading is fused with the first EDU, and the last relation has no gold to be compared with.
    result = {
        "text": text,
        "sentences": [{"start": 0}, {"start": 27}],
        "edus": [{"start": a, "end": b} for a, b in ((0, 12), (13, 26), (27, 29), (30, 38))],
        "relations": [
            {"left": [0, 1], "right": [1, 2], "nuclearity": "NS", "label": "cause"},
            {"left": [2, 3], "right": [3, 4], "nuclearity": "NN", "label": "joint"},
        ],
    }
    expected = {"sentences": 80, "segmentation": 100, "disrpt": 800 / 9}
    expected |= dict.fromkeys(("span", "nuclearity", "relation", "relation_fine"), 50)
    assert score_documents(lambda texts: [result], rows, {}) == pytest.approx(expected)
