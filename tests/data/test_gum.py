import shutil

import datasets
import pytest

from lmgc_hf.data.rows import row_to_sentence, task_rows
from lmgc_hf.errors import FormatError
from tests.corpora import invent_sentences, to_dis, write, write_gum, write_gum_document
from tests.data.sentences import analysis, edu_texts

NAME = "GUM_news_ferry"
CONLLU, DIS = f"dep/{NAME}.conllu", f"rst/lisp_binary/{NAME}.dis"


@pytest.fixture
def gum(tmp_path):
    return write_gum(tmp_path / "gum")


def edit(path, old, new):
    assert old in path.read_text()
    write(path, path.read_text().replace(old, new, 1))


def test_rows_hold_the_trees_that_were_written(gum, load):
    corpus = load(gum)
    assert isinstance(corpus, datasets.DatasetDict)
    assert corpus.num_rows == {"train": 40, "validation": 10, "test": 20}
    rows = list(corpus["validation"])
    assert [row_to_sentence(row) for row in rows[:8]] == [analysis(tree) for tree in invent_sentences(NAME)]
    assert (rows[0]["id"], rows[0]["document"], rows[0]["genre"]) == (f"{NAME}-1", NAME, "news")
    assert [index for index, row in enumerate(rows) if row["starts_paragraph"]] == [0, 4, 8]


def test_tasks_filter_as_in_the_paper(gum, load):
    rows = load(gum)["validation"]
    assert [len(task_rows(rows, task)) for task in "abc"] == [10, 7, 9]
    assert (rows[9]["is_subtree"], rows[9]["relations"], row_to_sentence(rows[9]).tree) == (False, [], None)
    with pytest.raises(ValueError, match="'a', 'b' or 'c'"):
        task_rows(rows, "d")


def test_features_are_typed_even_where_no_row_has_a_relation(gum, load):
    write_gum_document(gum, NAME, [["Yes."]], "Yes.")
    corpus = load(gum)
    assert corpus["validation"].features == corpus["train"].features
    assert corpus["validation"].features["relations"].feature["label"] == datasets.Value("string")


def test_multiword_and_elided_tokens(gum, load):
    tokens = [("1", "Go", 1), ("2-3", "y'all", 0), ("2", "y'", 0), ("3", "all", 1), ("3.1", "went", 0)]
    tokens += [("4-5", "au", 0), ("4", "à", 0), ("5", "le", 0)]
    lines = ["\t".join([n, form, *"_______", "A=b|Discourse=x" if edu else "_"]) for n, form, edu in tokens]
    write(gum / CONLLU, "\n".join(["# text = Go y'all au", *lines]))
    write(gum / DIS, to_dis(("NN", "joint-list", "Go y'", "all au")))
    row = load(gum)["validation"][0]
    assert [row["text"][word["start"] : word["end"]] for word in row["words"]] == ["Go", "y'", "all", "au"]
    assert edu_texts(row) == ["Go y'", "all au"]


def test_an_edu_over_two_sentences_is_kept_and_reported(gum, load, capsys):
    write_gum_document(gum, NAME, [["Wait."], ["No, go on."]], "Wait. No, go on.")
    edit(gum / CONLLU, "\tNo" + "\t_" * 7 + "\tDiscourse=x", "\tNo" + "\t_" * 8)
    assert [edu_texts(row) for row in load(gum)["validation"]] == [["Wait. No, go on."]]
    assert "joined two sentences that share an EDU" in capsys.readouterr().err


def test_reddit_gentle_and_unlisted_documents_are_skipped_aloud(gum, load, capsys):
    write_gum_document(gum, "GUM_reddit_cats", [["___ __"]], "___ __")
    for name in ("GENTLE_poetry_road", "GUM_news_draft"):
        write_gum_document(gum, name, [["Yes."]], "Yes.")
    edit(gum / "splits.md", "## dev", "* GUM_reddit_cats\n## test2\n* GENTLE_poetry_road\n## dev")
    assert load(gum).num_rows == {"train": 40, "validation": 10, "test": 20}
    printed = capsys.readouterr().err
    for name in ("GUM_reddit_cats", "GENTLE_poetry_road", "GUM_news_draft"):
        assert f"Skipped 1 document(s), such as {name}" in printed


def test_only_reddit_files_stop_with_the_count_and_the_reason(tmp_path, load):
    write_gum_document(tmp_path, "GUM_reddit_cats", [["___ __"]], "___ __")
    write(tmp_path / "splits.md", "## train\n* GUM_reddit_cats\n")
    with pytest.raises(FormatError, match=r"no sentences for train.*Skipped 1 document.*underscores"):
        load(tmp_path)


def test_editing_a_file_refreshes_the_cache(gum, load):
    def labels():
        return {relation["label"] for row in load(gum)["validation"] for relation in row["relations"]}

    assert "contingency-exception" not in labels()
    edit(gum / DIS, "contingency-condition", "contingency-exception")
    assert "contingency-exception" in labels()


def test_windows_files_give_the_same_rows(gum, load):
    clean = list(load(gum)["validation"])
    for name in (CONLLU, DIS, "splits.md"):
        (gum / name).write_bytes((gum / name).read_text().replace("\n", "\r\n").encode("utf-8-sig"))
    assert list(load(gum)["validation"]) == clean


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        (CONLLU, "\t_\tDiscourse", " Discourse", r"ferry\.conllu:5: expected 10 tab-sep"),
        (CONLLU, "# text = ", "# text = Oh ", r"ferry\.conllu:5: the token is .* goes on 'Oh"),
        (CONLLU, "# text", "# words", r"ferry\.conllu:5: .*no '# text ='"),
        (CONLLU, "Discourse=x", "_", r"ferry\.conllu:5: .*no 'Discourse='"),
        (CONLLU, "\t_\n", "\tDiscourse=x\n", r"ferry\.dis: has 22 EDUs, but .* has 23"),
        (DIS, "We left early_!", "We sang_!", r"ferry\.dis: EDU \d+ is 'We sang'"),
        (DIS, "( Root", "( Rot", r"ferry\.dis:1: expected a node"),
        ("splits.md", "## dev", f"* {NAME}\n## dev", r"splits\.md:\d+: .*under both train and dev"),
    ],
)
def test_a_broken_file_is_named(gum, load, name, old, new, message):
    edit(gum / name, old, new)
    with pytest.raises(FormatError, match=message):
        load(gum)


@pytest.mark.parametrize("name", [CONLLU, DIS, "splits.md", "rst"])
def test_a_missing_part_is_named(gum, load, name):
    shutil.move(gum / name, gum.parent / "elsewhere")
    with pytest.raises(FormatError, match=f"{name.rpartition('/')[2]}.*: missing"):
        load(gum)
