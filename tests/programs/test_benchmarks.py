"""Each benchmark at toy size. Its accuracy figures are checked by another route, and its timings never."""

import os
import re
import shutil
import sys
from types import SimpleNamespace

import pytest
import yaml

from lmgc_hf import Document, RSTModel
from lmgc_hf.data.corpus import sentences_of
from lmgc_hf.data.reading import read_corpus
from lmgc_hf.evaluation.documents import TreeScores
from lmgc_hf.evaluation.summary import summarize
from lmgc_hf.models.options import Options
from lmgc_hf.scoring.scorer import Scorer
from lmgc_hf.training.recipe import RECIPE_FOLDER
from lmgc_hf.training.run import WORK_FOLDER, Run
from tests.corpora import invent_document, to_dis, write, write_gum, write_gum_document
from tests.runtime.machine import trains_in_int8
from tests.tiny import tiny_recipe

pytestmark = pytest.mark.slow


def table_rows(printed):
    """The cells of a Markdown table, below its header."""
    lines = [line for line in printed.splitlines() if line.startswith("|")]
    return [[cell.strip() for cell in line[1:-1].split("|")] for line in lines[2:]]


@pytest.fixture(scope="module")
def gum(tmp_path_factory):
    """It has a second dev document, so that each can be tuned on the other.

    That one's EDUs and labels go against their cues, or the tiny model would score 100 on everything.
    """
    folder = write_gum(tmp_path_factory.mktemp("gum"))
    sentences = [
        ["We waited", "because they stayed home."],
        ["The cook left early because the pilot", "waited", "and they sold the boat."],
        ["They waited", "and we stayed home."],
    ]
    first = ("SN", "attribution-positive", *sentences[0])
    second = ("NN", "joint-list", ("NS", "causal-cause", *sentences[1][:2]), sentences[1][2])
    tree = ("NN", "joint-other", ("NS", "causal-cause", first, second), ("NN", "joint-list", *sentences[2]))
    write_gum_document(folder, "GUM_news_strait", sentences, tree)
    listing = (folder / "splits.md").read_text()
    write(folder / "splits.md", listing.replace("GUM_news_ferry", "GUM_news_ferry\n  * GUM_news_strait"))
    return folder


@pytest.fixture(scope="module")
def dev(gum):
    return read_corpus(gum).splits["validation"]


@pytest.fixture(scope="module")
def dev_scores(tiny_parser, dev):
    return summarize(tiny_parser.model, sentences_of(dev))


def test_a_fresh_process_is_another_one_and_has_its_own_peak_of_memory(measuring):
    assert measuring.in_fresh_process(os.getpid) != os.getpid()
    assert 0 < measuring.in_fresh_process(measuring.peak_memory_gb) < measuring.peak_memory_gb()


@pytest.fixture
def dipo(monkeypatch):
    """A stand-in for the other parser, which is no dependency of ours. It lists what it had to parse."""
    parsed = []

    class Parser:
        def __init__(self, config):
            self.segmenter = SimpleNamespace()

        def float(self):
            return self

        def predict_from_text(self, text, break_at_paragraphs):
            parsed.append((text, self.segmenter.predict_breaks(text.split())))

    module = SimpleNamespace(DMRSTParser=Parser, DMRSTConfig=SimpleNamespace(from_params=dict))
    monkeypatch.setitem(sys.modules, "dipo", SimpleNamespace(__spec__="installed"))
    monkeypatch.setitem(sys.modules, "dipo.rst.parsers.dmrst", module)
    return parsed


@pytest.mark.program("benchmarks/pipeline.py")
def test_pipeline_scores_each_system_and_gives_the_peer_gold_s_work(
    run, gum, dev, dev_scores, tiny_model_dir, tiny_backbone, dipo
):
    printed = run("--data_dir", gum, "--model", tiny_model_dir, "--yardstick", tiny_backbone)
    assert [row[1] for row in table_rows(printed)] == ["on", "off"]
    for row, pick in zip(table_rows(printed), ("reranked", "base"), strict=True):
        segmentation, gold_edus, own_edus = dev_scores[pick].values()
        assert list(map(float, row[-3:])) == [segmentation["f1"], gold_edus["relation"], own_edus["relation"]]
    assert "dipo's DMRST" in printed
    assert [(text, len(breaks)) for text, breaks in dipo[1:]] == [(each.text, len(each.edus)) for each in dev]
    assert all(breaks[-1] == len(text.split()) - 1 for text, breaks in dipo)


