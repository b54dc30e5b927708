import json

import pytest

from lmgc_hf.cli.main import main
from lmgc_hf.data.corpus import read_corpus
from lmgc_hf.data.whole_documents import rebuild_documents
from lmgc_hf.document import Document
from lmgc_hf.document.trees import Relation
from lmgc_hf.metrics import ParsevalMetric

TEXT = "Aa bb. Cc dd. Ee."


def record(starts, *relations):
    ends = [start - 1 for start in starts[1:]] + [len(TEXT)]
    return {
        "text": TEXT,
        "sentences": [{"start": start, "end": end} for start, end in ((0, 6), (7, 13), (14, 17))],
        "edus": [{"start": start, "end": end} for start, end in zip(starts, ends, strict=True)],
        "relations": [Relation(*relation).to_dict() for relation in relations],
    }


GOLD = record([0, 3, 7, 14], (0, 3, 4, "NN", "joint"), (0, 2, 3, "NS", "cause"), (0, 1, 2, "SN", "source"))


def test_the_metric_scores_all_nodes_and_those_above_the_sentence():
    # The first sentence is left whole; the root is right; the middle node has another nuclearity.
    predicted = record([0, 7, 14], (0, 2, 3, "NN", "joint"), (0, 1, 2, "SN", "cause"))
    scores = ParsevalMetric().compute(predictions=[predicted], references=[GOLD], scope="document")
    assert scores == {
        **{"span": 80, "nuclearity": 40, "relation": 80, "full": 40},
        **{"above_sentence_span": 100, "above_sentence_nuclearity": 50},
        **{"above_sentence_relation": 100, "above_sentence_full": 50},
    }


def test_the_metric_refuses_a_forest():
    forest = {**GOLD, "relations": GOLD["relations"][1:]}
    with pytest.raises(ValueError, match=r"predictions\[0\].*not one binary tree"):
        ParsevalMetric().compute(predictions=[forest], references=[GOLD], scope="document")


def test_the_command_agrees_with_the_metric_on_the_pipelines_results(
    tiny_gum, tiny_model_dir, tiny_parser, capsys
):
    command = [
        "evaluate",
        "--scope",
        "document",
        "--data_dir",
        str(tiny_gum),
        "--model",
        f"A={tiny_model_dir}",
    ]
    assert main([*command, "--json"]) == 0
    system = json.loads(capsys.readouterr().out)["systems"]["A"]
    corpus = read_corpus(tiny_gum)
    golds = rebuild_documents(corpus.splits["test"], corpus.trees)
    for condition, inputs in (("gold_edus", golds), ("raw_text", [gold.text for gold in golds])):
        results = tiny_parser(inputs, scope="document")
        scores = ParsevalMetric().compute(
            predictions=results, references=[*map(Document.to_dict, golds)], scope="document"
        )
        fine = system[condition]["fine"]
        assert fine["all"]["full"] == round(scores["full"], 2) > 0
        assert fine["above_sentence"]["span"] == round(scores["above_sentence_span"], 2) > 0
        for row in fine["links"]["by_min_score"]:
            forests = tiny_parser(inputs, scope="document", min_score=row["min_score"])
            dropped = sum(len(forest["edus"]) - 1 - len(forest["relations"]) for forest in forests)
            assert row["coverage"] == round(100 - 100 * dropped / fine["links"]["count"], 2)

    assert main([*command, f"B={tiny_model_dir}", "--baseline", "A", "--by_genre"]) == 0
    text = capsys.readouterr().out
    assert all(part in text for part in ("original Parseval", "Precision", "fiction", "1.0000"))


def test_options_for_sentences_are_refused(tiny_gum, capsys):
    assert main(["evaluate", "--scope", "document", "--data_dir", str(tiny_gum), "--max_words", "9"]) != 0
    assert "--max_words is for scores of sentences" in capsys.readouterr().err
