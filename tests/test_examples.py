"""The examples in docstrings, in the README, in the manual and on the cards run as they are written.

They run in a folder with invented corpora named GUM and RSTDT, and a model named out. Tiny stand-ins take the
place of microsoft/mpnet-base and of the Hub.
"""

import doctest
import importlib
import inspect
import pkgutil
import re
import shlex
import shutil
from pathlib import Path

import pandas as pd
import pytest
from transformers import pipeline

import lmgc_hf
from lmgc_hf.cli.main import build_parser, main
from tests.corpora import write_gum, write_rstdt
from tests.hub.users import code_blocks

ROOT = Path(__file__).parents[1]
MODULES = [each.name for each in pkgutil.walk_packages(lmgc_hf.__path__, "lmgc_hf.")]
WITH_EXAMPLES = [
    name for name in MODULES if ">>>" in Path(importlib.util.find_spec(name).origin).read_text("utf-8")
]
WITH_COMMANDS = [
    f"docs/{name}.md"
    for name in (
        "command-line",
        "evaluation",
        "hub",
        "integrations",
        "paper",
        "results",
        "signals",
        "training",
    )
]
pytestmark = pytest.mark.slow


@pytest.fixture
def workplace(tmp_path, monkeypatch, tiny_backbone, tiny_model_dir):
    write_gum(tmp_path / "GUM")
    write_rstdt(tmp_path / "RSTDT")
    shutil.copytree(tiny_backbone, tmp_path / "microsoft/mpnet-base")
    shutil.copytree(tiny_model_dir, tmp_path / "out", ignore=shutil.ignore_patterns("_work"))
    monkeypatch.chdir(tmp_path)
    return tmp_path


def read_page(name, section=None):
    """A page of the manual, or one of its second-level sections."""
    page = (ROOT / name).read_text("utf-8")
    return page.split(f"\n## {section}\n")[1].split("\n## ")[0] if section else page


def without_scores(output):
    """int8 rounds differently on each kind of processor, which can move a score."""
    return re.sub(r"\b\d\.\d\d\b", "SCORE", output)


class AnyScoreChecker(doctest.OutputChecker):
    def check_output(self, want, got, optionflags):
        return super().check_output(without_scores(want), without_scores(got), optionflags)


def run_blocks(markdown):
    names, blocks = {}, code_blocks(markdown)
    assert blocks
    for block in blocks:
        exec(block, names)
    return names


@pytest.mark.parametrize("module", WITH_EXAMPLES)
def test_docstring_examples(module, workplace, request):
    module = importlib.import_module(module)
    if "push_to_hub(" in "".join(re.findall(">>>.*", inspect.getsource(module))):
        request.getfixturevalue("hub")
    names = {"lmgc_hf": lmgc_hf, "pipeline": pipeline, "parser": pipeline("rst-parsing", model="out")}
    failed, tried = doctest.testmod(module, extraglobs=names, optionflags=doctest.ELLIPSIS)
    assert tried and not failed


def test_the_demo_gives_the_readme_s_tree(capsys):
    [text] = re.findall(r"^TEXT \?= (.*)$", (ROOT / "Makefile").read_text("utf-8"), re.MULTILINE)
    [command] = re.findall(r"/lmgc (.*)$", (ROOT / "Makefile").read_text("utf-8"), re.MULTILINE)
    assert main(shlex.split(command.replace("$(TEXT)", text))) == 0
    [shown] = code_blocks(read_page("README.md"), "console")
    assert without_scores(shown) == without_scores(f"$ make demo\n{capsys.readouterr().out}")


def test_the_tutorial_prints_what_it_shows(tmp_path, monkeypatch, capsys):
    tutorial = read_page("docs/tutorial.md")
    monkeypatch.chdir(tmp_path)
    Path("reviews.csv").write_text(*code_blocks(tutorial, "csv"))
    for block in code_blocks(tutorial, "console"):
        command, shown = block.split("\n", 1)
        assert main(shlex.split(command.removeprefix("$ lmgc "))) == 0
        assert without_scores(capsys.readouterr().out) == without_scores(shown)
    session = doctest.DocTestParser().get_doctest(
        "".join(code_blocks(tutorial, "pycon")), {}, "tutorial", None, 0
    )
    failed, tried = doctest.DocTestRunner(AnyScoreChecker()).run(session)
    assert tried and not failed