@pytest.mark.program("benchmarks/context.py")
def test_context_is_nothing_to_a_model_that_reads_lone_sentences(run, gum, dev_scores, tiny_model_dir):
    rows = table_rows(run("--data_dir", gum, "--model", tiny_model_dir))
    segmentation, gold_edus, own_edus = dev_scores["reranked"].values()
    expected = [segmentation["f1"], gold_edus["relation"], own_edus["relation"]]
    assert {row[1]: list(map(float, row[2:])) for row in rows} == {"in context": expected, "alone": expected}


@pytest.mark.program("benchmarks/reranking.py")
def test_reranking_starts_from_the_base_model_s_scores(run, gum, dev_scores, tiny_model_dir):
    rows = table_rows(run("--data_dir", gum, "--model", tiny_model_dir))
    counts, base = dev_scores["sentences"], dev_scores["base"]
    assert [row[2] for row in rows] == ["Base model", "Mixed"] * 2
    assert [(kind, int(count), float(f1)) for kind, count, _, f1, _ in rows[::2]] == [
        ("segmentation", counts["segmentation"], base["segmentation"]["f1"]),
        ("tree", counts["gold_edus"], base["gold_edus"]["relation"]),
    ]


@pytest.fixture(scope="module")
def snapshot_run(tiny_model_dir, tiny_backbone, tiny_gum, tmp_path_factory):
    """The tiny model's base models, and a reranker that is asked about every candidate and left snapshots."""
    folder = tmp_path_factory.mktemp("snapshots")
    shutil.copytree(tiny_model_dir / WORK_FOLDER, folder / WORK_FOLDER)
    settings = {"segmentation_reranker.snapshots": "2", "segmentation_reranker.margin": "null"}
    recipe = tiny_recipe(tiny_backbone, linker="null", **settings)
    Run(recipe, tiny_gum, folder).train()
    [snapshots] = folder.glob(f"{WORK_FOLDER}/*/snapshots")
    return folder, sorted(snapshots.iterdir(), key=lambda path: int(path.name))


@pytest.mark.program("benchmarks/reranking.py")
def test_reranking_takes_a_snapshot_and_a_sample(run, gum, snapshot_run):
    model, snapshots = snapshot_run
    printed = run("--data_dir", gum, "--model", model, "--snapshot", snapshots[0], "--max_sentences", 11)
    assert [row[:3] for row in table_rows(printed)[:3]] == [
        ["segmentation", "11", choice] for choice in ("Base model", "Reranker alone", "Mixed")
    ]


@pytest.mark.program("benchmarks/learning_curve.py")
def test_the_learning_curve_has_a_point_for_each_snapshot(run, gum, dev_scores, snapshot_run, tmp_path):
    model, snapshots = snapshot_run
    printed = run("--data_dir", gum, "--model", model, "--figure", tmp_path / "curve.svg")
    tokens, base = [f"{int(path.name):,}" for path in snapshots], dev_scores["base"]["segmentation"]["f1"]
    points = re.findall(r"^(\S+) tokens: Base model (\S+), Reranker alone", printed, re.MULTILINE)
    assert len(points) == 2 and points == [(count, f"{base:.2f}") for count in tokens]
    figure = (tmp_path / "curve.svg").read_text("utf-8")
    assert all(f">{label}<" in figure for label in [*tokens, "Mixed", "Segmentation F1 on 13 sentences"])


@pytest.mark.program("benchmarks/reranking.py")
def test_without_reranking_the_links_score_as_in_the_evaluation(run, gum, dev, shared_reranker_dir):
    rows = {
        row[2]: row[3]
        for row in table_rows(run("--data_dir", gum, "--model", shared_reranker_dir))
        if row[0] == "link"
    }
    scores = TreeScores(
        RSTModel.from_pretrained(shared_reranker_dir), dev, Options(scope="document", rerank=False)
    )
    [every, *_] = scores.summary()["gold_edus"]["coarse"]["links"]["by_min_score"]
    assert rows.keys() == {"Base model", "Mixed"} and rows["Base model"] == f"{every['precision']:.2f}"


@pytest.mark.program("benchmarks/reranking.py")
def test_whole_trees_score_as_in_the_evaluation(run, gum, dev, shared_reranker_dir):
    rows = table_rows(run("--data_dir", gum, "--model", shared_reranker_dir, "--whole", "validation"))
    model = RSTModel.from_pretrained(shared_reranker_dir)
    scores = (TreeScores(model, dev, Options(scope="document", rerank=rerank)) for rerank in (False, True))
    expected = [each.summary()["raw_text"]["coarse"]["all"]["full"] for each in scores]
    assert [float(row[3]) for row in rows] == expected


