import json

import pytest

from lmgc_hf.cli.main import main
from lmgc_hf.data.corpus import CorpusSentence, corpus_document
from lmgc_hf.data.reading import read_corpus
from lmgc_hf.document import Document
from lmgc_hf.document.trees import Relation
from lmgc_hf.evaluation.documents import running_text_scores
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
    golds = read_corpus(tiny_gum).splits["test"]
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


def test_running_text_is_scored_with_the_sentences_that_were_found():
    pieces = [
        CorpusSentence("Log", [(0, 3)]),
        CorpusSentence("We left as it rained.", [(0, 7), (8, 21)], starts_paragraph=True),
        CorpusSentence("Go and see.", [(0, 2), (3, 11)]),
    ]
    gold = corpus_document(
        "log", "", pieces, (Relation(1, 3, 4, "NN", "joint"), Relation(1, 2, 3, "NS", "cause"))
    )
    assert gold.text == "Log\n\nWe left as it rained. Go and see."
    # The heading is fused with the first EDU, and the last relation has no gold to be compared with.
    result = {
        "text": gold.text,
        "sentences": [{"start": 0, "end": 26}, {"start": 27, "end": 38}],
        "edus": [{"start": a, "end": b} for a, b in ((0, 12), (13, 26), (27, 29), (30, 38))],
        "relations": [Relation(0, 1, 2, "NS", "cause").to_dict(), Relation(2, 3, 4, "NN", "joint").to_dict()],
    }
    expected = {"sentences": 80, "segmentation": 100, "disrpt": 800 / 9}
    expected |= dict.fromkeys(("span", "nuclearity", "relation", "relation_fine"), 50)
    assert running_text_scores([gold], [Document.from_dict(result)], {}) == pytest.approx(expected)
