import io
import json
import sys

import pytest

from lmgc_hf.cli.main import main
from lmgc_hf.document import Document
from tests.commands import files_in, json_lines
from tests.document.examples import document, rain, relations


@pytest.fixture
def corpus(tmp_path):
    rain().write(tmp_path / "in" / "a.rs3")
    rain().write(tmp_path / "in" / "more" / "b.dis")
    return tmp_path / "in"


def test_the_default_is_a_tree_on_stdout(lmgc, corpus):
    assert lmgc("convert", "in/a.rs3") == (0, "[causal-cause]\n├─ N We left\n└─ S because it rained.\n", "")


@pytest.mark.parametrize("name", ["json", "rs3", "dis"])
def test_standard_input_is_recognised(lmgc, name):
    status, out, _ = lmgc("convert", "-", "--to", "rsd", stdin=rain().to_string(name).encode("utf-16"))
    assert (status, out) == (0, rain().to_string("rsd"))


def test_a_folder_is_mirrored_and_a_bad_file_is_named(lmgc, corpus, tmp_path):
    (corpus / "bad.rs3").write_text("<rst>\n<body>")
    (corpus / "notes.pdf").touch()
    status, out, err = lmgc("convert", "in", "missing.dis", "--to", "rsd", "-o", "out")
    assert (status, out) == (1, "")
    assert "bad.rs3:2: not well-formed" in err and "missing.dis: No such file" in err and "notes.pdf" in err
    assert files_in(tmp_path / "out") == ["a.rsd", "more/b.rsd"]
    assert relations(Document.read("out/more/b.rsd")) == relations(rain())


def test_many_documents_go_into_one_json_lines_file(lmgc, corpus, tmp_path):
    assert lmgc("convert", "in", "-o", "all.jsonl")[0] == 0
    assert [each["id"] for each in json_lines((tmp_path / "all.jsonl").read_text())] == ["a", "b"]
    for source in ("in", "all.jsonl"):
        status, out, err = lmgc("convert", source, "--to", "rs3")
        assert (status, out) == (1, "") and "holds one document" in err


def test_a_rerun_can_skip_what_is_finished(lmgc, corpus, tmp_path):
    lmgc("convert", "in", "--to", "rsd", "-o", "in/out/")
    (corpus / "out" / "a.rsd").write_text("finished")
    (corpus / "out" / "more" / "b.rsd").unlink()
    status, _, err = lmgc("convert", "in", "--to", "rsd", "-o", "in/out/", "--skip-existing")
    assert status == 0 and "skipped 1" in err
    assert files_in(corpus / "out") == ["a.rsd", "more/b.rsd"]
    assert (corpus / "out" / "a.rsd").read_text() == "finished"


def test_no_result_replaces_another_or_leaves_the_folder(lmgc, corpus, tmp_path):
    rain().write(corpus / "a.dis")
    (corpus / "c.jsonl").write_text("".join(rain(id).to_string("json") for id in ("../up", "", "x", "x")))
    status, _, err = lmgc("convert", "in", "--to", "svg", "-o", "out")
    assert status == 1 and "c.jsonl:4: an earlier document is also written" in err
    expected = ["a.dis.svg", "a.rs3.svg", "c/2.svg", "c/_up.svg", "c/x.svg", "more/b.svg"]
    assert files_in(tmp_path / "out") == expected


def test_inputs_and_earlier_results_are_not_destroyed(lmgc, corpus, tmp_path):
    assert "would replace in/a.rs3" in lmgc("convert", "in/a.rs3", "-o", "in/a.rs3")[2]
    (tmp_path / "old.json").write_text("old")
    assert lmgc("convert", "missing.rs3", "-o", "old.json", "--overwrite")[0] == 1
    assert (tmp_path / "old.json").read_text() == "old"


def test_a_loss_is_a_one_line_warning(lmgc, corpus):
    assert lmgc("convert", "in/a.rs3", "--to", "edus") == (
        0,
        "We left\nbecause it rained.\n",
        "lmgc: warning: a: the edus format holds only EDUs, so the trees were left out\n",
    )


def test_plain_text_is_pointed_to_parse(lmgc):
    status, _, err = lmgc("convert", "-", stdin=b"We left.")
    assert status == 1 and "lmgc parse" in err


def test_an_undecodable_line_fails_alone(lmgc):
    lines = rain("a").to_string("json").encode() + b"\x81\n" + rain("b").to_string("json").encode()
    status, out, err = lmgc("convert", "-", "--to", "json", stdin=lines)
    assert status == 1 and "<stdin>:2: byte 0x81" in err
    assert [each["id"] for each in json_lines(out)] == ["a", "b"]


