import json
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import cohen_kappa_score

from lmgc_hf import compare
from lmgc_hf.cli.main import main
from lmgc_hf.scoring.agreement import METRICS, cohens_kappa
from tests.document.examples import chain, document, forests, quick, rain

ANA = document(
    [["Although it's late,", "we work", "to finish", "the roof."]],
    [
        (0, 1, 4, "SN", "adversative-concession"),
        (1, 2, 4, "NS", "purpose-goal"),
        (2, 3, 4, "NN", "same-unit"),
    ],
)
BEN = document(
    [["Although it 's late ,", "we work", "to  finish the roof ."]],
    [(0, 1, 3, "SN", "Adversative-Antithesis"), (1, 2, 3, "SN", "purpose-goal")],
)


def scores(*arguments, **options):
    result = compare(*arguments, **options)
    return [result[name] and round(result[name], 1) for name in METRICS]


def test_scores_that_were_counted_by_hand():
    # Boundaries: 2 shared of 3 and 2. Nodes: 2 shared spans of 3 and 2, one each with nuclearity and label.
    assert scores(ANA, BEN) == scores(BEN, ANA) == [80.0, 80.0, 40.0, 40.0, 0.0]
    assert scores(ANA, BEN, labels="coarse") == [80.0, 80.0, 40.0, 80.0, 40.0]
    assert compare(ANA, BEN)["confusions"] == [
        {"a": "adversative-concession", "b": "adversative-antithesis", "count": 1}
    ]


def test_a_forest_is_compared_on_the_stretches_that_it_covers():
    edus = [[edu.text for edu in ANA.edus]]
    forest = document(edus, [(2, 3, 4, "NN", "same-unit")])
    assert scores(ANA, forest) == scores(forest, ANA) == [100.0] * 5
    assert compare(ANA, forest)["notes"] == ["Left out 2 span(s) of A that join separate trees of B."]
    other = document(edus, [(1, 3, 4, "NS", "purpose-goal"), (1, 2, 3, "NN", "same-unit")])
    assert scores(ANA, other) == [100.0, 50.0, 50.0, 50.0, 50.0]


def test_a_side_without_trees_gives_no_score_for_trees():
    bare = document([["Although it's late, we work", "to finish the roof."]])
    assert scores(ANA, bare) == [50.0, None, None, None, None]
    assert compare(ANA, bare)["notes"] == ["There are no trees in B, so only EDUs are compared."]


def relabelled(*labels):
    relations = [
        (index, index + 1, 4, kind, label)
        for index, (kind, label) in enumerate(zip(["SN", "NS", "NN"], labels, strict=True))
    ]
    return document([[edu.text for edu in ANA.edus]], relations)


def test_different_sets_of_labels_give_no_score_for_relations():
    result = compare(ANA, other := relabelled("concession", "reason", "same-unit"))
    assert scores(ANA, other) == [100.0, 100.0, 100.0, None, None]
    assert result["kappa"]["relation"] is result["labels"] is result["documents"][0]["full"] is None
    assert "different sets of labels" in result["notes"][0]


def test_fine_labels_meet_coarse_ones_at_their_classes():
    coarse = relabelled("adversative", "causal", "same-unit")
    assert scores(ANA, coarse) == scores(coarse, ANA) == [100.0, 100.0, 100.0, 66.7, 66.7]
    assert compare(ANA, coarse)["labels"] == "coarse"


def test_a_label_that_the_other_side_could_not_choose_is_not_held_against_it():
    extended = relabelled("adversative-concession", "aside", "same-unit")
    assert compare(extended, extended)["notes"] == []
    both = [relabelled("adversative-concession", "purpose-goal", "same-unit"), rain()], [extended, rain()]
    assert scores(*both) == [100.0] * 5 and compare(*both)["notes"][0].endswith(": aside.")


