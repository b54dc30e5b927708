"""A signal head is added to a tiny model, and then used in every way."""

import json
import random
import re
import shutil
from dataclasses import replace

import pytest
from datasets import Dataset
from transformers import pipeline

from lmgc_hf import CheckpointError, Document, RSTModel, Signal
from lmgc_hf.checkpoints.history import read_report
from lmgc_hf.cli.main import main
from lmgc_hf.document.signals import Words
from lmgc_hf.document.trees import Relation, build_forest
from lmgc_hf.models.configuration import SignalHeadConfig
from lmgc_hf.training.recipe import load_recipe
from lmgc_hf.training.run import Run
from lmgc_hf.training.stages.signals import fit_scores
from tests.corpora import write, write_gum
from tests.document.examples import document, shape

pytestmark = pytest.mark.slow
# By label: the half that holds the cue, and the signal.
CUES = {
    "causal-cause": (1, "dm", "dm", "because"),
    "contingency-condition": (0, "dm", "dm", "if"),
    "joint-list": (1, "dm", "dm", "and"),
    "attribution-positive": (0, "lexical", "indicative_word", "said"),
}


def annotate(plain):
    def signals(relation):
        if relation.label not in CUES:
            return (Signal("graphical", "layout"),) * (relation.label == "joint-other")
        side, kind, subtype, cue = CUES[relation.label]
        edu = plain.edus[(relation.start, relation.split)[side]]
        found = re.compile(cue, re.IGNORECASE).search(plain.text, edu.start, edu.end)
        return (Signal(kind, subtype, (Words(*found.span(), found[0]),)),)

    relations = [replace(each, signals=signals(each)) for each in plain.relations()]
    return replace(plain, roots=build_forest(relations, len(plain.edus)))


@pytest.fixture(scope="module")
def gum(tmp_path_factory):
    folder = write_gum(tmp_path_factory.mktemp("gum_with_signals"))
    for each in Document.read_all(folder / "rst/lisp_binary"):
        write(folder / f"rst/rstweb/{each.id}.rs4", annotate(each).to_string("rs4"))
    return folder


@pytest.fixture(scope="module")
def folder(tmp_path_factory, tiny_model_dir, gum):
    folder = tmp_path_factory.mktemp("with_signals")
    settings = {
        "signals.model": str(tiny_model_dir),
        "signals.hidden_size": "32",
        "signals.learning_rate": "1e-2",
    }
    Run(load_recipe("signals", settings | {"threads": "1"}), gum, folder).train()
    return folder


@pytest.fixture(scope="module")
def parser(folder):
    return pipeline("rst-parsing", model=str(folder))


def markers(parsed):
    return [signal.text for signal in parsed.signals() if signal.type == "dm"]


def test_a_head_joins_a_finished_model_whose_other_parts_stay(folder, parser, tiny_model_dir, tiny_parser):
    assert list(parser.model.parts()) == [*tiny_parser.model.parts(), "signal_head"]
    report, before = read_report(folder), read_report(tiny_model_dir)
    assert all(report[key] == before[key] for key in ("validation", "document_trees"))
    assert report["signals"]["validation"]["gold_trees"]["markers"]["f1"] > 90
    versions = [
        json.loads((path / "config.json").read_text())["format_version"]
        for path in (tiny_model_dir, folder, folder / "signal_head")
    ]
    assert versions == [2, 3, 3]
    text = "We left early because they waited. They waited."
    assert parser(text, scope="document") == tiny_parser(text, scope="document")


def test_signals_change_no_tree_and_lie_in_the_text_as_written(parser):
    text = "# Log\n\n- We left early **because** they waited.\n\n```\nif we waited, and\n```"
    marked, plain = parser(text, scope="document", signals=True), parser(text, scope="document")
    signals = [signal for relation in marked["relations"] for signal in relation.pop("signals")]
    assert marked == plain
    [marker] = [each for each in signals if each["type"] == "dm"]
    assert marker["spans"] == [
        {"start": text.index("because"), "end": text.index("** they"), "text": "because"}
    ]
    assert 0.4 <= marker["score"] <= 1 and list(marker) == ["type", "subtype", "spans", "score"]
    assert all(each["spans"] == [] for each in signals if each["subtype"] == "layout")


def test_a_document_s_signals_do_not_depend_on_its_batch(parser, monkeypatch):
    monkeypatch.setattr("lmgc_hf.models.signals.features._RELATIONS_AT_ONCE", 2)
    texts = [
        "",
        "Yes.",
        "If we waited, they left early because we waited. " * 2,
        "We waited and they left early.",
    ]
    together, alone = parser.parse(texts, signals=True), [parser.parse(each, signals=True) for each in texts]
    assert (
        list(map(markers, together)) == list(map(markers, alone)) == [[], [], ["If", "because"] * 2, ["and"]]
    )


def test_a_dataset_gets_them_as_typed_columns(parser):
    rows = Dataset.from_dict({"text": ["Yes.", "We left early because they waited."]})
    mapped = rows.map(parser, batched=True, batch_size=1, fn_kwargs={"signals": True})
    assert markers(Document.from_dict(mapped[1])) == ["because"]


