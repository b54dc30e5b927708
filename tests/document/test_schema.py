import json

import pytest

from lmgc_hf import Document
from lmgc_hf.document.schema import RELATION, RESULT, checked, translated
from lmgc_hf.document.sentence import segmented_sentence
from lmgc_hf.document.signals import SecondaryEdge
from tests.document.examples import rain

HEADED = "# Pumps\nOil them."


def test_a_result_has_the_keys_and_types_of_the_schema():
    document = rain().with_sentences("prose")
    document.words, document.alternatives = [(0, len(document.text))], {0: []}
    document.secondary_edges = [SecondaryEdge((1, 2), (0, 1), "causal-result")]
    document.roots[0].central_score = 0.5
    result = json.loads(json.dumps(document.to_dict()))
    assert {"id": result["id"], **checked(result, RESULT, "result")} == result
    assert all(result[key] for key in RESULT)


def test_a_shape_is_translated_to_any_depth():
    names = {int: "i", float: "f", str: "s"}
    assert (
        translated([RELATION], names, "[{}]".format, lambda keys: ",".join(keys.values()))
        == "[[i],[i],s,s,f]"
    )


@pytest.mark.parametrize(("layout", "headings"), [("auto", ("Pumps",)), ("prose", ()), ("lines", ("Pumps",))])
def test_a_result_remembers_a_layout_that_was_chosen(layout, headings):
    split = Document(text=HEADED).with_sentences(layout)
    views = [segmented_sentence(view.text, [0]) for view in split.sentence_views()]
    result = split.with_analyses(views).to_dict()
    assert ("blocks" in result) == (layout != "auto")
    assert Document.from_dict(result).chunks(100)[0].headings == headings
    assert Document.from_dict(result).to_dict() == result


@pytest.mark.parametrize("blocks", [3, None, [], ["a"], [{"start": 0, "end": 2, "kind": "x", "level": 0}]])
def test_the_callers_own_blocks_stay_theirs(blocks):
    result = rain().to_dict() | {"blocks": blocks}
    assert Document.from_dict(result).own_keys == {"blocks": blocks}
    assert Document.from_dict(result).to_dict() == result


BECAUSE = {"type": "dm", "subtype": "dm", "spans": [{"start": 8, "end": 15, "text": "because"}], "score": 0.9}


@pytest.mark.parametrize(
    ("notes", "is_checked", "markers"),
    [
        ({"checked": True, "signals": [BECAUSE]}, True, ["because"]),
        ({"signals": []}, False, []),
        ({"checked": "by Ann", "signals": ["because"]}, False, None),
    ],
)
def test_a_relation_s_notes_survive_and_the_callers_namesakes_too(notes, is_checked, markers):
    result = rain().to_dict()
    result["relations"][0] |= notes
    [relation] = Document.from_dict(result).relations()
    assert relation.checked == is_checked
    assert (None if relation.signals is None else [each.text for each in relation.signals]) == markers
    assert Document.from_dict(result).to_dict() == result


@pytest.mark.parametrize(
    ("span", "message"),
    [({"start": 8, "end": 99}, "runs from 8 to 99"), ({"start": 0, "end": 2, "text": "as"}, "reads 'as'")],
)
def test_a_signal_must_lie_in_the_text(span, message):
    result = rain().to_dict()
    result["relations"][0]["signals"] = [BECAUSE | {"spans": [span]}]
    with pytest.raises(ValueError, match=rf"relations\[0\].signals\[0\] {message}"):
        Document.from_dict(result)
