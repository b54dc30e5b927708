import io
import json
import os
import socket
import subprocess
import sys
import threading

import pytest

from lmgc_hf.cli.main import main
from lmgc_hf.document import Document
from lmgc_hf.pipelines.pipeline import load_pipeline
from lmgc_hf.text.blocks import LAYOUTS
from tests.commands import files_in, json_lines
from tests.document.examples import document

TEXT = "We left the café because it rained.\nIt’s closed now, so we went home."
EDUS = [["Although it was late,", "we kept working."], ["Then we left."]]


@pytest.fixture
def parse(lmgc, tiny_model_dir):
    return lambda *arguments, **kwargs: lmgc("parse", "--model", tiny_model_dir, *arguments, **kwargs)


def without_scores(record):
    return {**record, "relations": [{**relation, "score": None} for relation in record["relations"]]}


def test_text_and_standard_input_give_the_pipelines_result(parse, tiny_model_dir):
    expected = load_pipeline(str(tiny_model_dir))(TEXT)
    assert parse("--text", TEXT) == (0, f"{Document.from_dict(expected)}\n", "")
    assert json_lines(parse("--to", "json", stdin=TEXT.encode())[1]) == [expected]


def test_a_folder_in_many_encodings_with_one_bad_file(parse, tmp_path):
    (tmp_path / "in").mkdir()
    for encoding in ("utf-8", "utf-8-sig", "utf-16", "cp1252"):
        (tmp_path / "in" / f"{encoding}.txt").write_bytes(TEXT.encode(encoding))
    (tmp_path / "in" / "damaged.txt").write_bytes(b"\x81")
    status, _, err = parse("in", "--to", "dis", "-o", "out")
    assert status == 1 and "damaged.txt:1: byte 0x81" in err and "cp1252.txt:1: " in err
    assert parse("in/cp1252.txt", "--encoding", "cp1252", "--to", "dis", "-o", "out")[0] == 0
    assert files_in(tmp_path / "out") == ["cp1252.dis", "utf-16.dis", "utf-8-sig.dis", "utf-8.dis"]
    assert len({path.read_bytes() for path in (tmp_path / "out").iterdir()}) == 1


def test_json_lines_take_every_input_form_and_bad_lines_fail_alone(parse):
    records = [
        {"id": "a", "text": "Go.", "source": "ignored"},
        {"id": "b", "edus": [["Go", ""]]},
        {"id": "c", "edus": EDUS},
        {"body": "Go."},
        {"id": "e", "words": [["Go", "."]]},
        {"id": "f", "sentences": ["Go. Now."]},
        "Go.",
    ]
    status, out, err = parse("--to", "json", stdin="\n".join([*map(json.dumps, records), "{oops"]).encode())
    assert [each["id"] for each in json_lines(out)] == ["a", "c", "e", "f", ""]
    assert status == 1 and sorted(line.split(":")[3] for line in err.splitlines()) == ["2", "4", "8"]


@pytest.mark.parametrize("name", ["rs3", "dis", "rsd", "json"])
def test_an_annotated_file_keeps_its_edus_and_gets_a_tree_a_sentence(parse, name):
    document(EDUS, [(0, 2, 3, "NS", "old"), (0, 1, 2, "NS", "old")]).write(f"a.{name}")
    assert parse(f"a.{name}", "-o", "b.json")[0] == 0
    parsed = Document.read("b.json")
    assert parsed.edus_by_sentence() == EDUS
    assert [(root.start, root.end) for root in parsed.roots] == [(0, 2), (2, 3)]
    assert "old" not in {node.label for node in parsed.nodes()}


def test_a_key_that_only_has_the_name_of_an_input_form_is_ignored(parse):
    extras = [{"words": 5}, {"sentences": 1, "edus": "2"}, {"words": ["Go", "."]}, {"edus": []}]
    records = [{"text": "Go."} | extra for extra in extras] + [{"text": 3, "edus": [["Go."]]}]
    status, out, err = parse("--to", "json", stdin="\n".join(map(json.dumps, records)).encode())
    assert (status, err) == (0, "") and [each["text"] for each in json_lines(out)] == ["Go."] * 5
    status, _, err = parse(stdin=b'{"text": "Go.", "sentences": ["Go."]}')
    assert status == 0 and 'only "text" is read' in err


def test_each_line_of_an_open_pipe_is_answered_at_once(tiny_model_dir, monkeypatch):
    """The next line is written only when the last has been answered."""
    reading, writing = os.pipe()
    answers = []

    class Client(io.StringIO):
        def write(self, text):
            if text:
                answers.extend(json_lines(text))
                os.write(writing, b'{"text": "Stop."}\n{oops\n') if len(answers) == 1 else os.close(writing)

    os.write(writing, b'{"text": "Go."}\n')
    giving_up = threading.Timer(60, os.close, [writing])
    giving_up.start()
    with open(reading) as stdin:
        monkeypatch.setattr(sys, "stdin", stdin)
        monkeypatch.setattr(sys, "stdout", Client())
        main(["parse", "--to", "json", "--model", str(tiny_model_dir)])
    giving_up.cancel()
    assert [each["text"] for each in answers] == ["Go.", "Stop."]


