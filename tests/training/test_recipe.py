import re
from dataclasses import fields, is_dataclass
from pathlib import Path

import pytest

from lmgc_hf.errors import FormatError
from lmgc_hf.training import settings
from lmgc_hf.training.recipe import RECIPE_FOLDER, load_recipe

DOCS = Path(__file__).parents[2] / "docs"


@pytest.mark.parametrize("name", sorted(path.stem for path in RECIPE_FOLDER.glob("*.yaml")))
def test_bundled_recipes_are_valid(name):
    recipe = load_recipe(name)
    start = recipe.base or recipe.bilstm_segmenter
    assert start.backbone if start else recipe.source


def test_the_paper_recipe_has_the_papers_settings():
    recipe = load_recipe("paper")
    assert (recipe.candidates.num_candidates, recipe.num_candidates, recipe.quantize) == (20, 5, False)
    for each, scheme in ((recipe.segmentation_reranker, "e"), (recipe.tree_reranker, "r")):
        assert (each.backbone, each.scheme, each.scoring) == ("microsoft/mpnet-base", scheme, "pll")
        assert (len(each.seeds), each.mix, each.margin, each.lora_rank) == (5, False, None, None)
        assert (each.learning_rate, each.batch_tokens, each.warmup * each.epochs) == (9e-5, 8192, 2.4)


def test_another_backbone_does_not_inherit_the_pinned_revision():
    pinned = load_recipe("paper").tree_reranker.revision
    recipe = load_recipe(
        "paper",
        {
            "tree_reranker.backbone": "ada/mpnet",
            "bilstm_segmenter.revision": "v2",
            "bilstm_segmenter.backbone": "ada/mpnet",
        },
    )
    assert pinned == recipe.segmentation_reranker.revision == "6996ce1e91bd2a9c7d7f61daec37463394f73f09"
    assert (recipe.tree_reranker.revision, recipe.bilstm_segmenter.revision) == (None, "v2")


def test_an_override_changes_only_its_own_section():
    recipe = load_recipe("paper", {"tree_reranker.learning_rate": "1e-4", "tree_reranker.seeds": "'7'"})
    assert (recipe.tree_reranker.learning_rate, recipe.tree_reranker.seeds) == (1e-4, [7])
    assert recipe.segmentation_reranker == load_recipe("paper").segmentation_reranker


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("tree_reranker.epoch", "2", "did you mean tree_reranker.epochs?"),
        ("tree_reranker.epochs", "0", "should be greater than 0; found 0"),
        ("tree_reranker.epochs", ".nan", "should be a finite number"),
        ("tree_reranker.epochs", "many", "as a number; found 'many'"),
        ("tree_reranker.layers", "2.5", "should be a valid integer"),
        ("tree_reranker.layers", "yes", "should be a valid integer"),
        ("tree_reranker.dropout", "1", "should be less than 1"),
        ("tree_reranker.random_share", "0.3", "less than or equal to 0.2"),
        ("tree_reranker.scheme", "e", "must be s, u, r or p"),
        ("tree_reranker.scheme", "x", "should be 'e', 's', 'u', 'r' or 'p'"),
        ("tree_reranker.seeds", "[]", "one or more different numbers"),
        ("tree_reranker.seeds", "[1, 1]", "one or more different numbers"),
        ("tree_reranker.seeds", "[1", "not YAML"),
        ("tree_reranker.label_embedding", "concatenate", "only in scheme e"),
        ("tree_reranker", "3", "should be a section of settings"),
        ("candidates.folds", "1", "or at least 2"),
        ("candidates.num_candidates", "-1", "greater than or equal to 0"),
        ("base.epochs", "2", "base.backbone must be set"),
        ("base.backbone", "x", "base must be null"),
    ],
)
def test_a_bad_override_is_named(name, value, cause):
    with pytest.raises(FormatError, match=f"^--set {name}: .*{re.escape(cause)}"):
        load_recipe("paper", {name: value})


@pytest.mark.parametrize(
    ("text", "place", "cause"),
    [
        ("", ":1", "expected lines of the form"),
        ("seed: 1\n", "", "base must be set"),
        ("seed: 1\nbase:\n  epochs: 2\n", ":2", "base.backbone must be set"),
        ("base:\n  backbone: x\n  layer: 2\n", ":3", "did you mean base.layers?"),
        ("corpora:\n  ours:\n    path: x\n    wieght: 2\n", ":4", "did you mean corpora.ours.weight?"),
        ("base:\n  backbone: x\n  word_size: 33\n", ":3", "must be even"),
        ("base:\n  backbone: x\n  epochs: 2\n  epochs: 3\n", ":4", "base.epochs is already set on line 3"),
        ("base:\n\tbackbone: x\n", ":2", "not YAML"),
        (
            "base: {backbone: x}\nreranker: {backbone: x}\ndistillation:\n  text_dir: x\n  reranker: {}",
            ":5",
            "distillation.reranker must be null",
        ),
        ("base: !!python/object:os.stat_result {}\n", ":1", "not YAML"),
        (
            "base: {backbone: x}\ntree_reranker: {backbone: x, scheme: r, scoring: causal, lora_rank: 2}",
            ":2",
            "GPT-2 is trained whole",
        ),
    ],
)
def test_a_bad_file_is_refused_with_its_line(tmp_path, text, place, cause):
    path = tmp_path / "mine.yaml"
    path.write_text(text)
    with pytest.raises(FormatError, match=f"mine.yaml{place}: .*{re.escape(cause)}"):
        load_recipe(str(path))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_recipe_saved_on_windows_reads_the_same(tmp_path, encoding):
    path = tmp_path / "mine.yaml"
    path.write_text((RECIPE_FOLDER / "paper.yaml").read_text("utf-8"), encoding, newline="\r\n")
    assert load_recipe(str(path)) == load_recipe("paper")


def test_an_unknown_recipe_lists_the_bundled_ones():
    with pytest.raises(ValueError, match=r"one of default, .*paper, .*smoke, teacher, not 'papr'"):
        load_recipe("papr")


def test_the_overrides_in_the_docs_are_valid_and_all_differ():
    rows = re.findall(r"^row \S+(.*)$", (DOCS / "paper.md").read_text("utf-8").replace("\\\n", ""), re.M)
    recipes = [load_recipe("paper", dict(each.split("=") for each in row.split())) for row in rows]
    assert len(set(map(repr, recipes))) == len(rows) > 10


def test_every_setting_is_documented():
    sections = [
        each
        for each in vars(settings).values()
        if is_dataclass(each) and each.__module__ == settings.__name__
    ]
    documented = set(
        re.findall(
            r"`(\w+)`", "".join((DOCS / page).read_text("utf-8") for page in ("training.md", "signals.md"))
        )
    )
    assert {item.name for section in sections for item in fields(section)} <= documented