@pytest.mark.program("benchmarks/fine_tuning.py")
def test_fine_tuning_holds_each_text_out_once(run, tiny_parser, tiny_model_dir, tiny_backbone, tmp_path):
    for number in range(6):
        write(tmp_path / "text.dis", to_dis(invent_document(number)[1], rename=lambda label: f"our-{label}"))
        write(tmp_path / "texts" / f"{number}.rs3", Document.read(tmp_path / "text.dis").to_string("rs3"))
    recipe = yaml.safe_load((RECIPE_FOLDER / "smoke.yaml").read_text())
    recipe["base"] |= {"backbone": str(tiny_backbone), "revision": None, "layers": 1}
    recipe |= {"precision": "fp32", "threads": 1, "linker": {"networks": 1, "hidden_size": 8, "epochs": 1}}
    write(tmp_path / "recipe.yaml", yaml.safe_dump(recipe))
    quick = {"epochs": 2, "min_steps": 0, "reranker_epochs": 0, "linker_epochs": 1, "calibration_folds": 0}
    printed = run(
        *(tmp_path / "texts", "--model", tiny_model_dir, "--work_dir", tmp_path, "--folds", 2),
        *("--recipe", tmp_path / "recipe.yaml", "--epochs", 1, "--set", "precision=fp32", "threads=1"),
        *(f"fine_tuning.{name}={value}" for name, value in quick.items()),
    )

    assert sorted(path.stem for path in tmp_path.glob("fold-*/test/*")) == list("012345")
    assert sorted(path.stem for path in tmp_path.glob("fold-0/train/*")) == list("135")
    golds = list(Document.read_all(tmp_path / "texts"))
    unchanged = Scorer(golds, tiny_parser.parse([gold.text for gold in golds], scope="document"))
    lines = printed.partition("F1 over all 6 documents")[2].splitlines()
    rows = {name: figures for name, *figures in (re.split(r"\s{2,}", line) for line in lines)}
    assert rows["Unchanged"][0] == f"{unchanged.total('segmentation').f1:.1f}"
    assert float(rows["Fine-tuned"][-1]) > float(rows["Unchanged"][-1]) == 0  # It knew none of the labels.
    assert int(rows["Links"][0]) == sum(len(gold.edu_groups()) - 1 for gold in golds)


@trains_in_int8
@pytest.mark.program("benchmarks/int8_training.py")
def test_int8_training_finds_gradients_close_to_the_exact_ones(run, gum, tiny_model_dir):
    printed = run("--data_dir", gum, "--model", tiny_model_dir, "--batch_words", 40)
    assert 0.9 < float(re.search(r"lowest (\S+)", printed)[1]) < 1


@pytest.mark.program("benchmarks/pll.py")
def test_pll_agrees_with_the_plain_loops(run):
    printed = run("--layers", 2, "--width", 24, "--rounds", 1, "--memory", 40, "--cpu-time")
    assert float(re.search(r"largest difference in a score (\S+)", printed)[1]) < 1e-4
    assert printed.count("median speed-up") == 2 and "\n40 tokens: " in printed


@pytest.mark.program("benchmarks/scaling.py")
def test_scaling_parses_each_size_and_ten_times_as_much(run, tiny_model_dir):
    printed = run("--model", tiny_model_dir, "--sentences", 3, "--documents", 4)
    sizes = re.findall(r"^  (\d+ \w+):", printed, re.MULTILINE)
    assert sizes == ["3 sentences", "30 sentences"] * 2 + ["4 documents", "40 documents"]


@pytest.mark.program("benchmarks/text.py")
def test_text_counts_a_sentence_that_the_rules_miss(run, tiny_model_dir, tmp_path):
    sentences = [["We left early and the cook stayed home and the pilot waited and they sold the boat."]]
    sentences += [["They waited"], ["we stayed home."]]
    tree = ("NN", "joint-list", *sentences[0], ("NN", "joint-list", *sentences[1], *sentences[2]))
    write_gum_document(write_gum(tmp_path), "GUM_news_ferry", sentences, tree)
    others = "--others", tmp_path, "--other-model", tiny_model_dir
    printed = run(tmp_path, "--model", tiny_model_dir, "--characters", 50, *others)
    assert "paragraphs: " in printed and "doubtful stops, rules miss 0 and the segmenter 0" in printed
    assert printed.startswith("Sentence F1 on dev: 80.00; hard-wrapped: 80.00\n")  # Two starts of three.
    assert printed.splitlines()[-1].startswith("Chunks of 8,192 tokens")
