"""Imports run one way, and cost only what their user needs."""

import ast
import re
import subprocess
import sys
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

import lmgc_hf

PACKAGE = Path(lmgc_hf.__file__).parent
# A module belongs to the longest name that it starts with.
LAYERS = [
    *(
        "errors",
        "limits",
        "files",
        "bundled",
        "text",
        "document",
        "formats",
        "inputs",
        "decoding",
        "scoring",
        "runtime",
    ),
    *("reranking", "checkpoints", "hub", "models", "pipelines", "data", "metrics", "evaluation"),
    *("training", "training.stages", "training.run", "paper", "integrations", "cli", "__main__", "__init__"),
]


def run_python(code):
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.split()


def module_name(path):
    return ".".join(path.relative_to(PACKAGE).with_suffix("").parts).removesuffix(".__init__")


def imported_by(source):
    """The package's modules that the code imports, at any depth, or names in a string for importlib."""
    names = set()
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            names.update(alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, "imports are absolute"
            names.update([node.module, *(f"{node.module}.{alias.name}" for alias in node.names)])
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            names.add(node.value)
    ours = {name.removeprefix("lmgc_hf.") for name in names if name.startswith("lmgc_hf.")}
    return ours & MODULES.keys()


def layer(module):
    places = [index for index, name in enumerate(LAYERS) if f"{module}.".startswith(f"{name}.")]
    assert places, f"{module} is in no layer"
    return max(places, key=lambda index: len(LAYERS[index]))


MODULES = {module_name(path): path for path in PACKAGE.rglob("*.py")}
GRAPH = {name: imported_by(path.read_text("utf-8")) - {name} for name, path in MODULES.items()}
# It is never imported by the package: it is the head of each saved load_lmgc.py.
GRAPH["checkpoints.loader"].discard("pipelines")
GRAPH["cli.train"].discard("training")  # The name of a logger.


def test_every_form_of_import_is_seen():
    source = "import lmgc_hf.files\ndef f():\n  from lmgc_hf import limits\n  import_module('lmgc_hf.errors')"
    assert imported_by(source) == {"files", "limits", "errors"}


def test_a_module_imports_only_from_its_own_layer_and_earlier_ones():
    upward = [(name, other) for name in GRAPH for other in GRAPH[name] if layer(other) > layer(name)]
    assert not upward


def test_only_the_entry_points_import_the_papers_comparisons():
    users = {name for name in GRAPH for other in GRAPH[name] if other.startswith("paper")}
    assert {name.partition(".")[0] for name in users} == {"paper", "cli", "__init__"}


def test_imports_have_no_cycle():
    assert "checkpoints.loader" not in set().union(*GRAPH.values())
    assert set(TopologicalSorter(GRAPH).static_order()) == MODULES.keys()


def test_the_manual_lists_the_layers_in_their_order():
    manual = (PACKAGE.parent / "docs/architecture.md").read_text("utf-8")
    folders = [name for name in LAYERS if (PACKAGE / name).is_dir()]
    assert re.findall(r"^\| `(\w+)/` \|", manual, re.MULTILINE) == folders


def test_public_classes_and_functions_have_docstrings():
    bare = [
        f"{name}.{node.name}"
        for name, path in MODULES.items()
        for node in ast.parse(path.read_text("utf-8")).body
        if isinstance(node, ast.ClassDef | ast.FunctionDef)
        and node.name[0] != "_"
        and not ast.get_docstring(node)
    ]
    assert not bare


@pytest.mark.slow
def test_the_package_loads_no_torch_and_inference_no_training_library(tiny_model_dir):
    printed = run_python(f"""
import sys, lmgc_hf
lmgc_hf.Document
print("torch" in sys.modules)
from transformers import pipeline
parser = pipeline("rst-parsing", model={str(tiny_model_dir)!r})
print(len(parser("We left early because they waited.")["edus"]))
training = {{"datasets", "evaluate", "transformers.trainer", "lmgc_hf.training", "lmgc_hf.data"}}
print(*training & sys.modules.keys())
""")
    assert printed == ["False", "2"]


@pytest.mark.slow
def test_the_task_is_registered_when_transformers_comes_first():
    assert run_python("""
from transformers.pipelines import get_supported_tasks
import lmgc_hf
print("rst-parsing" in get_supported_tasks())
""") == ["True"]


@pytest.mark.slow
@pytest.mark.parametrize("module", ["runtime.encoders", "checkpoints.saving", "models.rerankers.mpnet"])
def test_an_inner_module_can_be_imported_first(module):
    assert run_python(f"import sys, lmgc_hf.{module}\nprint('lmgc_hf.pipelines' in sys.modules)") == ["True"]
