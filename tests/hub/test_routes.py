"""Loading by repo id in a fresh process, with the package and without it."""

import copy
import json
import shlex
import shutil
from importlib import metadata

import pytest
from packaging.requirements import Requirement

from lmgc_hf import RSTModel
from lmgc_hf.document.labels import read_descriptions
from lmgc_hf.training.run import Run
from tests.corpora import write_rstdt
from tests.hub.stand_in import READ_TOKEN, TOKEN
from tests.hub.users import (
    claimed_scores,
    code_blocks,
    fine_tune,
    fingerprint,
    in_fresh_process,
    reranker_score,
)
from tests.rerankers import write_tiny_gpt2
from tests.training.paper import shrunk_paper

pytestmark = pytest.mark.slow

TUNE_SAVE_AND_PUSH = f"""
answer = {{"loaded": fingerprint(parser.model)}}
parser.push_to_hub("ada/copy", token={TOKEN!r})
fine_tune(parser.model)
answer["tuned"] = fingerprint(parser.model)
parser.save_pretrained("saved")
pipeline("rst-parsing", model="saved").push_to_hub("ada/tuned", private=True, token={TOKEN!r})
"""


def publish_twice(model, hub, **options):
    """First other weights in one file, then these in shards, which the file would hide."""
    earlier = copy.deepcopy(model)
    fine_tune(earlier)
    earlier.push_to_hub("ada/parser", **options)
    model.push_to_hub("ada/parser", max_shard_size="60KB", **options)
    assert fingerprint(earlier) != fingerprint(model)
    return code_blocks(hub.card("ada/parser", options.get("revision", "main")))


def assert_copy_is_the_same_and_tuned_has_no_scores(hub, revision="main"):
    original, copy = hub.repos["ada/parser"].files(revision), hub.repos["ada/copy"].files()
    assert copy["load_lmgc.py"] == original["load_lmgc.py"]
    assert claimed_scores(hub.card("ada/copy")) == claimed_scores(hub.card("ada/parser", revision)) != {}
    assert code_blocks(hub.card("ada/copy"), "sh") == code_blocks(hub.card("ada/parser", revision), "sh")
    assert claimed_scores(hub.card("ada/tuned")) == {}


def test_with_the_package_no_flag_is_needed(model, hub, tmp_path):
    with_package, _ = publish_twice(model, hub, private=True, revision="v2")
    model.tree_rerankers[0].push_to_hub("ada/reranker")
    answer = in_fresh_process(
        f"""{with_package}{TUNE_SAVE_AND_PUSH}
{code_blocks(hub.card("ada/reranker"))[0]}
parser.model.tree_rerankers = [reranker]
answer["swapped back"] = fingerprint(parser.model)
answer["pushed again"] = fingerprint(pipeline("rst-parsing", model="ada/tuned").model)
part = lmgc_hf.MPNetForPLLReranking.from_pretrained("ada/copy", subfolder="tree_reranker")
answer["part"] = reranker_score(part)
answer["remote code"] = [name for name in sys.modules if "load_lmgc" in name]
""",
        tmp_path / "first",
        hub,
        HF_TOKEN=READ_TOKEN,
    )
    assert answer["loaded"] == answer["swapped back"] == fingerprint(model)
    assert answer["pushed again"] == answer["tuned"] != answer["loaded"]
    assert round(answer["part"], 4) == fingerprint(model)[1]
    assert answer["remote code"] == []
    assert_copy_is_the_same_and_tuned_has_no_scores(hub, "v2")

    installed_but_not_imported = f"""
from transformers import pipeline
parser = pipeline("rst-parsing", model="ada/tuned", trust_remote_code=True, token={READ_TOKEN!r})
answer = [type(parser).__module__, fingerprint(parser.model)]
"""
    expected = ["lmgc_hf.pipelines.pipeline", answer["tuned"]]
    assert in_fresh_process(installed_but_not_imported, tmp_path / "second", hub) == expected


