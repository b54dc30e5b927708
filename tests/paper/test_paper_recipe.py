"""The paper's system and each of its variants, from invented RST-DT files to the pipeline."""

import json
import math

import pytest
import torch
from safetensors.torch import load_file
from transformers import pipeline

from lmgc_hf.data.candidates import read_candidates
from lmgc_hf.data.corpus import sentences_of
from lmgc_hf.data.reading import read_corpus
from lmgc_hf.evaluation.summary import summarize
from lmgc_hf.training.recipe import load_recipe
from lmgc_hf.training.run import Run
from tests.rerankers import write_headless_mpnet, write_tiny_gpt2
from tests.training.paper import RERANKERS, for_rerankers, shrunk_overrides, shrunk_paper

pytestmark = pytest.mark.slow

EDUS = ["If they waited,", "the cook left early", "because we sold the boat."]
TEXT = " ".join(EDUS)


@pytest.fixture(scope="module")
def work_dir(tmp_path_factory):
    return tmp_path_factory.mktemp("work")


@pytest.fixture
def train(tiny_backbone, rstdt, work_dir, tmp_path):
    """All runs share their stages, so the base models are trained once."""

    def run(overrides):
        Run(
            shrunk_paper(tiny_backbone, {"work_dir": str(work_dir), **overrides}),
            rstdt,
            tmp_path,
            overwrite=True,
        ).train()
        return pipeline("rst-parsing", model=str(tmp_path))

    return run


@pytest.fixture(scope="module")
def gpt2(tmp_path_factory):
    return write_tiny_gpt2(tmp_path_factory.mktemp("gpt2"))


def only(scheme, **settings):
    """Overrides that leave one reranker."""
    kept, dropped = RERANKERS if scheme == "e" else RERANKERS[::-1]
    return {f"{kept}.{k}": str(v) for k, v in {"scheme": scheme, **settings}.items()} | {dropped: "null"}


def assert_trained_and_reranks(parser, backbone):
    model = parser.model
    [reranker] = [*model.segmentation_rerankers, *model.tree_rerankers]
    before, after = load_file(backbone / "model.safetensors"), reranker.state_dict()
    layers = [name for name in before if ".layer.0." in name or ".h.0." in name]
    assert any(not torch.equal(before[name], after[name].cpu()) for name in layers)
    [analysis] = model.decode(
        parser.preprocess(TEXT if model.segmentation_rerankers else {"edus": [EDUS]})
        .with_sentences()
        .sentence_views()
    )
    scores = [each.reranker_score for each in (analysis.segmentations or analysis.trees)]
    assert len(scores) == 3
    assert all(map(math.isfinite, scores))
    assert scores == sorted(scores, reverse=True)
    result = parser(TEXT)
    assert len(result["relations"]) == len(result["edus"]) - 1
    return reranker


def test_the_paper_recipe_makes_an_ensemble_that_the_pipeline_loads(train, tmp_path, work_dir):
    parser = train(for_rerankers(seeds=[1, 2]))
    model = parser.model
    assert [type(part).__name__ for part in (model.segmenter, model.parser)] == [
        "BiLSTMCRFSegmenter",
        "TwoStageSVMParser",
    ]
    for members, scheme in ((model.segmentation_rerankers, "e"), (model.tree_rerankers, "r")):
        configs = [(each.config.scheme, each.config.scoring, each.config.label_embedding) for each in members]
        assert configs == [(scheme, "pll", "live_average")] * 2
        assert not torch.equal(*(each.lm_head.dense.weight for each in members))

    assert len(parser(TEXT)["sentences"]) == 1
    request = {"edus": [EDUS]}
    labels = [node["label"].lower() for node in parser(request, rerank=False)["relations"]]
    assert labels == ["condition", "cause"]
    candidates = [
        each.sentence
        for each in model.parser.propose(parser.preprocess(request).with_sentences().sentence_views(), 3)[0]
    ]
    votes = sum(torch.tensor(each.score([candidates])[0]).softmax(0) for each in model.tree_rerankers)
    ranked = parser(request, top_k=3)["sentences"][0]["alternatives"]
    expected = (votes / 2).log().sort(descending=True).values.tolist()
    assert [each["reranker_score"] for each in ranked] == pytest.approx(expected, abs=1e-4)

    report = json.loads((tmp_path / "training.json").read_text())
    assert (report["corpus"], report["validation"]["sentences"]["segmentation"]) == ("RST-DT", 6)
    assert report["validation"]["base"]["segmentation"]["f1"] > 85
    assert report["validation"]["base"]["gold_edus"]["relation"] == 100

    stages = {path: path.stat().st_mtime_ns for path in work_dir.glob("*/finished.json")}
    assert len(train({}).model.tree_rerankers) == 1
    assert stages == {path: path.stat().st_mtime_ns for path in work_dir.glob("*/finished.json")}
    assert not (tmp_path / "tree_reranker_2").exists()


@pytest.mark.parametrize(
    ("scheme", "embedding"),
    [("e", "concatenate"), *((s, e) for s in "esurp" for e in ("plain", "live_average")), ("r", "average")],
)
def test_every_scheme_and_label_embedding_trains_and_predicts(train, tiny_backbone, scheme, embedding):
    reranker = assert_trained_and_reranks(train(only(scheme, label_embedding=embedding)), tiny_backbone)
    assert (reranker.config.scheme, reranker.config.label_embedding) == (scheme, embedding)


