"""Record what a release offers and stores, for later releases to be tested against.

Run it with that release's checkout first on the path: PYTHONPATH=CHECKOUT python record.py format_N
"""

import contextlib
import inspect
import json
import shutil
import sys
import tempfile
from dataclasses import asdict
from pathlib import Path
from pkgutil import resolve_name

TEXTS = ["If we waited, they left early because the cook stayed home. The clerk, who was new, waited.", ""]
BRIEFLY = ["fine_tuning.epochs=1", "fine_tuning.min_steps=0", "fine_tuning.linker_epochs=1", "precision=fp32"]
# Besides the names in the package itself, those that the docs or stored files refer to.
PATHS = [
    "lmgc_hf.cli.main:main",
    "lmgc_hf.data.candidates:read_candidates",
    "lmgc_hf.data.rows:row_to_sentence",
    "lmgc_hf.data.rows:task_rows",
    "lmgc_hf.integrations.langchain:DiscourseTextSplitter",
    "lmgc_hf.integrations.serve:build_page",
    "lmgc_hf.metrics:ParsevalMetric",
    "lmgc_hf.metrics:SegmentationMetric",
    "lmgc_hf.pipelines:MODEL_CLASSES",
    "lmgc_hf.reranking:Mixing",
    "lmgc_hf.text.blocks:find_blocks",
]
METHODS = {
    "Document": "from_dict to_dict read read_all write to_string edus_by_sentence chunks nuclei nodes "
    "central_edus relation_table",
    "Node": "walk",
    "RSTModel": "from_pretrained save_pretrained push_to_hub",
    "RSTPipeline": "save_pretrained push_to_hub",
    "MPNetForPLLReranking": "from_pretrained save_pretrained push_to_hub add_labels pll forward",
    "GPT2ForReranking": "add_labels",
    "GenerativeClassifierTrainer": "train evaluate push_to_hub save_model create_model_card",
}


def parameters(path):
    """The name, kind and default of each parameter of what ``path`` names."""
    try:
        signature = inspect.signature(resolve_name(path))
    except (TypeError, ValueError):  # A constant, or a class without parameters of its own.
        return []
    return [
        [each.name, each.kind.name, None if each.default is each.empty else repr(each.default)]
        for each in signature.parameters.values()
    ]


def flags():
    from lmgc_hf.cli.main import build_parser

    [commands] = build_parser()._subparsers._group_actions
    return {name: sorted(parser._option_string_actions) for name, parser in commands.choices.items()}


def parses(folder, **options):
    from transformers import pipeline

    return pipeline("rst-parsing", model=str(folder), **options)(TEXTS, top_k=3)


def record_interface():
    import lmgc_hf
    from lmgc_hf.pipelines import MODEL_CLASSES

    constants = [name for name in vars(lmgc_hf) if name.endswith(("_MODEL", "_MODELS"))]
    names = [f"lmgc_hf:{name}" for name in ("Document", *lmgc_hf._LAZY_NAMES, *constants)]
    methods = [f"lmgc_hf:{name}.{method}" for name, listed in METHODS.items() for method in listed.split()]
    # These inherit hundreds of parameters from transformers, which are not ours to promise.
    inherited = ("lmgc_hf:LMGCTrainingArguments", "lmgc_hf:RSTConfig")
    return {
        "calls": {path: [] if path in inherited else parameters(path) for path in names + PATHS + methods},
        "flags": flags(),
        "configs": {each.config_class.__name__: each.config_class.model_type for each in MODEL_CLASSES},
    }


def record_files():
    """Fills the current folder. Paths are relative, so that adapters find their backbone anywhere."""
    from lmgc_hf import RSTModel
    from lmgc_hf.cli.main import main
    from lmgc_hf.training.run import Run
    from tests.corpora import write_gum
    from tests.rerankers import write_tiny_gpt2
    from tests.tiny import calibrate, tiny_recipe, write_tiny_mpnet
    from tests.training.paper import shrunk_paper

    backbone, gum = write_tiny_mpnet("backbone", layers=1, positions=130), write_gum("gum")
    gpt2 = {"backbone": write_tiny_gpt2("gpt2"), "scoring": "causal", "label_embedding": "plain"}
    recipes = {
        "run": tiny_recipe(backbone),
        "paper": shrunk_paper(
            backbone, {f"segmentation_reranker.{key}": value for key, value in gpt2.items()}
        ),
    }
    for name, recipe in recipes.items():
        Run(recipe, gum, Path(name)).train()
        Path(f"{name}.yaml").write_text(json.dumps(asdict(recipe)))
    calibrate(Path("run"))
    for path in min(Path("run/_work").glob("candidates-*")).glob("*.jsonl"):
        shutil.copy(path, ".")
    RSTModel.from_pretrained("run").save_pretrained("saved")
    main(["publish", "ada/parser", "--model", "run", "--dry-run", "published"])
    for name in ("run", "paper", "saved", "published"):
        Path(f"{name}.json").write_text(json.dumps(parses(name)))
    Path("run.documents.json").write_text(json.dumps(parses("run", scope="document")))
    own_files = shutil.copytree(gum / "rst/lisp_binary", "letters")
    main(["train", "--model", "run", "--data_dir", own_files, "--output_dir", "tuned", "--set", *BRIEFLY])
    Path("tuned.json").write_text(json.dumps(parses("tuned")))
    for folder in ("run/_work", "paper/_work", "tuned/_work", "gum", "gpt2"):
        shutil.rmtree(folder)


if __name__ == "__main__":
    target = Path(sys.argv[1]).resolve()
    with tempfile.TemporaryDirectory() as draft, contextlib.chdir(draft):
        Path("interface.json").write_text(json.dumps(record_interface()))
        record_files()
        shutil.make_archive(str(target), "xztar")