def test_without_the_package_the_repo_brings_its_code(model, hub, tmp_path):
    _, without_package = publish_twice(model, hub, private=False)
    answer = in_fresh_process(
        f"""{without_package}{TUNE_SAVE_AND_PUSH}
parser.model.tree_rerankers[0].push_to_hub("ada/reranker", private=False, token={TOKEN!r})
answer["int8"] = len(parser(TEXTS[0], quantize=True)["edus"])
package = type(parser).__module__.partition(".")[0]
answer["descriptions"] = sys.modules[package + ".document.labels"].read_descriptions()
""",
        tmp_path / "first",
        hub,
        installed=False,
    )
    assert answer["loaded"] == fingerprint(model) != answer["tuned"]
    assert answer["int8"] == len(answer["loaded"][0][0]["edus"])
    assert answer["descriptions"] == read_descriptions()
    assert_copy_is_the_same_and_tuned_has_no_scores(hub)

    # The reranker comes first, so it is the code that the remote code wrote that runs.
    reranker_then_parser = f"""{code_blocks(hub.card("ada/reranker"))[1]}
{code_blocks(hub.card("ada/copy"))[1]}
parser.model.tree_rerankers = [reranker]
tuned = pipeline("rst-parsing", model="ada/tuned", token={READ_TOKEN!r})
answer = [fingerprint(parser.model), fingerprint(tuned.model)]
"""
    again = in_fresh_process(reranker_then_parser, tmp_path / "second", hub, installed=False)
    assert again == [answer["tuned"]] * 2

    hub.requests.clear()
    offline = """
from transformers import pipeline
answer = fingerprint(pipeline("rst-parsing", model="../first/saved", trust_remote_code=True).model)
"""
    assert in_fresh_process(offline, tmp_path / "third", hub, False, HF_HUB_OFFLINE="1") == answer["tuned"]
    assert hub.requests == []


def test_a_saved_folder_needs_neither_network_nor_backbone(run_dir, tiny_backbone, hub, tmp_path):
    backbone = shutil.copytree(tiny_backbone, tmp_path / "backbone")
    for path in run_dir.glob("*_reranker/config.json"):
        config = json.loads(path.read_text())
        assert config["lora_scaling"]
        path.write_text(json.dumps(config | {"pretrained": {"repo": str(backbone), "revision": None}}))
    model = RSTModel.from_pretrained(run_dir)
    model.save_pretrained(tmp_path / "saved")
    model.tree_rerankers[0].save_pretrained(tmp_path / "reranker")
    expected = [fingerprint(model), reranker_score(model.tree_rerankers[0])]
    shutil.rmtree(backbone)
    code = """
import lmgc_hf.hub.publishing
from transformers import AutoModel, pipeline
parser = pipeline("rst-parsing", model="../saved")
answer = [fingerprint(parser.model), reranker_score(AutoModel.from_pretrained("../reranker"))]
"""
    assert in_fresh_process(code, tmp_path / "offline", hub, HF_HUB_OFFLINE="1") == expected
    assert hub.requests == []


def test_the_card_names_packages_that_the_project_depends_on(model, hub):
    model.push_to_hub("ada/parser")
    [command] = code_blocks(hub.card("ada/parser"), "sh")
    named = [Requirement(word) for word in shlex.split(command)[2:]]
    declared = [Requirement(line) for line in metadata.requires("lmgc-hf")]
    always = {requirement.name for requirement in declared if requirement.marker is None}
    assert {"torch", "transformers", "pytorch-crf", "sentencex", "chardet"} <= {item.name for item in named}
    for requirement in named:
        assert requirement.name.replace("_", "-") in always
        assert metadata.version(requirement.name) in requirement.specifier


def test_the_papers_parts_are_published_too(tiny_backbone, hub, tmp_path):
    gpt2 = {"backbone": write_tiny_gpt2(tmp_path / "gpt2"), "scoring": "causal", "label_embedding": "plain"}
    overrides = {f"segmentation_reranker.{name}": str(value) for name, value in gpt2.items()}
    Run(shrunk_paper(tiny_backbone, overrides), write_rstdt(tmp_path / "rstdt"), tmp_path / "run").train()
    model = RSTModel.from_pretrained(tmp_path / "run")
    model.push_to_hub("ada/paper", private=False)
    card = hub.card("ada/paper")
    assert claimed_scores(card) and "LDC2002T07" in card
    assert b"because" not in hub.repos["ada/paper"].files()["parser/config.json"]
    assert str(tmp_path.parent).encode() not in b"".join(hub.repos["ada/paper"].files().values())
    code = f"{code_blocks(card)[1]}answer = fingerprint(parser.model)"
    assert in_fresh_process(code, tmp_path / "user", hub, installed=False) == fingerprint(model)
