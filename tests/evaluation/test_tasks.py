import json
from dataclasses import replace

import pytest

from lmgc_hf.data.corpus import labels_of, sentences_of
from lmgc_hf.document.sentence import segmented_sentence
from lmgc_hf.evaluation.summary import summarize, summarize_in_detail
from lmgc_hf.evaluation.systems import NO_NODE, Gold, Plan, gather_results, run_systems
from lmgc_hf.evaluation.tables import task_tables
from lmgc_hf.text.words import split_words
from tests.data.sentences import analysis
from tests.evaluation.scripted import ScriptedModel, document_of

CAUSE = ("NS", "causal-cause", "We left", "because it rained.")
CONDITION = ("SN", "contingency-condition", "If so,", "stay.")
DOCUMENTS = [
    document_of(CAUSE, "a"),
    document_of(CONDITION, "b", "fiction"),
    document_of("Yes.", "c", "fiction"),
]
GOLDS = sentences_of(DOCUMENTS)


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


def evaluate(documents, models, **settings):
    plan, sentences = Plan(bootstrap_samples=500, **settings), sentences_of(documents)
    gold = Gold(documents, sentences, labels_of(sentences))
    loaders = {name: lambda each=each: each for name, each in models.items()}
    return gather_results(run_systems(loaders, gold, plan), gold, plan)


def test_summary_equals_counts_made_on_paper():
    summary = json.loads(json.dumps(summarize(model(), GOLDS)))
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
    def one_edu_each(documents, options):
        split = [each.with_sentences() for each in documents]
        return [each.with_analyses([segmented_sentence(each.text, [0])]) for each in split]

    scripted = model()
    scripted.predict = one_edu_each
    summary = json.loads(json.dumps(summarize_in_detail(scripted, DOCUMENTS)))
    assert summary.items() >= summarize(model(), GOLDS).items()
    assert summary["documents"]["reranked"]["disrpt"] == 75  # Three of five EDU starts, and no wrong one.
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
    assert summarize(scripted, GOLDS[2:])["sentences"] == {"segmentation": 1, "predicted_edus": 1}
    assert scripted.training


def test_the_model_sees_no_gold_and_nothing_twice():
    scripted = model()
    summarize(scripted, GOLDS * 2)
    raw, segmented = scripted.seen[:3], scripted.seen[3:]
    assert all((each.words, each.edu_starts) == (split_words(each.text), None) for each in raw)
    # Only the base segmenter's one wrong answer was still to be parsed.
    assert segmented == [replace(analysis("We left because it rained."), tree=None)]


def test_breakdowns_and_sweep():
    system = evaluate(DOCUMENTS, {"x": model()}, sweep=[1, 2, 3])["systems"]["x"]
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
    results = evaluate(
        [document_of(gold)], {"x": ScriptedModel(("NN", "joint", ("NN", "joint", "a", "b"), "c"))}
    )
    assert results["systems"]["x"]["confusion"] == {"joint": {"joint": 3, NO_NODE: 1}}


def test_systems_can_share_one_segmentation_and_be_tested_against_each_other():
    def models():
        weak = model()
        weak.script.insert(1, analysis(("NN", "joint-list", "We", "left because it rained.")))
        return {"weak": weak, "good": model()}

    documents = DOCUMENTS * 10
    assert evaluate(documents, models())["systems"]["weak"]["tasks"]["c"]["reranked"]["span"] == 50
    results = evaluate(documents, models(), segment_with="good", baseline="weak")
    assert results["systems"]["weak"]["tasks"]["c"]["reranked"]["span"] == 100
    f1_by_row = {row[0]: row[3] for row in task_tables(results)["a"].rows}
    assert (f1_by_row["Base segmenter"], f1_by_row["weak"], f1_by_row["good"]) == (
        "66.67",
        "50.00",
        "100.00†",
    )


def test_labels_that_the_model_lacks_are_named():
    results = evaluate([document_of(("NS", "Aside", *CAUSE[2:]))], {"x": model()})
    assert results["systems"]["x"]["unknown_labels"] == ["Aside"]