def test_an_rs3_corpus_with_labels_of_its_own_becomes_rs4(folder, tmp_path):
    plain = document([["The cook waited", "and we stayed home", "and they left early", "because we waited."]])
    tree = [
        Relation(0, 1, 4, "NN", "Liste"),
        Relation(1, 2, 4, "NN", "Liste", flat=True),
        Relation(2, 3, 4, "NS", "Grund"),
    ]
    own = replace(plain, roots=build_forest(tree, 4))
    write(tmp_path / "corpus/a.rs3", own.to_string("rs3"))
    options = ["--model", str(folder), "--keep", "all", "--signals", "--to", "rs4", "-o", f"{tmp_path}/out/"]
    assert main(["parse", str(tmp_path / "corpus"), *options]) == 0
    draft = Document.read(tmp_path / "out/a.rs4")
    assert shape(draft) == shape(own) and "because" in markers(draft)


def test_annotated_signals_stay_with_the_relations_that_are_kept(parser):
    plain = document([["We left early", "because they waited."]], [(0, 1, 2, "NS", "causal-cause")])
    own = (Signal("lexical", "indicative_word", (Words(3, 7, "left"),), status="gold"),)
    annotated = replace(plain, roots=build_forest([replace(plain.relations()[0], signals=own)], 2))
    assert tuple(parser.parse(annotated, keep="all", signals=True).signals()) == own
    assert markers(parser.parse(annotated, signals=True)) == ["because"]
    assert not parser.parse(annotated).has_signals()


def test_a_saved_model_gives_the_same_signals(parser, tmp_path):
    parser.save_pretrained(tmp_path)
    text = "If we waited, they left early."
    assert pipeline("rst-parsing", model=str(tmp_path))(text, signals=True) == parser(text, signals=True)


def test_evaluate_scores_them(folder, gum, tiny_gum, capsys):
    command = ["evaluate", "--signals", "--model", str(folder), "--split", "dev", "--data_dir"]
    assert main([*command, str(gum), "--json"]) == 0
    scores = json.loads(capsys.readouterr().out)["systems"]["Model"]
    assert scores == read_report(folder)["signals"]["validation"]
    assert main([*command, str(gum), "--text", "tokenized"]) == 0
    assert re.search(r"Gold trees +Markers +8 ", capsys.readouterr().out)
    assert main([*command, str(tiny_gum)]) != 0 and "needs documents with signals" in capsys.readouterr().err


def test_what_cannot_give_or_teach_signals_says_so(tiny_parser, tiny_model_dir, tiny_gum, tmp_path):
    with pytest.raises(CheckpointError, match=r"has no signal head.*--recipe signals"):
        tiny_parser("We left.", signals=True)
    with pytest.raises(ValueError, match="need parse=True"):
        tiny_parser("We left.", signals=True, parse=False)
    with pytest.raises(ValueError, match="no training document has signals"):
        Run(load_recipe("signals", {"signals.model": str(tiny_model_dir)}), tiny_gum, tmp_path)


@pytest.mark.parametrize("suffix", ["rs3", "rs4"])
def test_fine_tuning_trains_the_head_only_if_the_corpus_has_signals(folder, gum, tmp_path, suffix):
    shutil.copytree(gum / "rst/rstweb", tmp_path / "own")
    for path in list((tmp_path / "own").iterdir()):
        text = path.read_text().replace('"indicative_word"', '"verb"')
        write(path, text if suffix == "rs4" else re.sub("<signal .*", "", text))
    brief = {"epochs": 0.1, "min_steps": 0, "reranker_epochs": 0, "calibration_folds": 0, "model": folder}
    settings = {f"fine_tuning.{name}": str(value) for name, value in brief.items()}
    settings |= {"linker": "null", "signals.epochs": "1", "threads": "1", "precision": "fp32"}
    Run(load_recipe("fine_tune", settings), tmp_path / "own", tmp_path / "tuned").train()
    before, after = (RSTModel.from_pretrained(each).signal_head for each in (folder, tmp_path / "tuned"))
    assert (after.origin.digest == before.origin.digest) == (suffix == "rs3")
    assert after.config.kinds == before.config.kinds + [["lexical", "verb"]] * (suffix == "rs4")


def test_scores_are_calibrated_and_a_subtype_that_is_mostly_wrong_is_left_out():
    rng, config = random.Random(0), SignalHeadConfig(kinds=[["dm", "dm"], ["a", "often"], ["a", "seldom"]])
    shares = {"dm": 0.7, "often": 0.9, "seldom": 0.45}
    outcomes = [
        (Signal("a", name, score=0.5), rng.random() < share)
        for name, share in shares.items()
        for _ in range(2000)
    ]
    fit_scores(config, "given", outcomes)
    fitted = {
        name: 1 / (1 + 2.718**-intercept) for name, (_, intercept) in config.calibration["given"].items()
    }
    assert fitted == pytest.approx(shares, abs=0.03) and config.left_out == {"given": ["seldom"]}
