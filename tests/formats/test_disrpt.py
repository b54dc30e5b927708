import pytest

from lmgc_hf.document import Document
from lmgc_hf.errors import FormatError
from tests.document.examples import document, read, texts


def table(*lines):
    """A row is "id form misc"; comments and blank lines stand as they are."""
    return "".join(
        "{}\t{}\t_\t_\t_\t_\t_\t_\t_\t{}\n".format(*line.split()) if line[:1].isdigit() else f"{line}\n"
        for line in lines
    )


CONLLU = table(
    "# newdoc id = d1",
    *("1 We Seg=B-seg", "2-3 didn't _", "2 did Seg=O", "3 n't Seg=O", "3.1 go _"),
    *("4 so Entity=1|Seg=B-seg", "5 there SpaceAfter=No|Seg=O", "6 . Seg=O", ""),
    *("1 # Seg=B-seg", ""),
).replace("We\t_", "We\twe")


def test_tokens_sentences_and_edus(tmp_path):
    annotated = read(tmp_path, "a.conllu", CONLLU)
    assert annotated.id == "d1"
    assert annotated.edus_by_sentence() == [["We didn't", "so there."], ["#"]]
    words = [annotated.text[start:end] for start, end in annotated.words]
    assert words == ["We", "did", "n't", "so", "there", ".", "#"]


def test_other_columns_survive_in_their_own_format_and_are_reported_in_others(tmp_path):
    annotated = read(tmp_path, "a.conllu", CONLLU)
    assert annotated.to_string("conllu") == CONLLU
    with pytest.warns(UserWarning, match="lemmas"):
        assert read(tmp_path, "a.json", annotated.to_string("json")).words == annotated.words


@pytest.mark.parametrize("mark", ["BeginSeg=Yes", "Discourse=ROOT:1:0"])
def test_older_marks_and_headers(tmp_path, mark):
    content = table("# newdoc_id = old", f"1 Go {mark}", "2 on _", f"3 now {mark}")
    annotated = read(tmp_path, "a.tok", content)
    assert (annotated.id, texts(annotated), annotated.sentences) == ("old", ["Go on", "now"], [])
    assert annotated.to_string("tok").count("Seg=B-seg") == 2


@pytest.mark.parametrize("header", ["# newdoc id = x", "# a comment"])
def test_a_tok_file_holds_several_documents(tmp_path, header):
    (tmp_path / "a.tok").write_text(table(header, "1 Go Seg=B-seg", "", header, "1 Stay Seg=B-seg"))
    assert [each.text for each in Document.read_all(tmp_path / "a.tok")] == ["Go", "Stay"]


def test_tok_numbers_run_through_and_conllu_numbers_restart():
    parsed = document([["Go", "now."], ["Stay"]], id="d")
    assert parsed.to_string("tok") == table(
        "# newdoc id = d", "1 Go Seg=B-seg", "2 now Seg=B-seg", "3 . Seg=O", "4 Stay Seg=B-seg", ""
    )
    assert parsed.to_string("conllu") == table(
        *("# newdoc id = d", "# sent_id = d-1", "# text = Go now."),
        *("1 Go Seg=B-seg", "2 now Seg=B-seg|SpaceAfter=No", "3 . Seg=O", ""),
        *("# sent_id = d-2", "# text = Stay", "1 Stay Seg=B-seg", ""),
    )


def test_a_short_row_is_named_by_its_line(tmp_path):
    (tmp_path / "a.conllu").write_text(CONLLU + "# newdoc id = d2\n1\tGo\n")
    with pytest.raises(FormatError, match=r"a\.conllu:14: expected 10 tab-separated columns, found 2"):
        list(Document.read_all(tmp_path / "a.conllu"))


def test_comments_before_a_new_document_stay_with_their_sentence(tmp_path):
    row = "1\tGo" + "\t_" * 7 + "\tSeg=B-seg"
    blocks = [f"# sent_id = {name}-1\n# newdoc id = {name}\n# text = Go\n{row}\n\n" for name in "ab"]
    (tmp_path / "a.conllu").write_text("".join(blocks))
    assert [each.to_string("conllu") for each in Document.read_all(tmp_path / "a.conllu")] == blocks