@pytest.mark.parametrize("view", ["text", "json", "html"])
def test_every_output_counts_the_unpaired_documents(tmp_path, capsys, view):
    for name, each in {"a/1.rs3": ANA, "a/2.rs3": rain(), "a/3.rs3": chain(3), "b/1.rs3": BEN}.items():
        each.write(tmp_path / name)
    assert main(["compare", str(tmp_path / "a"), str(tmp_path / "b"), "--to", view]) == 0
    assert "Left out 2 document(s) without a partner" in capsys.readouterr().out


@quick
@given(forests())
def test_a_document_agrees_with_itself_in_other_formats(tmp_path_factory, annotated):
    folder = tmp_path_factory.getbasetemp()
    for name in ("same.rs3", "same.json"):
        annotated.write(folder / name)
    expected = [100.0 if len(annotated.edus) > 1 else None]
    expected += [100.0 if len(annotated.roots) < len(annotated.edus) else None] * 4
    assert scores(folder / "same.rs3", folder / "same.json") == expected


@given(st.lists(st.tuples(st.sampled_from("abc"), st.sampled_from("abd")), min_size=1))
def test_kappa_is_scikit_learn_s(choices):
    if len({choice for pair in choices for choice in pair}) == 1:
        assert cohens_kappa(Counter(choices)) is None
    else:
        assert cohens_kappa(Counter(choices)) == pytest.approx(cohen_kappa_score(*zip(*choices, strict=True)))


def test_unicode_forms_and_invisible_characters_are_spacing_too():
    assert scores(document([["Zoë", "left\u00ad."]]), document([["Zoe\u0308", "left\u00a0."]]))[0] == 100


@pytest.mark.parametrize(
    ("edus", "message"),
    [
        (
            ["We left because it", "snowed."],
            r"EDU 2 of A reads 'because it ‸rained\.', and EDU 2 of B reads '‸snowed\.'",
        ),
        (["We left"], r"EDU 2 of A reads '‸because it rained\.', and B ends"),
    ],
)
def test_different_texts_show_where_they_part(edus, message):
    with pytest.raises(ValueError, match=message):
        compare(rain(), document([edus]))


def test_documents_pair_by_text_or_name_and_the_rest_are_named(tmp_path):
    for name, each in {"a/1.rs3": ANA, "a/deep/2.dis": rain(), "a/3.rs3": chain(3), "b/x.rsd": BEN}.items():
        each.write(tmp_path / name)
    (tmp_path / "b/all.jsonl").write_text(rain().to_string("json") + chain(4).to_string("json"))
    with pytest.warns(UserWarning, match=r"left out 2 document\(s\) without a partner, such as .*3\.rs3"):
        result = compare(tmp_path / "a", tmp_path / "b")
    assert [each["full"] for each in result["documents"]] == [0, 100] and len(result["unpaired"]) == 2
    chain(5).write(tmp_path / "b/3.rs3")
    with pytest.raises(ValueError, match=r"texts differ.*a.3\.rs3 ends"):
        compare(tmp_path / "a", tmp_path / "b")
    with pytest.raises(ValueError, match="no document of one side"):
        compare([rain("p"), chain(2)], [document([["No."]], id="q"), document([["Yes."]], id="r")])


def test_the_command_prints_tables_json_and_a_page_with_marks(tmp_path, capsys):
    paths = [str(tmp_path / name) for name in ("ana.rs3", "<b>en.dis" if tmp_path.drive == "" else "ben.dis")]
    ANA.write(paths[0])
    BEN.write(paths[1])

    def run(*options):
        return main(["compare", *paths, *options]), *capsys.readouterr()

    assert ["Span", "80.00", "-", "3", "2", "2"] in [line.split() for line in run()[1].splitlines()]
    assert json.loads(run("--to", "json", "--labels", "coarse")[1]) == compare(*paths, labels="coarse")
    page = run("--to", "html")[1]
    assert "<b>en" not in page and "B: " in page
    assert page.count("<title>Only A has this EDU.</title></rect>") == 2
    assert page.count("<title>Only A has this span.</title></rect>") == 1
    assert "Here NS purpose-goal; on the other side SN purpose-goal." in page
    status, _, err = run("-o", paths[0])
    assert status == 1 and "--overwrite" in err and scores(paths[0], ANA) == [100.0] * 5