def test_different_ids_get_different_files(lmgc, tmp_path):
    long = "https://example.org/" + "news/" * 20
    ids = [f"{long}1", f"{long}2", "a/b", "a?b", "Ab", "aB"]
    (tmp_path / "a.jsonl").write_text("".join(rain(each).to_string("json") for each in ids))
    assert lmgc("convert", "a.jsonl", "--to", "json", "-o", "out/") == (0, "", "")
    assert len({name.casefold() for name in files_in(tmp_path / "out")}) == len(ids)
    assert sorted(each.id for each in Document.read_all("out")) == sorted(ids)
    assert "skipped 6" in lmgc("convert", "a.jsonl", "--to", "json", "-o", "out/", "--skip-existing")[2]


def test_the_encoding_can_be_named(lmgc, tmp_path):
    (tmp_path / "a.edus").write_bytes("Příliš žluťoučký\n".encode("cp1250"))
    assert lmgc("convert", "a.edus", "--to", "edus", "--encoding", "cp1250") == (0, "Příliš žluťoučký\n", "")
    assert Document.read("a.edus", encoding="cp1250").text == "Příliš žluťoučký"
    assert [each.text for each in Document.read_all(".", encoding="cp1250")] == ["Příliš žluťoučký"]


def test_a_tree_fits_the_terminal_and_can_be_folded(lmgc, tmp_path, monkeypatch):
    long = document([["We left " * 9 + "early", "as it rained."]], [(0, 1, 2, "NS", "cause")])
    long.write("a.rs3")
    whole, wrapped = long.to_string("tree"), long.to_string("tree", width=50)
    assert max(map(len, wrapped.splitlines())) <= 50 < max(map(len, whole.splitlines()))
    assert lmgc("convert", "a.rs3", "--width", 50)[1] == Document.read("a.rs3").to_string("tree", width=50)
    monkeypatch.setenv("COLUMNS", "50")
    assert f"{long}\n" == wrapped
    assert [len(lmgc("convert", "a.rs3", *more)[1].splitlines()) for more in ([], ["--width", 0])] == [4, 3]
    lmgc("convert", "a.rs3", "-o", "a.tree")
    assert len((tmp_path / "a.tree").read_text().splitlines()) == 3
    assert lmgc("convert", "a.rs3", "--depth", 0)[1].startswith("(2 EDUs) We left")
    assert "option of the tree format" in lmgc("convert", "a.rs3", "--depth", 1, "--to", "json")[2]


def test_a_bad_line_does_not_give_the_next_document_its_name(lmgc, tmp_path):
    (tmp_path / "a.jsonl").write_text("{oops\n" + rain().to_string("json"))
    assert lmgc("convert", "a.jsonl", "--to", "dis", "-o", "out/")[0] == 1
    assert files_in(tmp_path / "out") == ["a/2.dis"]


def test_wildcards_are_expanded_where_the_shell_leaves_them(lmgc, corpus):
    rain().write("in/[x].rs3")
    assert [
        each["id"] for each in json_lines(lmgc("convert", "in/*/*.dis", "in/[x].rs3", "--to", "json")[1])
    ] == ["b", "[x]"]
    assert "*.none: No such file" in lmgc("convert", "*.none")[2]


def test_no_id_becomes_the_name_of_a_windows_device(lmgc, tmp_path):
    (tmp_path / "a.jsonl").write_text(
        "".join(rain(id).to_string("json") for id in ("CON", "nul.txt", "console"))
    )
    assert lmgc("convert", "a.jsonl", "--to", "dis", "-o", "out/")[0] == 0
    assert files_in(tmp_path / "out/a") == ["_CON.dis", "_nul.txt.dis", "console.dis"]


def test_standard_output_is_utf8_with_lf_where_the_system_would_have_neither(tmp_path, monkeypatch):
    rain("東京").write(tmp_path / "a.json")
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(written := io.BytesIO(), "cp1252", newline="\r\n"))
    assert main(["convert", str(tmp_path / "a.json"), "--to", "json"]) == 0
    assert written.getvalue() == (tmp_path / "a.json").read_bytes()


def test_json_keeps_the_users_own_keys_at_every_level(lmgc):
    record = rain("a").to_dict() | {"source": {"tags": ["x"]}, "words": 5}
    record["edus"][1]["speaker"], record["relations"][0]["note"], record["sentences"][0]["page"] = (
        "Ana",
        None,
        3,
    )
    assert json_lines(lmgc("convert", "-", "--to", "json", stdin=json.dumps(record).encode())[1]) == [record]
