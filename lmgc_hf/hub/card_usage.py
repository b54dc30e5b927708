"""The code on a card."""

from __future__ import annotations

import json
import shlex

from lmgc_hf.hub.json_files import Json
from lmgc_hf.hub.markdown import code, code_block
from lmgc_hf.hub.remote_code import LOADER_FILE, requirements

_PARSE = """\
result = parser("We left early because it rained.")
print([edu["text"] for edu in result["edus"]])
print(result["relations"])"""


def bundled_usage(model_expression: str) -> list[str]:
    source = (
        "import lmgc_hf\nfrom transformers import pipeline\n\n"
        f'parser = pipeline("rst-parsing", model={model_expression})\n{_PARSE}'
    )
    return ["This model comes with the lmgc-hf package.", code_block("python", source)]


def repo_usage(config: Json, repo_id: str, revision: str | None, spacy_models: list[str]) -> list[str]:
    """How to load the whole parser or single part that has ``config``, with the package and without."""
    source = json.dumps(repo_id) + (f", revision={json.dumps(revision)}" if revision else "")
    if "parts" in config:
        load = f'from transformers import pipeline\n\nparser = pipeline("rst-parsing", model={source}'
        use = f")\n{_PARSE}"
    else:
        name = "reranker" if "scheme" in config else "part"
        load, use = f"from transformers import AutoModel\n\n{name} = AutoModel.from_pretrained({source}", ")"
    paragraphs = [
        "With the lmgc-hf package installed:",
        code_block("python", f"import lmgc_hf  # registers the task and the models\n{load}{use}"),
        f"Without it, transformers runs this repo's `{LOADER_FILE}`, which needs these packages:",
        code_block("sh", shlex.join(["pip", "install", *requirements()])),
        code_block("python", f"{load}, trust_remote_code=True{use}"),
        *(f"Its parser also needs spaCy, with the pipeline {code(name)}." for name in spacy_models),
    ]
    if "scheme" in config:
        role = "segmentation_rerankers" if config["scheme"] == "e" else "tree_rerankers"
        condition = " whose labels are all among those below" if config["scheme"] in "rp" else ""
        paragraphs.append(
            f"To use it in an `rst-parsing` pipeline{condition}, set `parser.model.{role} = [reranker]`."
        )
    return paragraphs