def test_the_manual_s_join_keeps_odd_ids(tmp_path, monkeypatch):
    odd_ids = ["-1", "@ana", "'@ana", "'tis", "007", "7", "NA", "=1+1"]
    rows = "".join(f'{name},3,"If you go, book the terrace."\n' for name in odd_ids)
    monkeypatch.chdir(tmp_path)
    Path("reviews.csv").write_text(f"id,stars,review\n{rows}")
    for output in ("relations.csv", "parsed.jsonl"):
        assert main(["parse", "reviews.csv", "--column", "review", "--model", "fast", "-o", output]) == 0
    names = run_blocks(read_page("docs/command-line.md", "Spreadsheets"))
    assert list(names["merged"].id) == odd_ids
    table = [row for each in lmgc_hf.Document.read_all("parsed.jsonl") for row in each.relation_table()]
    pd.testing.assert_frame_equal(names["relations"].drop(columns="source"), pd.DataFrame(table))


@pytest.mark.parametrize("page", ["README.md", *WITH_COMMANDS])
def test_the_manual_s_commands_are_accepted(page):
    script = "".join(code_blocks(read_page(page), "sh")).replace("\\\n", "").replace('"$@"', "")
    commands = re.findall(r"(?:\blmgc|accelerate launch (train)\.py) ([^>\n]*)", script)
    assert commands
    for subcommand, arguments in commands:
        build_parser().parse_args(shlex.split(f"{subcommand} {arguments}", comments=True))


def test_the_trainer_s_manual_runs_from_top_to_bottom(workplace):
    names = run_blocks(read_page("docs/paper.md", "The Trainer"))
    assert names["trainer"].state.global_step
    saved = pipeline("rst-parsing", model="out2")
    assert saved.model.tree_rerankers[0].config.scoring == "pll"
    assert saved("We left early because they waited.")["relations"]


@pytest.mark.parametrize("path", sorted(ROOT.glob("hub_cards/*.md")), ids=lambda path: path.name)
def test_the_code_on_every_card_runs(path, monkeypatch, tmp_path):
    card = path.read_text("utf-8")
    if path.stem in lmgc_hf.BUNDLED_MODELS:
        assert run_blocks(card)["result"]["relations"][0]["label"] == "causal-cause"
        return
    write_gum(tmp_path / "gum")
    write_rstdt(tmp_path / "rst_discourse_treebank")
    monkeypatch.chdir(tmp_path)
    corpus = run_blocks(card)["corpus"]
    assert corpus.num_rows == {"train": 40, "validation": 10, "test": 20}
    assert corpus["train"].info.description.lower().startswith(path.stem)
    assert all(f"`{column}`" in card for column in corpus["train"].features)


def test_the_rerankers_manual_runs_and_prefers_the_right_edus(workplace):
    right, wrong = run_blocks(read_page("docs/paper.md", "The reranker in Python"))["scores"]
    assert right > wrong


@pytest.mark.parametrize(
    "page",
    [
        "README.md",
        *(f"docs/{name}.md" for name in ("parsing", "documents", "formats", "integrations", "workbench")),
    ],
)
def test_python_prints_what_its_comments_say(workplace, capsys, page):
    text = read_page(page).split("\n## A page and an HTTP API\n")[0]
    run_blocks(text)
    promised = re.findall(r"^print\(.*\)  # (.*)$", text, re.MULTILINE)
    assert promised and set(promised) <= set(capsys.readouterr().out.splitlines())


def test_the_manual_s_space_builds_its_page():
    assert run_blocks(read_page("docs/integrations.md", "A page and an HTTP API"))["page"].title


def test_the_manual_s_builder_gives_the_rows_of_load_corpus(workplace):
    names = run_blocks(read_page("docs/corpora.md"))
    assert names["validation"].to_list() == names["corpus"]["validation"].to_list()


def test_the_manual_s_metrics_run(workplace):
    names = run_blocks(read_page("docs/evaluation.md", "Metrics in Python"))
    assert len(names["results"]) == len(names["rows"]) > 0


def test_the_manual_on_comparing_runs(workplace):
    manual = read_page("docs/evaluation.md", "Comparing two annotations")
    shutil.copytree("GUM/rst/lisp_binary", "gold")
    for line in "".join(code_blocks(manual, "sh")).splitlines():
        assert main(shlex.split(line)[1:]) == 0
    result = run_blocks(manual)["result"]
    assert len(result["documents"]) == 7 and 0 < result["full"] < result["segmentation"]
    assert "<mark" in Path("differences.html").read_text("utf-8")
