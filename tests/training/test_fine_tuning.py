"""The tiny model, fine-tuned on a corpus with other relations and another idea of an EDU."""

import contextlib
import io
import json
import random
import re
import shlex
import shutil
from dataclasses import replace
from pathlib import Path
from statistics import mean

import pytest
import torch
from transformers import pipeline

from lmgc_hf import Candidate, Document, RerankingExample, RSTModel
from lmgc_hf.cli.main import main
from lmgc_hf.data.corpus import sentences_of
from lmgc_hf.data.reading import read_corpus
from lmgc_hf.training.stages import rerankers
from lmgc_hf.training.stages.mixing import beats_base
from lmgc_hf.training.stages.relabelling import relabelled_base_models
from tests.corpora import invent_document, leaves, to_dis, write
from tests.hub.users import claimed_scores, code_blocks
from tests.rerankers import analysed
from tests.runtime.machine import trains_in_int8

pytestmark = pytest.mark.slow
NAMES = {
    "causal-cause": "reason",
    "joint-other": "next_point",
    "joint-list": "list",
    "contingency-condition": "if",
}
QUICK = [
    "threads=1",
    "precision=fp32",
    "fine_tuning.head_learning_rate=1e-2",
    "fine_tuning.min_steps=0",
    "fine_tuning.calibration_folds=0",
]


def without_attribution(tree):
    if isinstance(tree, str) or tree[1] == "attribution-positive":
        return " ".join(leaves(tree))
    return (*tree[:2], without_attribution(tree[2]), without_attribution(tree[3]))


@pytest.fixture(scope="module")
def own_corpus(tmp_path_factory):
    folder = tmp_path_factory.mktemp("letters")
    for number in range(10):
        tree = without_attribution(invent_document(f"letter {number}")[1])
        write(folder / f"{number}.dis", to_dis(tree, rename=lambda label: NAMES.get(label, label)))
    return folder


def fine_tune(model, corpus, output, *settings):
    arguments = ["--model", model, "--data_dir", corpus, "--output_dir", output, "--set", *QUICK, *settings]
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        assert main(["train", *map(str, arguments)]) == 0
    return printed.getvalue()


@pytest.fixture(scope="module")
def tuned(tiny_model_dir, own_corpus, tmp_path_factory):
    folder = tmp_path_factory.mktemp("tuned")
    return folder, fine_tune(tiny_model_dir, own_corpus, folder)


def test_it_learns_the_corpus_s_edus_and_labels_and_prints_the_gain(tuned, tiny_parser):
    folder, printed = tuned
    text = "The cook said that we waited. We left early because they waited."
    assert len(tiny_parser(text)["edus"]) == 4
    result = pipeline("rst-parsing", model=str(folder))(text, scope="document")
    assert [relation["label"] for relation in result["relations"]] == ["next_point", "reason"]
    for measure in ("Segmentation", "Gold EDUs: relation"):
        before, after = map(float, re.search(rf"^{measure} +(\S+) +(\S+)$", printed, re.MULTILINE).groups())
        assert before < after


def test_a_second_run_trains_nothing_anew(tuned, tiny_model_dir, own_corpus, capsys):
    folder, printed = tuned
    assert fine_tune(tiny_model_dir, own_corpus, folder, "--overwrite") in printed
    assert "base: finished earlier" in capsys.readouterr().err


def test_the_linker_of_a_resumed_run_is_that_of_an_unbroken_one(tuned, tiny_model_dir, own_corpus, tmp_path):
    resumed = shutil.copytree(tuned[0], tmp_path / "out", ignore=shutil.ignore_patterns("linker-*"))
    fine_tune(tiny_model_dir, own_corpus, resumed, "--overwrite")
    weights = "linker/model.safetensors"
    assert (resumed / weights).read_bytes() == (tuned[0] / weights).read_bytes()


def test_its_card_has_its_scores_and_the_terms_of_the_source(tuned, own_corpus, hub, tmp_path):
    fine_tune(tuned[0], own_corpus, tmp_path, "fine_tuning.epochs=1")
    RSTModel.from_pretrained(tmp_path).push_to_hub("ada/tuned")
    card = hub.card("ada/tuned")
    assert ("test", "segmentation_f1") in claimed_scores(card) and "fine-tuned from `local:" in card
    assert "Treat these weights as non-commercial" in card and "ask its publisher" in card
    assert str(tmp_path.parent).encode() not in b"".join(hub.repos["ada/tuned"].files().values())


def test_new_relations_work_before_any_training(tiny_parser, own_corpus):
    golds = [gold for gold in sentences_of(read_corpus(own_corpus).splits["train"]) if gold.tree]
    model = tiny_parser.model
    parser = relabelled_base_models(model, golds).parser
    parsed = [best.sentence for [best] in parser.propose(golds, 1, states=model.segmenter.encode(golds))]
    assert sum(map(lambda gold, own: gold == own, golds, parsed)) > 0.8 * len(golds)


def test_a_shared_reranker_is_fine_tuned_for_each_kind(
    shared_reranker_dir, own_corpus, tmp_path, monkeypatch
):
    monkeypatch.setattr(rerankers, "beats_base", lambda *_: True)
    fine_tune(shared_reranker_dir, own_corpus, tmp_path, "fine_tuning.reranker_epochs=1")
    parser = pipeline("rst-parsing", model=str(tmp_path))
    schemes = {name: part.config.scheme for name, part in parser.model.parts().items() if "reranker" in name}
    assert schemes == {"segmentation_reranker": "e", "tree_reranker": "r"}
    result = parser("We left early because they waited.", num_candidates=3)
    assert [relation["label"] for relation in result["relations"]] == ["reason"]


