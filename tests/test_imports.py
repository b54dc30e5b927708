"""Imports run one way, and cost only what their user needs."""

import ast
import subprocess
import sys
from graphlib import TopologicalSorter
from pathlib import Path

import lmgc_hf

PACKAGE = Path(lmgc_hf.__file__).parent


def run_python(code):
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.split()


def import_graph():
    graph = {}
    for path in PACKAGE.rglob("*.py"):
        name = ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts)
        nodes = [
            node for node in ast.walk(ast.parse(path.read_text("utf-8"))) if isinstance(node, ast.ImportFrom)
        ]
        graph[name] = {node.module for node in nodes} | {
            f"{n.module}.{a.name}" for n in nodes for a in n.names
        }
    return {name: imported & graph.keys() for name, imported in graph.items()}


def test_imports_have_no_cycle():
    graph = import_graph()
    order = list(TopologicalSorter(graph).static_order())
    assert order.index("lmgc_hf.trees") < order.index("lmgc_hf.pipelines")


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


def test_the_task_is_registered_when_transformers_comes_first():
    assert run_python("""
from transformers.pipelines import get_supported_tasks
import lmgc_hf
print("rst-parsing" in get_supported_tasks())
""") == ["True"]
