"""What users do with a model and its card, here or in a fresh process."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import torch
from huggingface_hub import ModelCard

TEXTS = ["We left early because they waited.", "The clerk, who was new, said that it rained. Thanks", ""]
# What neither the packages on a card nor their dependencies bring.
_NOT_INSTALLED = "lmgc_hf wrapt accelerate datasets evaluate peft pyarrow pandas sklearn matplotlib spacy"


def fine_tune(model):
    """One step on a reranker's own masked-LM loss, as anyone can take it."""
    reranker = model.tree_rerankers[0]
    ids = reranker.tokenizer(TEXTS[0], return_tensors="pt")["input_ids"].to(reranker.device)
    reranker(ids, labels=ids).loss.backward()
    torch.optim.SGD(reranker.parameters(), lr=0.5).step()


def parses(model):
    """With the rerankers' scores, so that other weights give another result."""
    from transformers import pipeline

    return pipeline("rst-parsing", model=model)(
        TEXTS, top_k=3, scope="document" if model.linker else "sentence"
    )


def reranker_score(reranker):
    return reranker.pll(reranker.tokenizer(TEXTS[0], return_tensors="pt")["input_ids"]).item()


def fingerprint(model):
    """The parses, to four places, and a score that depends on every layer of the last reranker."""
    summary = [parses(model), reranker_score(model.tree_rerankers[-1])]
    return json.loads(json.dumps(summary), parse_float=lambda number: round(float(number), 4))


def code_blocks(card, language="python"):
    return re.findall(rf"^```{language}\n(.*?)^```$", card, re.MULTILINE | re.DOTALL)


def claimed_scores(card):
    results = ModelCard(card).data.eval_results or ()
    return {(result.dataset_split, result.metric_type): result.metric_value for result in results}


def in_fresh_process(code, folder, hub, installed=True, **variables):
    """Run ``code`` with empty caches and this module's names, and return the ``answer`` that it leaves."""
    folder.mkdir(exist_ok=True)
    hidden = [] if installed else _NOT_INSTALLED.split()
    script = (
        f"import json, runpy, sys\nsys.modules.update(dict.fromkeys({hidden}))\n"
        f"globals().update(runpy.run_path({__file__!r}, run_name='__main__'))\n"
        f"answer = None\n{code}\nprint(json.dumps(answer))\n"
    )
    Path(folder, "script.py").write_text(script, encoding="utf-8")
    environment = {
        name: value for name, value in os.environ.items() if not name.startswith(("HF_", "HUGGING"))
    }
    environment |= {"HF_ENDPOINT": hub.url, "HF_HOME": str(folder / "cache"), "HF_HUB_DISABLE_XET": "1"}
    done = subprocess.run(
        [sys.executable, "script.py"],
        cwd=folder,
        env=environment | variables,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stderr[-4000:]
    return json.loads(done.stdout.splitlines()[-1])
