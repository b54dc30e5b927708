"""A card says what is true of the weights beside it, however they got there."""

import json
import runpy
import shutil
from pathlib import Path

import pytest
import torch
from huggingface_hub import ModelCard
from markdown_it import MarkdownIt

import lmgc_hf
from lmgc_hf import MPNetForPLLReranking, RSTModel
from lmgc_hf.hub.cards import repo_card
from lmgc_hf.training.run import Run
from tests.corpora import write_gum
from tests.hub.users import claimed_scores, code_blocks, fine_tune
from tests.tiny import tiny_recipe

CARDS = Path(__file__).parents[2] / "hub_cards"
NON_COMMERCIAL = "Treat these weights as non-commercial"


@pytest.fixture
def pushed(hub):
    def push(model):
        model.push_to_hub("ada/parser")
        return hub.card("ada/parser")

    return push


def summary(first):
    """An invented summary, in which no two figures are alike."""
    figures = iter(range(first, 100))
    trees = ("span", "nuclearity", "relation", "relation_fine")
    tasks = {"segmentation": ("precision", "recall", "f1"), "gold_edus": trees, "predicted_edus": trees}
    return {"sentences": {"segmentation": 1200, "gold_edus": 700, "predicted_edus": 900}} | {
        pick: {task: {name: next(figures) + 0.25 for name in names} for task, names in tasks.items()}
        for pick in ("reranked", "base", "oracle")
    }


def run_code(card):
    names = {}
    assert code_blocks(card)
    for block in code_blocks(card):
        exec(block, names)
    return names


def test_a_card_is_rendered_from_the_run(run_dir, edit_report):
    edit_report(validation=summary(10), test=summary(50), recipe={"max_words": 25, "seed": 77})
    path = run_dir / "segmenter/config.json"
    config = json.loads(path.read_text())
    path.write_text(json.dumps(config | {"pretrained": {"repo": "ada/encoder", "revision": "f" * 40}}))
    card = repo_card(run_dir, "ada/parser")

    scores = claimed_scores(card)
    assert len(scores) == 24
    assert scores["validation", "segmentation_f1"] == 12.25 and scores["test", "gold_edus_relation"] == 55.25
    assert "| Trees from gold EDUs | 700 | Relation F1 | 55.25 | 66.25 | 77.25 |" in card.split("### Test")[1]
    assert "sentences of up to 25 words" in card and "\nseed: 77\n" in card
    assert f"| `ada/encoder` | `{'f' * 40}` | 1 |" in card
    assert "| `causal-cause` | `NS` |" in card
    assert NON_COMMERCIAL in card and "https://gucorpling.org/gum/" in card and "zeldes2017gum" in card
    data = ModelCard(card).data
    assert (data.base_model, data.license, data.language) == (["ada/encoder"], "other", "en")


def test_a_split_scored_in_detail_gets_its_tables(run_dir, edit_report, tmp_path):
    gum = write_gum(tmp_path / "gum")
    runpy.run_path(str(CARDS / "render.py"))["record_test_scores"](run_dir, str(gum))
    scores = json.loads((run_dir / "training.json").read_text())["test"]
    scores["documents"]["base"]["relation_fine"], scores["documents"]["reranked"]["relation_fine"] = 1, 2
    scores["genres"]["<i>"] = {"sentences": 1300, "segmentation": 3}
    scores["labels"]["causal-cause"] = {"nodes": 4, "reranked": 5, "base": 6}
    edit_report(test=scores)

    validation, test = repo_card(run_dir, "ada/parser").split("### Test")
    assert "####" not in validation
    assert "| Relation F1, fine labels | 2.00 | 1.00 |" in test
    assert "| `<i>` | 1,300 | 3.00 |  |  |" in test
    assert "| `causal-cause` | 4 | 5.00 | 6.00 |" in test and "| `causal` |" in test


