import pytest

from lmgc_hf.document.labels import coarse_labels, describe, read_descriptions


def test_only_gum_s_labels_have_classes():
    assert coarse_labels(["causal-cause", "same-unit"]) == {
        "causal-cause": "causal",
        "same-unit": "same-unit",
    }
    rst_dt = ["attribution", "topic-comment", "topic-change", "manner-means"]
    assert coarse_labels(rst_dt) == {label: label for label in rst_dt}


def test_a_foreign_label_leaves_the_others_their_classes():
    labels = ["causal-cause", "joint-list", "causal-reason", "my-aside"]
    assert list(coarse_labels(labels).values()) == ["causal", "joint", "causal", "my-aside"]
    assert list(coarse_labels(["joint-list", "a", "b", "topic-change"]).values()) == [
        "joint",
        "a",
        "b",
        "topic-change",
    ]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_user_s_descriptions_replace_ours(tmp_path, encoding):
    path = tmp_path / "mine.json"
    path.write_text('{"Cause": "raison d’être"}', encoding)
    descriptions = read_descriptions(path)
    assert describe("cause", descriptions) == "raison d’être"
    assert describe("joint", descriptions) == read_descriptions()["joint"]
    assert describe("my-own_label", descriptions) == "my own label"


@pytest.mark.parametrize(
    ("content", "message"),
    [('{\n"a": }', "mine.json:2: not JSON"), ("[]", "expected one object"), ('{"a": " "}', "'a' must be")],
)
def test_a_bad_description_file_is_named(tmp_path, content, message):
    (tmp_path / "mine.json").write_text(content)
    with pytest.raises(ValueError, match=message):
        read_descriptions(tmp_path / "mine.json")