@pytest.mark.parametrize(
    ("name", "content", "kind"),
    [
        ("a.txt", r"{\rtf1\ansi We left.}", "RTF"),
        ("a.odt", "We left.", "ODT"),
        ("a.xml", "<?xml version='1.0'?><TEI>We left.</TEI>", "XML"),
    ],
)
def test_other_formats_are_not_taken_for_prose(parse, tmp_path, name, content, kind):
    (tmp_path / name).write_text(content)
    status, out, err = parse(name, stdin=content.encode())
    assert (status, out) == (1, "") and f"this is {kind}" in err
    assert parse(name, "--from", "text", "--no-parse", stdin=content.encode())[0] == 0


def test_rs3_is_recognised_under_another_suffix(parse, tmp_path):
    for name in ("a.xml", "a.txt"):
        document(EDUS).write(name, "rs3")
    assert parse("a.xml", "--to", "edus")[1].splitlines() == [*EDUS[0], *EDUS[1]]
    assert "begins like rs3" in parse("a.txt", "--to", "edus")[2]


def test_markdown_may_begin_with_a_tag(parse, tmp_path):
    (tmp_path / "a.md").write_text('<!-- logo -->\n<p align="center">Pumps</p>')
    assert parse("a.md", "--no-parse")[::2] == (0, "")


def test_resegmenting_ignores_the_files_edus(parse, tmp_path):
    (tmp_path / "a.edus").write_text("We left. It rained.\n")
    assert parse("a.edus", "--to", "edus")[1] == "We left. It rained.\n"
    assert "left.\n" in parse("a.edus", "--to", "edus", "--resegment")[1]


@pytest.mark.parametrize("name", ["tok", "conllu"])
def test_disrpt_keeps_its_tokens_and_its_marks_are_not_copied(parse, tmp_path, name):
    tokens = ["We", "did", "n't", "e-mail", "New York", ",", "so", "it", "stayed", "."]
    outputs = set()
    for mark in ("Seg=B-seg", "Seg=O"):
        rows = [f"{number}\t{token}\tlemma" + "\t_" * 6 for number, token in enumerate(tokens, 1)]
        (tmp_path / f"a.{name}").write_text("".join(f"{row}\t{mark}\n" for row in rows))
        status, out, err = parse(f"a.{name}", "--to", name)
        assert (status, err) == (0, "")
        assert [line.rpartition("\t")[0] for line in out.splitlines()[1:-1]] == rows
        outputs.add(out)
    assert len(outputs) == 1


def test_options_reach_the_pipeline(parse):
    def parsed(*options):
        stdin = json.dumps({"edus": EDUS}).encode()
        return json_lines(parse("--to", "json", *options, stdin=stdin)[1])[0]

    assert parsed("--no-parse")["relations"] == []
    alternatives = parsed("--top-k", 2, "--no-rerank", "--batch-size", 1)["sentences"][0]["alternatives"]
    assert [each["reranker_score"] for each in alternatives] == [None, None]


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*holds only EDUs")
def test_document_scope_gives_one_tree_over_an_annotated_files_own_edus(lmgc):
    edus = [*EDUS, ["Wait. No, go on", "if", "you can."]]
    names = ["rs3", "dis", "rsd", "edus", "conllu", "tok", "json"]
    for name in names:
        document(edus).write(f"in/a.{name}")
    command = "parse", "--model", "fast", "--scope", "document"
    assert lmgc(*command, "--text", "Go.")[0] == 0  # The first use shows the backbone's download.
    assert lmgc(*command, "in", "--to", "rs3", "-o", "out/") == (0, "", "")
    parsed = list(Document.read_all("out"))
    assert len(parsed) == len(names)
    for each in parsed:
        assert [(root.start, root.end) for root in each.roots] == [(0, 6)]
        assert [edu.text.replace(" ", "") for edu in each.edus] == [
            edu.text.replace(" ", "") for edu in document(edus).edus
        ]
    assert lmgc(*command, "in/a.json", "--min-score", 1, "-o", "a.json")[0] == 0
    assert [(root.start, root.end) for root in Document.read("a.json").roots] == [(0, 2), (2, 3), (3, 6)]


def test_the_layout_can_be_chosen(parse):
    results = [parse("--text", "- Go\n- Stop\nnow", "--to", "json", "--layout", each)[1] for each in LAYOUTS]
    counts = [len(json.loads(result)["sentences"]) for result in results]
    assert dict(zip(LAYOUTS, counts, strict=True)) == {"auto": 2, "lines": 3, "prose": 1}
    blocks = [len(json.loads(result).get("blocks", ())) for result in results]
    assert dict(zip(LAYOUTS, blocks, strict=True)) == {"auto": 0, "lines": 3, "prose": 1}


