"""One run on two corpora in two scripts."""

import json

import pytest
from transformers import pipeline

from lmgc_hf.cli.main import main
from lmgc_hf.hub.cards import repo_card
from lmgc_hf.training.run import Run
from tests.corpora import invent_document, to_dis, write, write_gum
from tests.results import assert_well_formed
from tests.tiny import tiny_recipe

pytestmark = pytest.mark.slow
RUSSIAN = "Мы ушли рано, потому что шёл дождь."


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("corpora")
    write_gum(folder / "gum")
    for number in range(4):
        tree = to_dis(invent_document(number)[1], lambda edu: f"{RUSSIAN[:-1]} {edu[-8:].upper()}")
        write(folder / f"ours/{number}.dis", tree)
    return folder


@pytest.fixture(scope="module")
def mixed(data, tiny_backbone, tmp_path_factory):
    settings = {"corpora.GUM.path": "gum", "corpora.ours.path": "ours", "corpora.ours.weight": "2"}
    settings |= {"segmentation_reranker": "null", "tree_reranker": "null", "base.whole_runs": "true"}
    folder = tmp_path_factory.mktemp("mixed")
    Run(tiny_recipe(tiny_backbone, **settings, **{"base.epochs": "3"}), data, folder).train()
    return folder


def test_the_scores_of_each_corpus_are_those_of_evaluating_on_it_alone(mixed, data, capsys):
    report = json.loads((mixed / "training.json").read_text())
    for name, folder in (("GUM", "gum"), ("ours", "ours")):
        command = ["evaluate", "--model", f"m={mixed}", "--data_dir", str(data / folder), "--split", "dev"]
        assert main([*command, "--scope", "document", "--json"]) == 0
        alone = json.loads(capsys.readouterr().out)["systems"]["m"]
        assert report["document_trees"]["validation"]["corpora"][name] == alone
    counts = [each["sentences"]["segmentation"] for each in report["validation"]["corpora"].values()]
    assert counts[0] == 10 and sum(counts) == report["validation"]["sentences"]["segmentation"]


def test_the_card_has_the_languages_and_each_corpus_s_row_and_terms(mixed):
    card = repo_card(mixed, "owner/name")
    assert "language:\n- en\n- ru\n" in card and "Every other language is untested" in card
    assert "| `GUM` | Validation |" in card and "| `ours` | Validation |" in card
    assert "credit GUM" in card and "ask its publisher" in card


@pytest.mark.filterwarnings("error:This text does not seem")
def test_it_parses_other_languages_without_a_warning(mixed):
    for result in pipeline("rst-parsing", model=str(mixed))([RUSSIAN, "我们走了。下雨了。"]):
        assert_well_formed(result)


def test_a_missing_corpus_is_named(data, tiny_backbone, tmp_path):
    with pytest.raises(ValueError, match="nowhere: no such file or folder"):
        Run(tiny_recipe(tiny_backbone, **{"corpora.RRG.path": "nowhere"}), data, tmp_path)
