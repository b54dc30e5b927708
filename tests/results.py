"""Checks that every result of the pipeline must pass."""

import pytest

HARD_TEXTS = [
    "?",
    "nice view .",
    "The pump stopped because the fil-\nter was\r\nblocked.",
    "Repair log\n\nThe valve leaks.\nOwner: Dana Ruiz",
    "  Zoe\u0308 smiled 👩‍🔬\u00a0because 東京 called.  Go. Go.",
    'R&D (team <b>) said "stop_!"\x0c [MASK] <mask> [EDU] (N',
    "\ufeff\u200b \x00",
]


def edu_texts(result):
    return [edu["text"] for edu in result["edus"]]


def assert_well_formed(result):
    text, edus, done = result["text"], result["edus"], 0
    for edu in edus:
        assert edu["start"] >= done
        assert not text[done : edu["start"]].strip()
        assert edu["text"] == text[edu["start"] : edu["end"]] == edu["text"].strip() != ""
        done = edu["end"]
    assert not text[done:].strip()

    relations = iter(result["relations"])
    for index, sentence in enumerate(result["sentences"]):
        own = [number for number, edu in enumerate(edus) if edu["sentence"] == index]
        assert (edus[own[0]]["start"], edus[own[-1]]["end"]) == (sentence["start"], sentence["end"])
        pending = [[own[0], own[-1] + 1]]
        while pending:
            start, end = pending.pop()
            if end - start > 1:
                relation = next(relations)
                split = relation["left"][1]
                assert (relation["left"], relation["right"]) == ([start, split], [split, end])
                assert start < split < end
                assert 0 <= relation["score"] <= 1
                pending += [relation["right"], relation["left"]]
    assert next(relations, None) is None


def assert_same_parse(result, expected, tolerance=1e-3):
    relations = [r | {"score": pytest.approx(r["score"], abs=tolerance)} for r in expected["relations"]]
    central = {
        key: pytest.approx(expected[key], abs=tolerance) for key in expected.keys() & {"central_score"}
    }
    assert result == expected | {"relations": relations} | central