def test_scores_survive_saving_and_loading_an_unchanged_model(model, run_dir, pushed, tmp_path):
    measured = json.loads((run_dir / "training.json").read_text())["validation"]["reranked"]
    first = pushed(model)
    assert claimed_scores(first)["validation", "gold_edus_relation"] == measured["gold_edus"]["relation"]
    for folder in (tmp_path / "saved", tmp_path / "saved", run_dir):
        model.save_pretrained(folder)
        assert pushed(model) == first
        model = RSTModel.from_pretrained(folder)
    assert pushed(model) == first


def nudge_one_weight(model):
    model.segmenter.encoder.backbone.get_input_embeddings().weight.data[9, 3] += 1e-3


CHANGES = {
    "fine-tuned": fine_tune,
    "one weight": nudge_one_weight,
    "precision": lambda model: model.to(torch.bfloat16),
    "no reranker": lambda model: setattr(model, "tree_rerankers", []),
    "ensemble": lambda model: model.tree_rerankers.append(model.tree_rerankers[0]),
    "setting": lambda model: setattr(model.config, "num_candidates", 2),
    "part's setting": lambda model: setattr(model.parser.config, "max_chart_edus", 4),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_changed_model_keeps_its_terms_but_not_its_scores(model, run_dir, pushed, change):
    CHANGES[change](model)
    cards = [pushed(model)]
    model.save_pretrained(run_dir)
    cards.append(pushed(RSTModel.from_pretrained(run_dir)))
    assert not (run_dir / "training.json").exists()
    for card in cards:
        assert claimed_scores(card) == {} and "F1" not in card
        assert NON_COMMERCIAL in card and "The run's recipe" in card


def test_a_part_from_another_run_brings_its_own_terms(model, run_dir, edit_report, pushed):
    edit_report(corpus="RST-DT")
    other = MPNetForPLLReranking.from_pretrained(run_dir, subfolder="tree_reranker")
    alone = pushed(other)
    assert claimed_scores(alone) == {} and "LDC" in alone and NON_COMMERCIAL not in alone
    model.tree_rerankers = [other]
    mixed = pushed(model)
    assert claimed_scores(mixed) == {} and NON_COMMERCIAL in mixed
    assert "The `tree_reranker` came from a run of `lmgc train` on RST-DT" in mixed


def test_a_remark_in_the_record_is_shown_as_text(run_dir, edit_report, pushed):
    assert "remarks" not in pushed(RSTModel.from_pretrained(run_dir))
    edit_report(remark="Stopped <b>early</b>.")
    assert "remarks: `Stopped <b>early</b>.`" in pushed(RSTModel.from_pretrained(run_dir))


def test_a_part_saved_into_a_runs_folder_ends_its_scores(run_dir, tiny_backbone, pushed):
    reranker = MPNetForPLLReranking.from_pretrained(tiny_backbone)
    reranker.add_labels("e")
    assert ModelCard(pushed(reranker)).data.license == "unknown"
    reranker.save_pretrained(run_dir / "segmentation_reranker")
    card = pushed(RSTModel.from_pretrained(run_dir))
    assert claimed_scores(card) == {}
    assert "The `segmentation_reranker` came with no record" in card


def test_a_run_that_starts_from_an_earlier_reranker_keeps_its_own_scores(
    model, run_dir, tiny_backbone, tiny_gum, pushed, tmp_path
):
    model.tree_rerankers[0].save_pretrained(tmp_path / "earlier")
    settings = {"tree_reranker.backbone": str(tmp_path / "earlier"), "tree_reranker.lora_rank": "null"}
    Run(tiny_recipe(tiny_backbone, **settings), tiny_gum, run_dir, overwrite=True).train()
    assert not list(run_dir.glob("*/*.py"))
    card = pushed(RSTModel.from_pretrained(run_dir))
    assert claimed_scores(card) and "`local:earlier`" in card


def test_saving_over_a_repos_clone_warns_of_its_old_card(model, hub, pushed, tmp_path):
    pushed(model)
    clone = hub.download("ada/parser", tmp_path / "clone")
    model = RSTModel.from_pretrained(clone)
    fine_tune(model)
    with pytest.warns(UserWarning, match=r"README\.md gives the scores of the model that was here before"):
        model.save_pretrained(clone)
    assert claimed_scores(pushed(RSTModel.from_pretrained(clone))) == {}


def test_a_model_keeps_its_card_when_its_folder_is_gone(model, run_dir, pushed):
    card = pushed(model)
    shutil.rmtree(run_dir)
    assert pushed(model) == card and claimed_scores(card)


def test_a_model_loaded_in_lower_precision_gets_no_scores(run_dir, pushed):
    assert claimed_scores(pushed(RSTModel.from_pretrained(run_dir, dtype=torch.bfloat16))) == {}


def test_the_licence_has_a_name_and_a_file(model, pushed, hub):
    data = ModelCard(pushed(model)).data
    assert (data.license, data.license_name) == ("other", "training-data-terms")
    assert NON_COMMERCIAL in hub.repos["ada/parser"].files()[data.license_link].decode()


def test_a_damaged_report_is_named_but_does_not_stop_the_model(run_dir, pushed):
    (run_dir / "training.json").write_text('{"corpus": ')
    with pytest.warns(UserWarning, match=r"training\.json is damaged"):
        assert "came with no record" in pushed(RSTModel.from_pretrained(run_dir))


@pytest.mark.parametrize("teacher", [None, "large"])
def test_a_student_credits_its_text_and_its_teachers_corpus(run_dir, edit_report, teacher):
    distillation = {"text_dir": "/home/ada/masc/", "teacher": teacher}
    edit_report(corpus="letters", recipe={"distillation": distillation})
    card = repo_card(run_dir, "ada/parser")
    assert "https://anc.org/MASC" in card and "model-labelled" in card and NON_COMMERCIAL in card
    assert "/home" not in card


def test_the_users_labels_and_settings_stay_text(run_dir, edit_report):
    label = "a|b `c` <script>x</script> [d](e)"
    edit_report(recipe={"note": "```\n<img src=x>"})
    path = run_dir / "parser/config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"relations": [["NS", label]]}))
    page = MarkdownIt().enable("table").render(ModelCard(repo_card(run_dir, "ada/parser")).text)
    assert "<td><code>a|b `c` &lt;script&gt;x&lt;/script&gt; [d](e)</code></td>" in page
    assert "&lt;img src=x&gt;" in page and "<img" not in page and "<h2>Labels</h2>" in page


def test_bundled_cards_are_rendered_from_their_folders(run_dir, edit_report, monkeypatch, tmp_path):
    edit_report(test=summary(50))
    student = RSTModel.from_pretrained(run_dir)
    student.tree_rerankers, student.segmentation_rerankers = [], []
    student.save_pretrained(tmp_path / "student")
    monkeypatch.setattr(lmgc_hf, "DEFAULT_MODEL", str(run_dir))
    monkeypatch.setattr(
        lmgc_hf, "BUNDLED_MODELS", {"default": str(run_dir), "small": str(tmp_path / "student")}
    )
    monkeypatch.setattr("sys.argv", ["render.py"])
    runpy.run_path(shutil.copy(CARDS / "render.py", tmp_path), run_name="__main__")

    default, small = ((tmp_path / name).read_text("utf-8") for name in ("default.md", "small.md"))
    assert claimed_scores(default)["test", "segmentation_f1"] == 52.25
    assert len(run_code(default)["parser"].model.tree_rerankers) == 1
    assert len(run_code(small)["parser"].model.tree_rerankers) == 0
    assert "pip install" not in default and str(tmp_path.parent) not in default + small


def test_the_committed_cards_are_up_to_date():
    for name, card in runpy.run_path(str(CARDS / "render.py"))["bundled_cards"]().items():
        assert (CARDS / name).read_text("utf-8") == card, "run: python hub_cards/render.py"
