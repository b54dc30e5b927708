import json
from dataclasses import replace
from types import SimpleNamespace

import pytest

from lmgc_hf.evaluation.breakdowns import NO_NODE, relation_outcomes
from lmgc_hf.evaluation.results import gather_results
from lmgc_hf.evaluation.summary import summarize, summarize_in_detail
from lmgc_hf.evaluation.systems import Plan, run_systems
from lmgc_hf.evaluation.tables import task_tables
from lmgc_hf.evaluation.tasks import gold_labels
from lmgc_hf.text.words import split_words
from tests.data.sentences import analysis
from tests.evaluation.scripted import ScriptedModel, row_of

CAUSE = ("NS", "causal-cause", "We left", "because it rained.")
CONDITION = ("SN", "contingency-condition", "If so,", "stay.")
ROWS = [row_of(CAUSE), row_of(CONDITION, genre="fiction"), row_of("Yes.", genre="fiction")]


def model():
    """The base misses the first boundary and relation. Reranking mends them, and spoils the other."""
    return ScriptedModel(
        "We left because it rained.",
        ("NN", "joint-list", *CAUSE[2:]),
        ("NS", "causal-result", *CAUSE[2:]),
        CAUSE,
        CONDITION,
        ("SN", "context-circumstance", *CONDITION[2:]),
        "Yes.",
    )


def evaluate(rows, models, **settings):
    plan = Plan(bootstrap_samples=500, **settings)
    loaders = {name: lambda each=each: SimpleNamespace(model=each) for name, each in models.items()}
    return gather_results(run_systems(loaders, rows, gold_labels(rows), plan), plan)


def test_summary_equals_counts_made_on_paper():
    summary = json.loads(json.dumps(summarize(model(), ROWS)))
    assert summary["sentences"] == {"segmentation": 3, "gold_edus": 2, "predicted_edus": 3}
    assert summary["base"] == {
        "segmentation": {"precision": 100, "recall": 50, "f1": 66.67},
        "gold_edus": {"span": 100, "nuclearity": 75, "relation": 50, "relation_fine": 50},
        "predicted_edus": dict.fromkeys(("span", "nuclearity", "relation", "relation_fine"), 66.67),
    }
    reranked = {"span": 100, "nuclearity": 100, "relation": 75, "relation_fine": 50}
    assert summary["reranked"]["gold_edus"] == summary["reranked"]["predicted_edus"] == reranked
    assert set(summary["oracle"]["gold_edus"].values()) == {100}


def test_detailed_summary_equals_counts_made_on_paper():
    def one_edu_each(texts, **options):
        whole = [[{"start": 0, "end": len(text)}] for text in texts]
        return [
            {"text": text, "sentences": spans, "edus": spans, "relations": []}
            for text, spans in zip(texts, whole, strict=True)
        ]

    one_edu_each.model = model()
    summary = json.loads(json.dumps(summarize_in_detail(one_edu_each, ROWS)))
    assert summary.items() >= summarize(model(), ROWS).items()
    assert summary["documents"]["reranked"]["sentences"] == 50
    assert summary["genres"] == {
        "fiction": {"sentences": 2, "segmentation": 100, "gold_edus": 50, "predicted_edus": 50},
        "news": {"sentences": 1, "segmentation": 100, "gold_edus": 100, "predicted_edus": 100},
    }
    assert summary["classes"] == {
        "span": {"nodes": 2, "reranked": 100, "base": 66.67},
        "causal": {"nodes": 1, "reranked": 100, "base": 0},
        "contingency": {"nodes": 1, "reranked": 0, "base": 100},
    }
    assert summary["labels"]["causal-cause"] == {"nodes": 1, "reranked": 0, "base": 0}


def test_summary_leaves_out_empty_tasks_and_keeps_the_mode():
    scripted = model().train()
    assert summarize(scripted, ROWS[2:])["sentences"] == {"segmentation": 1, "predicted_edus": 1}
    assert scripted.training


def test_the_model_sees_no_gold_and_nothing_twice():
    scripted = model()
    summarize(scripted, ROWS * 2)
    raw, segmented = scripted.seen[:3], scripted.seen[3:]
    assert all((each.words, each.edu_starts) == (split_words(each.text), None) for each in raw)
    # Only the base segmenter's one wrong answer was still to be parsed.
    assert segmented == [replace(analysis("We left because it rained."), tree=None)]


def test_breakdowns_and_sweep():
    system = evaluate(ROWS, {"x": model()}, sweep=[1, 2, 3])["systems"]["x"]
    assert [step["b"]["oracle"]["relation_fine"] for step in system["sweep"].values()] == [50, 75, 100]
    assert [step["a"]["reranked"]["segmentation_recall"] for step in system["sweep"].values()] == [
        50,
        100,
        100,
    ]
    assert [system["genres"][genre]["b"]["reranked"]["relation"] for genre in ("news", "fiction")] == [
        100,
        50,
    ]
    assert system["confusion"] == {
        "causal": {"causal": 1},
        "contingency": {"context": 1},
        "span": {"span": 2},
    }
    assert system["relations"]["base"] == pytest.approx({"causal": 0, "contingency": 100, "span": 200 / 3})


def test_a_gold_node_that_was_not_predicted_has_its_own_column():
    gold = ("NN", "joint", "a", ("NN", "joint", "b", "c"))
    results = evaluate([row_of(gold)], {"x": ScriptedModel(("NN", "joint", ("NN", "joint", "a", "b"), "c"))})
    assert results["systems"]["x"]["confusion"] == {"joint": {"joint": 3, NO_NODE: 1}}


def test_systems_can_share_one_segmentation_and_be_tested_against_each_other():
    def models():
        weak = model()
        weak.script.insert(1, analysis(("NN", "joint-list", "We", "left because it rained.")))
        return {"weak": weak, "good": model()}

    rows = ROWS * 10
    assert evaluate(rows, models())["systems"]["weak"]["tasks"]["c"]["reranked"]["span"] == 50
    results = evaluate(rows, models(), segment_with="good", baseline="weak")
    assert results["systems"]["weak"]["tasks"]["c"]["reranked"]["span"] == 100
    f1_by_row = {row[0]: row[3] for row in task_tables(results)["a"].rows}
    assert (f1_by_row["Base segmenter"], f1_by_row["weak"], f1_by_row["good"]) == (
        "66.67",
        "50.00",
        "100.00†",
    )


def test_labels_that_the_model_lacks_are_named():
    results = evaluate([row_of(("NS", "Aside", *CAUSE[2:]))], {"x": model()})
    assert results["systems"]["x"]["unknown_labels"] == ["Aside"]


def test_a_scored_relation_is_right_only_with_both_halves_nuclearity_and_label():
    def outcomes(tree, classes):
        predicted = analysis(tree)
        predicted = replace(predicted, tree=tuple(replace(node, score=0.5) for node in predicted.tree))
        return [right for _, right in relation_outcomes([analysis(CAUSE)], [predicted], classes)]

    assert outcomes(CAUSE, {}) == [True]
    assert (
        outcomes(("SN", *CAUSE[1:]), {})
        == outcomes((*CAUSE[:2], "We", "left because it rained."), {})
        == [False]
    )
    result = ("NS", "causal-result", *CAUSE[2:])
    assert outcomes(result, {}) == [False]
    assert outcomes(result, {"causal-result": "causal", "causal-cause": "causal"}) == [True]