@pytest.mark.parametrize("precision", ["bf16", pytest.param("int8", marks=trains_in_int8)])
def test_a_reranker_that_helps_is_kept_with_the_corpus_s_label_tokens(
    tiny_model_dir, own_corpus, tmp_path, monkeypatch, precision
):
    # Could it help, and does it: for segmentation, then for trees.
    verdicts = iter([True, False, True, True])
    monkeypatch.setattr(rerankers, "beats_base", lambda *_: next(verdicts))
    fine_tune(
        tiny_model_dir,
        own_corpus,
        tmp_path,
        "fine_tuning.epochs=1",
        f"precision={precision}",
        "fine_tuning.learning_rate=1e-9",
    )
    model, source = RSTModel.from_pretrained(tmp_path), RSTModel.from_pretrained(tiny_model_dir)
    assert not model.segmentation_rerankers and model.config.tree_mixing["base_weight"] == 1
    [reranker], [original] = model.tree_rerankers, source.tree_rerankers
    tokens = reranker.config.label_tokens
    assert {"(reason", ")if"} < tokens.keys() and "(causal-cause" not in tokens
    assert tokens["(span"] == original.config.label_tokens["(span"]
    # At that learning rate, only rounding could have moved them.
    torch.testing.assert_close(
        reranker.mpnet.encoder.state_dict(), original.mpnet.encoder.state_dict(), atol=1e-6, rtol=0
    )


def test_a_gain_on_one_sentence_is_not_enough_to_keep_a_reranker():
    right = analysed(("NS", "reason", "We left", "because it rained."))
    wrong = replace(right, tree=(replace(right.tree[0], label="list"),))
    examples = [RerankingExample(right, [Candidate(wrong, 0.0)])] * 20
    verdicts = [beats_base(examples, [right] * fixed + [wrong] * (20 - fixed), "tree") for fixed in (0, 1, 4)]
    assert verdicts == [False, False, True]


def test_the_source_is_never_overwritten(tiny_model_dir, own_corpus, capsys):
    assert (
        main(
            [
                "train",
                "--model",
                str(tiny_model_dir),
                "--data_dir",
                str(own_corpus),
                "--output_dir",
                str(tiny_model_dir),
            ]
        )
        == 1
    )
    assert "give --output_dir a new folder" in capsys.readouterr().err


def test_evaluate_knows_a_models_documents_by_their_text(tuned, tiny_model_dir, own_corpus, tmp_path, capsys):
    def evaluate(model, data, *options):
        arguments = "--model", model, "--data_dir", data, "--json", "--bootstrap_samples", 9, *options
        status, (out, err) = main(["evaluate", *map(str, arguments)]), capsys.readouterr()
        return err if status else (json.loads(out)["sentences"]["a"], " ".join(json.loads(out)["notes"]))

    for path in own_corpus.iterdir():
        Document.read(path).write(tmp_path / f"copy of {path.stem}.rs3")
    sizes = {split: len(sentences_of(own)) for split, own in read_corpus(own_corpus).splits.items()}
    assert evaluate(tiny_model_dir, own_corpus) == (100, "")
    assert evaluate(tiny_model_dir, own_corpus / "3.dis") == (10, "")
    sentences, notes = evaluate(tuned[0], tmp_path)
    assert sentences == sizes["test"] and f"Left out {10 - sentences // 10} of 10 document(s)" in notes
    assert evaluate(tuned[0], tmp_path, "--split", "all") == (
        100,
        f"A model was trained on {sizes['train'] // 10} of these 10 document(s).",
    )
    learned = read_corpus(own_corpus).splits["train"][0].id
    assert "trained or tuned on all 1 of these" in evaluate(tuned[0], own_corpus / f"{learned}.dis")


def test_a_small_corpus_gives_no_scores_or_those_of_held_out_folds(tuned, tiny_model_dir, tmp_path):
    text = "We left early because they waited. They waited."
    assert pipeline("rst-parsing", model=str(tuned[0]))(text)["relations"][0]["score"] is None
    assert "gives no scores" in " ".join(tuned[1].split())
    # Labels by the toss of a coin: a model learns them by heart, and is right on new text half of the time.
    rng = random.Random(0)
    for number in range(10):
        tree = invent_document(f"coin {number}")[1]
        write(tmp_path / f"coins/{number}.dis", to_dis(tossed(tree, rng)))
    fine_tune(tiny_model_dir, tmp_path / "coins", tmp_path / "out", "fine_tuning.calibration_folds=3")
    texts = [" ".join(leaves(invent_document(f"new {number}")[1])) for number in range(5)]
    results = pipeline("rst-parsing", model=str(tmp_path / "out"))(texts, scope="document")
    assert 0.35 < mean(relation["score"] for result in results for relation in result["relations"]) < 0.6
    assert not list(tmp_path.glob("out/_work/fold-*/*/*.safetensors"))


def tossed(tree, rng):
    if isinstance(tree, str):
        return tree
    return tree[0], rng.choice(["heads", "tails"]), tossed(tree[2], rng), tossed(tree[3], rng)


def test_the_manual_runs(tiny_model_dir, own_corpus, tmp_path, monkeypatch):
    manual = (Path(__file__).parents[2] / "docs/training.md").read_text("utf-8")
    shutil.copytree(own_corpus, tmp_path / "my_rs3")
    # A folder of that name takes the bundled model's place.
    shutil.copytree(tiny_model_dir, tmp_path / "default", ignore=shutil.ignore_patterns("_work"))
    (tmp_path / "new.txt").write_text("We left early because they waited. They waited.")
    monkeypatch.chdir(tmp_path)
    for line in code_blocks(manual, "sh")[0].splitlines():
        assert main([*shlex.split(line)[1:], *(["--set", *QUICK] if " train " in line else [])]) == 0
    assert 'relname="next_point"' in (tmp_path / "new.rs3").read_text()