def test_rs3_declares_the_models_relations(parse, tiny_model_dir):
    parse("--text", "Go", "-o", "a.rs3")
    configs = [json.loads(path.read_text()) for path in tiny_model_dir.glob("*/config.json")]
    labels = {label for config in configs for _, label in config.get("relations", [])}
    assert {name for name, _ in Document.read("a.rs3").inventory} == labels != set()


def test_a_finished_folder_needs_no_model(lmgc, tmp_path):
    (tmp_path / "a.txt").write_text("Go.")
    (tmp_path / "a.rs3").write_text("finished")
    status, _, err = lmgc("parse", ".", "--to", "rs3", "-o", ".", "--skip-existing", "--model", "./absent")
    assert (status, err) == (0, "lmgc: skipped 1 already in .\n")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["a.txt", "--text", "Go."], "not both"),
        (["--text", "Go.", "--top-k", 2], "--to json"),
        (["--text", "Go.", "--min-score", 0.5], "needs --scope document"),
        (["--text", "Go.", "--scope", "document", "--no-parse"], "does not go with --no-parse"),
        (["--text", "Go.", "--scope", "document", "--to", "edus"], "edus format cannot hold"),
        (["--text", "Go.", "-o", "a.odt"], "with --to"),
        (["--text", "Go.", "--device", "nowhere"], "nowhere"),
    ],
)
def test_mistakes_are_explained(parse, arguments, message):
    status, out, err = parse(*arguments)
    assert (status, out) == (1, "") and message in err


@pytest.mark.slow
def test_two_ranks_give_each_document_once_and_in_order(parse, tiny_model_dir, tmp_path):
    records = [{"id": number, "text": f"We left at {number} because it rained."} for number in range(5)]
    (tmp_path / "in.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))
    with socket.create_server(("127.0.0.1", 0)) as free:
        group = {"WORLD_SIZE": "2", "MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(free.getsockname()[1])}
    command = [
        sys.executable,
        "-m",
        "lmgc_hf",
        "parse",
        "in.jsonl",
        "--to",
        "json",
        "--model",
        tiny_model_dir,
    ]
    ranks = [
        subprocess.Popen(command, env=os.environ | group | {"RANK": rank}, stdout=subprocess.PIPE, text=True)
        for rank in "01"
    ]
    try:
        shared = "".join(rank.communicate(timeout=300)[0] for rank in ranks)
    finally:
        for rank in ranks:
            rank.kill()
    assert [rank.returncode for rank in ranks] == [0, 0]
    alone = json_lines(parse("in.jsonl", "--to", "json")[1])
    assert [*map(without_scores, json_lines(shared))] == [*map(without_scores, alone)]
    assert [each["id"] for each in alone] == [0, 1, 2, 3, 4]


@pytest.mark.parametrize("options", [[], ["--resegment"]])
def test_a_records_own_keys_stay_and_one_that_a_result_needs_is_renamed(parse, options):
    record = {"id": 7, "text": "We left because it rained.", "stars": 2, "words": 5, "sentences": 1}
    first = parse("--to", "json", stdin=json.dumps(record).encode())[1]
    for [result] in map(json_lines, (first, parse("--to", "json", *options, stdin=first.encode())[1])):
        assert [result[key] for key in ("id", "stars", "words", "input_sentences")] == [7, 2, 5, 1]
        assert result["sentences"] == [{"start": 0, "end": 26}]


def test_an_english_model_names_each_document_in_another_language(parse):
    records = [{"id": "a", "text": "Мы ушли рано."}, {"id": "b", "text": "We left."}, {"text": "他走了。"}]
    status, out, err = parse("--to", "json", stdin="\n".join(map(json.dumps, records)).encode())
    assert [line.split(": ")[2] for line in err.splitlines()] == ["a", "<stdin>:3"]
    assert status == 0 and [each["id"] for each in json_lines(out)] == ["a", "b", ""]


@pytest.mark.parametrize("record", [{"edus": EDUS}, {"sentences": ["Go. Now."]}, {"words": [["Go", "."]]}])
def test_resegmenting_leaves_the_pieces_that_a_record_gives_as_its_input(parse, record):
    stdin = json.dumps(record).encode()
    assert parse("--to", "json", "--resegment", stdin=stdin) == parse("--to", "json", stdin=stdin)


def test_a_blank_result_is_parsed_again_as_it_is(parse):
    blank = {"id": "a", "text": " ", "sentences": [], "edus": [], "relations": []}
    assert json_lines(parse("--to", "json", stdin=json.dumps(blank).encode())[1]) == [blank]