@pytest.mark.parametrize(("scheme", "k"), [("e", 3), ("r", 3), ("r", 0)])
def test_gpt2lm_trains_and_predicts(train, gpt2, scheme, k):
    overrides = only(scheme, backbone=gpt2, scoring="causal", label_embedding="plain", epochs=1)
    reranker = assert_trained_and_reranks(train({"candidates.num_candidates": str(k), **overrides}), gpt2)
    assert type(reranker).__name__ == "GPT2ForReranking"


@pytest.mark.parametrize(
    "overrides",
    [
        only("r", random_share=0, filter_negatives="false"),
        only("e") | {"candidates.num_candidates": "0"},
        only("r", scoring="labels", label_embedding="plain") | {"candidates.max_words": "9"},
        only("r") | {"candidates.folds": "2", "bilstm_segmenter.epochs": "1", "precision": "bf16"},
    ],
    ids=["released code", "gold only", "labels only", "folds in bf16"],
)
def test_other_settings_train_and_predict(train, tiny_backbone, overrides):
    assert_trained_and_reranks(train(overrides), tiny_backbone)


@pytest.mark.parametrize("setting", [{"lora_rank": 2}, {"freeze_embeddings": "true"}])
def test_label_rows_train_while_the_words_stay_frozen(train, tiny_backbone, setting):
    reranker = assert_trained_and_reranks(train(only("e", **setting)), tiny_backbone)
    before = load_file(tiny_backbone / "model.safetensors")["mpnet.embeddings.word_embeddings.weight"]
    moved = (reranker.lm_head.decoder.weight.cpu() - before).abs().amax(dim=1) > 1e-3
    assert moved.nonzero().flatten().tolist() == [reranker.config.label_tokens["[EDU]"]]


def test_training_candidates_come_from_their_own_beams(train, work_dir):
    earlier = set(work_dir.glob("candidates-*"))
    beams = {"candidates.structure_beam": "2", "candidates.relation_beam": "1"}
    parser = train(only("s") | beams)
    files = [read_candidates(path / "trees.jsonl") for path in set(work_dir.glob("candidates-*")) - earlier]
    assert {len(group) for group in max(files, key=len).values()} == {2}
    assert parser.model.parser.config.structure_beam is None


def test_a_missing_lm_head_draws_a_warning_and_is_fitted_first(train, tmp_path_factory):
    backbone = write_headless_mpnet(tmp_path_factory.mktemp("headless"))
    with pytest.warns(UserWarning, match="has no LM head, which exact PLL relies on"):
        parser = train(only("e", backbone=backbone, head_steps=20, max_steps=1, learning_rate=1e-9))
    [reranker] = parser.model.segmentation_rerankers
    ids = parser.model.segmenter.tokenizer("the cook left early.", return_tensors="pt")["input_ids"]
    # An unfitted head would give every token about 1 / 250, which is -5.5.
    assert reranker.pll(ids).item() > -4


@pytest.mark.parametrize(
    ("dropped", "kinds"),
    [
        ("svm_parser", ["BiLSTMCRFSegmenter", "ChartParser"]),
        ("bilstm_segmenter", ["CRFSegmenter", "TwoStageSVMParser"]),
    ],
)
def test_the_papers_base_models_go_with_the_neural_ones(train, tiny_backbone, rstdt, dropped, kinds):
    neural = f"{{backbone: {tiny_backbone}, word_size: 32, head_size: 32, batch_tokens: 128, epochs: 12}}"
    rates = {"base.learning_rate": "3e-3", "base.head_learning_rate": "1e-2"}
    parser = train({"base": neural, **rates} | dict.fromkeys([dropped, *RERANKERS], "null"))
    assert [type(part).__name__ for part in (parser.model.segmenter, parser.model.parser)] == kinds
    result = parser("We left early because they waited.")
    assert [edu["text"] for edu in result["edus"]] == ["We left early", "because they waited."]
    # Forty sentences are too few to label a new one reliably. With an untrained encoder this is under 50.
    learned = summarize(parser.model, sentences_of(read_corpus(rstdt).splits["train"]))
    assert learned["base"]["predicted_edus"]["relation"] > 95


def test_the_replication_recipe_runs_when_shrunk(tiny_backbone, tiny_gum, tmp_path):
    overrides = shrunk_overrides(tiny_backbone) | for_rerankers(revision="null", layers=1, max_steps=2)
    overrides |= {"bilstm_segmenter.layers": "1", "bilstm_segmenter.epochs": "1"}
    overrides |= {"candidates.max_words": "8", "max_validation_sentences": "null"}
    run = Run(load_recipe("replication", overrides), tiny_gum, tmp_path)
    run.train()
    report = json.loads((tmp_path / "training.json").read_text())
    short = [each for each in run.job.data.validation if len(each.text.split()) <= 8]
    assert 0 < len(short) < len(run.job.data.validation)
    assert (report["corpus"], report["validation"]["sentences"]["segmentation"]) == ("GUM", len(short))


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"tree_reranker.layers": "3"}, "tree_reranker.layers is 3, but .* has only 2"),
        (only("r", scoring="causal", label_embedding="plain"), "needs a model of type gpt2"),
        ({"max_words": "1"}, "limits leave no training sentence"),
        ({"sentence_file": "absent.txt"}, "absent.txt: no such file"),
    ],
)
def test_a_run_that_cannot_finish_stops_before_training(tiny_backbone, rstdt, tmp_path, overrides, message):
    with pytest.raises(ValueError, match=message):
        Run(shrunk_paper(tiny_backbone, overrides), rstdt, tmp_path)


def test_a_bad_data_folder_stops_before_training(tiny_backbone, tmp_path):
    with pytest.raises(ValueError, match=str(tmp_path.name)):
        Run(shrunk_paper(tiny_backbone), tmp_path, tmp_path / "out")
    assert not (tmp_path / "out").exists()
