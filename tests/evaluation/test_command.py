import argparse
import json
import re

import pytest

from lmgc_hf.cli import evaluate
from lmgc_hf.cli.main import main
from lmgc_hf.data.candidates import read_candidates, write_candidates
from lmgc_hf.data.gum import read_gum
from lmgc_hf.data.rows import document_rows, row_to_sentence, task_rows
from lmgc_hf.document.sentence import Candidate, Sentence
from lmgc_hf.errors import FormatError
from lmgc_hf.metrics import ParsevalMetric, SegmentationMetric
from lmgc_hf.models.rst import Options
from lmgc_hf.text.printing import Table
from lmgc_hf.text.words import split_words
from tests.data.sentences import edu_texts


@pytest.fixture
def run(tiny_gum, tiny_model_dir, capsys):
    def run(*options, model=tiny_model_dir, data=("--data_dir", tiny_gum, "--bootstrap_samples", 200)):
        parser = argparse.ArgumentParser()
        evaluate.add_arguments(parser)
        assert evaluate.run(parser.parse_args(map(str, [*data, "--model", model, *options]))) == 0
        printed = capsys.readouterr().out
        return json.loads(printed) if "--json" in options else printed

    return run


@pytest.fixture
def rows(tiny_gum):
    return [row for document in read_gum(tiny_gum).splits["test"] for row in document_rows(document)]


@pytest.mark.parametrize(("pick", "rerank"), [("reranked", True), ("base", False)])
def test_scores_equal_the_metrics_over_the_pipeline(run, rows, tiny_parser, pick, rerank):
    def metric(kind, task, given):
        references = task_rows(rows, task)
        predictions = tiny_parser([given(row) for row in references], rerank=rerank)
        return kind(keep_in_memory=True).compute(predictions=predictions, references=references)

    tasks = run("--json")["systems"]["Reranked"]["tasks"]
    segmentation = metric(SegmentationMetric, "a", lambda row: {"sentences": [row["text"]]})
    assert tasks["a"][pick]["segmentation"] == segmentation["f1"]
    for task, given in (
        ("b", lambda row: {"edus": [edu_texts(row)]}),
        ("c", lambda row: {"sentences": [row["text"]]}),
    ):
        scores = tasks[task][pick]
        expected = {
            "span": scores["span"],
            "nuclearity": scores["nuclearity"],
            "relation": scores["relation_fine"],
        }
        assert metric(ParsevalMetric, task, given) == expected


def test_printed_tables_name_their_metrics(run):
    printed = run(
        "--split", "dev", "--text", "lowercase", "--documents", "--calibration", "--by-genre", "--sweep", 1
    )
    for words in (
        "GUM, validation split, lowercase text.",
        "Task a, segmentation: EDU boundaries inside sentences (10 sentences)",
        "Task b, parsing from gold EDUs: RST-Parseval F1 (7 sentences)",
        "Task c, parsing from predicted EDUs: original Parseval F1 (9 sentences)",
        *("Oracle", "Random pick", "Relation (fine)", "paired bootstrap", "Whole documents", "By genre"),
        *("Expected calibration error", "by the number of trees"),
    ):
        assert words in printed


def test_report_has_every_table_and_picture(run, tiny_model_dir, tmp_path):
    name = "<b>$^$|x@20"
    results = run("--json", "--report", tmp_path, "--max-sentences", 12, model=f"{name}={tiny_model_dir}")
    page = (tmp_path / "report.md").read_text()
    assert json.loads((tmp_path / "results.json").read_text()) == results
    assert list(map(int, re.findall(r"## Table (\d+)", page))) == [2, 3, 4, 5, 7, 8, *range(12, 18)]
    assert re.findall(r"## Figure (\d+)", page) == ["4", "5", "6"]
    assert page.count("Not measured") == 1  # No reranker here has scheme p.
    pictures = re.findall(r"\]\((.+)\)", page)
    assert len(pictures) == 4 and all((tmp_path / each).read_bytes()[1:4] == b"PNG" for each in pictures)
    relation = results["systems"][name]["tasks"]["b"]["reranked"]["relation"]
    assert re.search(rf"\| \\<b\\>\\\$\^\\\$\\\|x \| 20 \|.*\| {relation:.2f} \|", page)


def test_names_stay_text_and_figures_line_up():
    table = Table("T", ["", "F1"], [["a\x1b[2J\nb", "9.50†"], ["[x](y)", "10.00"]])
    assert table.to_text().splitlines()[2:] == ["a\ufffd[2J b   9.50†", "[x](y)   10.00"]
    assert r"| \[x\](y) | 10.00 |" in table.to_markdown()


def write_gold(path, rows):
    write_candidates(
        path, [row["id"] for row in rows], [[Candidate(row_to_sentence(row), 0.0)] for row in rows]
    )


def test_gold_scores_100_and_a_file_one_token_short_is_refused(run, rows, tiny_gum, tmp_path):
    path = tmp_path / "own.jsonl"
    rows = task_rows(rows, "c")
    write_gold(path, rows)
    assert re.search(
        r"RST-Parseval F1 \(14 sentences\)(.*\n){4}Base parser( +100\.00){4}", run("--candidates", path)
    )

    edus = [*rows[0]["edus"][:-1], rows[0]["edus"][-1] | {"end": len(rows[0]["text"]) - 1}]
    write_gold(path, [rows[0] | {"text": rows[0]["text"][:-1], "edus": edus}, *rows[1:]])
    with pytest.raises(FormatError, match=rf"own\.jsonl: sentence '{rows[0]['id']}' reads"):
        run("--candidates", path)
    assert main(["evaluate", "--data_dir", str(tiny_gum), "--candidates", str(path)]) == 1
    write_gold(path, task_rows(rows, "b")[1:])
    with pytest.raises(FormatError, match="lacks 1 of the 14 sentences of task b"):
        run("--candidates", path)


@pytest.mark.parametrize(("task", "stage"), [("a", "segmentations"), ("b", "trees")])
def test_a_file_of_the_model_s_own_candidates_scores_as_the_model(
    run, rows, tiny_parser, tmp_path, task, stage
):
    rows, model = task_rows(rows, task), tiny_parser.model
    sentences = [
        Sentence(row["text"], split_words(row["text"])) if task == "a" else row_to_sentence(row)
        for row in rows
    ]
    proposed = [getattr(analysis, stage) for analysis in model.decode(sentences, Options(rerank=False))]
    write_candidates(tmp_path / "own.jsonl", [row["id"] for row in rows], [group[::-1] for group in proposed])
    from_file = run("--json", "--candidates", tmp_path / "own.jsonl")["systems"]["Reranked"]["tasks"]
    assert from_file == {task: run("--json")["systems"]["Reranked"]["tasks"][task]}

    run("--candidates", tmp_path / "own.jsonl", "--output", tmp_path / "out.jsonl", data=())
    written = [
        {each.sentence for each in group} for group in read_candidates(tmp_path / "out.jsonl").values()
    ]
    assert written == [{each.sentence for each in group} for group in proposed]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--baseline", "GPT"], "--baseline 'GPT' is none of the systems: Reranked"),
        (["--model", "x=a", "x=b"], "two systems are named 'x'"),
        (["--documents", "--max_words", 9], "needs whole documents"),
        (["--output", "out.jsonl"], "--output writes the --candidates"),
        (["--candidates", "own.jsonl", "--calibration"], "does not go with --candidates"),
        (["--max_words", 1], "no test sentence is short enough"),
    ],
)
def test_options_that_cannot_work_are_refused(run, options, message):
    with pytest.raises(ValueError, match=message):
        run(*options)
