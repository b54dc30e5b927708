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
pytestmark = pytest.mark.slow


@pytest.fixture
def workplace(tmp_path, monkeypatch, tiny_backbone, tiny_model_dir):
    write_gum(tmp_path / "GUM")
    write_rstdt(tmp_path / "RSTDT")
    shutil.copytree(tiny_backbone, tmp_path / "microsoft/mpnet-base")
    shutil.copytree(tiny_model_dir, tmp_path / "out", ignore=shutil.ignore_patterns("_work"))
    monkeypatch.chdir(tmp_path)
    return tmp_path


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
    [shown] = code_blocks((ROOT / "README.md").read_text("utf-8"), "console")
    # int8 rounds differently on each kind of processor, which can move a score's last digit.
    printed, shown = (re.sub(r" \d\.\d\d]", "]", each) for each in (capsys.readouterr().out, shown))
    assert shown == f"$ make demo\n{printed}"


def test_the_readme_s_commands_are_accepted():
    blocks = "".join(code_blocks((ROOT / "README.md").read_text("utf-8"), "sh"))
    lines = blocks.replace("accelerate launch train.py", "lmgc train").splitlines()
    commands = {build_parser().parse_args(shlex.split(line, comments=True)[1:]).command for line in lines}
    assert {"parse", "train"} <= commands


def test_the_trainer_s_manual_runs_from_top_to_bottom(workplace):
    names = run_blocks((ROOT / "docs/trainer.md").read_text("utf-8"))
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
    right, wrong = run_blocks((ROOT / "docs/rerankers.md").read_text("utf-8"))["scores"]
    assert right > wrong


@pytest.mark.parametrize("page", ["README.md", "docs/integrations.md", "docs/languages.md"])
def test_python_prints_what_its_comments_say(workplace, capsys, page):
    text = (ROOT / page).read_text("utf-8")
    run_blocks(text)
    promised = re.findall(r"^print\(.*\)  # (.*)$", text, re.MULTILINE)
    assert promised and set(promised) <= set(capsys.readouterr().out.splitlines())


def test_the_manual_s_space_builds_its_page():
    assert run_blocks((ROOT / "docs/serving.md").read_text("utf-8"))["page"].title


def test_the_manual_on_comparing_runs(workplace):
    manual = (ROOT / "docs/comparing.md").read_text("utf-8")
    shutil.copytree("GUM/rst/lisp_binary", "gold")
    for line in "".join(code_blocks(manual, "sh")).splitlines():
        assert main(shlex.split(line)[1:]) == 0
    result = run_blocks(manual)["result"]
    assert len(result["documents"]) == 7 and 0 < result["full"] < result["segmentation"]
    assert "<mark" in Path("differences.html").read_text("utf-8")
