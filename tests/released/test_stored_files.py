"""What users stored with a release opens, and gives what it gave."""

import json
import re
import runpy
from dataclasses import asdict

import pytest
from transformers import AutoModel

from lmgc_hf import Document, RSTConfig, RSTModel
from lmgc_hf.cli.main import main
from lmgc_hf.data.candidates import read_candidates, write_candidates
from lmgc_hf.training.recipe import load_recipe
from tests.commands import json_lines
from tests.hub.users import claimed_scores
from tests.released.conftest import ARCHIVES
from tests.released.record import parses

FOLDERS = ("run", "paper", "saved", "published")


def approximately(path):
    return json.loads(path.read_text(), parse_float=lambda number: pytest.approx(float(number), abs=1e-3))


def earlier_parses(release, name):
    """A model without calibration gave scores that were no probabilities, and now gives none."""
    path = release / f"{name}.json"
    if not json.loads((release / name / "config.json").read_text())["calibration"]:
        path.write_text(re.sub(r'"score": [^,}]+', '"score": null', path.read_text()))
    return approximately(path)


@pytest.mark.parametrize("name", FOLDERS)
def test_a_model_parses_as_it_did_also_when_saved_again(release, name):
    RSTModel.from_pretrained(name).save_pretrained("again")
    assert parses(name) == parses("again") == earlier_parses(release, name)


@pytest.mark.parametrize("release", ARCHIVES[1:], indirect=True)
def test_whole_trees_and_a_fine_tuned_model_are_as_they_were(release):
    assert parses("run", scope="document") == approximately(release / "run.documents.json")
    assert parses("tuned") == earlier_parses(release, "tuned")


@pytest.mark.parametrize("release", ARCHIVES[1:], indirect=True)
def test_a_model_that_does_not_record_its_documents_is_not_scored_on_its_own_folder(release, capsys):
    assert main(["evaluate", "--model", "tuned", "--data_dir", "letters"]) == 1
    assert "does not record on which documents" in capsys.readouterr().err


def test_each_kind_of_part_opens_alone(release):
    folders = [path.parent for name in ("run", "paper") for path in release.glob(f"{name}/*/config.json")]
    opened = {type(AutoModel.from_pretrained(folder)).__name__ for folder in folders}
    assert opened - {"TopDownLinker"} == {
        *("CRFSegmenter", "BiLSTMCRFSegmenter", "ChartParser", "TwoStageSVMParser"),
        *("MPNetForPLLReranking", "GPT2ForReranking"),
    }


@pytest.mark.parametrize("name", ["saved", "published"])
def test_stored_loading_code_hands_over_to_this_package(release, name):
    assert runpy.run_path(f"{name}/load_lmgc.py")["RSTConfig"] is RSTConfig


@pytest.mark.parametrize("name", ["run", "saved", "published"])
def test_publishing_again_keeps_the_scores(release, name):
    assert main(["publish", "ada/parser", "--model", name, "--dry-run", "again"]) == 0
    before, after = ((release / folder / "README.md").read_text("utf-8") for folder in ("published", "again"))
    assert claimed_scores(before) and claimed_scores(before).items() <= claimed_scores(after).items()


def test_results_open_whole(release):
    stored = json.loads((release / "run.json").read_text())
    assert stored[0]["relations"]
    assert [document.to_dict() for document in Document.read_all("run.json")] == stored


@pytest.mark.parametrize("name", ["segmentations.jsonl", "trees.jsonl"])
def test_candidates_open_whole(release, name):
    candidates = read_candidates(name)
    write_candidates("again.jsonl", list(candidates), list(candidates.values()))
    assert json_lines((release / "again.jsonl").read_text()) == json_lines((release / name).read_text()) != []


def assert_kept(before, now):
    for name, value in before.items():
        if isinstance(value, dict):
            assert_kept(value, now[name])
        else:
            assert now[name] == value, name


@pytest.mark.parametrize("name", ["run.yaml", "paper.yaml"])
def test_a_recipe_keeps_every_setting(release, name):
    assert_kept(json.loads((release / name).read_text()), asdict(load_recipe(name)))
