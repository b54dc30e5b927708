"""What reaches the Hub, by each way of sending it, and what happens when it cannot."""

import ast
import copy
import json
import re
import runpy
import time
from pathlib import Path

import pytest
import torch
from huggingface_hub import HfApi, constants
from transformers import pipeline

import lmgc_hf
from lmgc_hf import MPNetForPLLReranking, RSTModel
from lmgc_hf.cli.main import main
from tests.commands import files_in
from tests.hub.stand_in import READ_TOKEN, TOKEN
from tests.hub.users import claimed_scores, fine_tune, fingerprint, reranker_score
from tests.tiny import tiny_overrides

PACKAGE = Path(lmgc_hf.__file__).parent


@pytest.fixture
def lmgc(capsys):
    def run(*arguments):
        capsys.readouterr()
        return main(list(map(str, arguments))), *capsys.readouterr()

    return run


@pytest.fixture
def train(lmgc, tiny_backbone, tiny_gum):
    settings = [f"{name}={value}" for name, value in tiny_overrides(tiny_backbone).items()]
    return lambda *more: lmgc("train", "--recipe", "smoke", "--data_dir", tiny_gum, "--set", *settings, *more)


def contents(folder):
    return {name: (folder / name).read_bytes() for name in files_in(folder)}


def test_a_dry_run_writes_exactly_what_is_uploaded(lmgc, run_dir, hub, tmp_path):
    assert lmgc("publish", "ada/parser", "--model", run_dir, "--dry-run", tmp_path / "dry")[0] == 0
    assert hub.requests == []
    status, out, _ = lmgc("publish", "parser", "--model", run_dir)
    assert status == 0 and out.startswith(f"{hub.url}/ada/parser/commit/")
    uploaded = dict(hub.repos["ada/parser"].files())
    del uploaded[".gitattributes"]
    assert uploaded == contents(tmp_path / "dry")

    status, _, err = lmgc("publish", "ada/parser", "--model", run_dir, "--dry-run", tmp_path / "dry")
    assert status == 1 and "a new or empty folder" in err
    assert (
        lmgc("publish", "ada/parser", "--model", run_dir, "--dry-run", tmp_path / "dry", "--overwrite")[0]
        == 0
    )
    assert uploaded == contents(tmp_path / "dry")


def test_no_corpus_text_pickle_or_local_path_is_uploaded(lmgc, run_dir, edit_report, tiny_gum, hub, tmp_path):
    sentences = {
        line.removeprefix("# text = ").encode()
        for path in tiny_gum.glob("dep/*")
        for line in path.read_text().splitlines()
        if line.startswith("# text = ")
    }
    for folder in (run_dir, run_dir / "parser"):
        (folder / "predictions.txt").write_bytes(b"\n".join(sentences))
        torch.save({}, folder / "training_args.bin")
    edit_report(
        errors=[min(sentences).decode()], recipe={"label_descriptions": "C:\\Users\\ada\\labels.json"}
    )
    assert lmgc("publish", "ada/parser", "--model", run_dir)[0] == 0

    files = hub.repos["ada/parser"].files()
    assert {Path(name).name for name in files} == {
        *(".gitattributes", "README.md", "LICENSE", "load_lmgc.py", "config.json", "training.json"),
        *("model.safetensors", "tokenizer.json", "tokenizer_config.json"),
    }
    everything = b"\n".join(content for name, content in files.items() if name != "load_lmgc.py")
    assert len(sentences) > 20 and not [sentence for sentence in sentences if sentence in everything]
    for path in (tmp_path.parent, PACKAGE, "Users"):
        assert str(path).encode() not in everything + files["load_lmgc.py"]


def test_the_loading_code_is_the_packages_own(model, tmp_path):
    model.save_pretrained(tmp_path / "saved")
    files = runpy.run_path(str(tmp_path / "saved/load_lmgc.py"))["FILES"]
    assert {"pipelines/__init__.py", "models/rst.py", "document/label_descriptions.json"} <= files.keys()
    assert not [name for name in files if name.startswith(("training/", "data/", "cli/", "evaluation/"))]
    for name, text in files.items():
        if name != "__init__.py":
            assert text == (PACKAGE / name).read_text("utf-8")
        if name.endswith(".py"):
            # Any other form of import would find the installed package, or nothing.
            imports = [
                node for node in ast.walk(ast.parse(text)) if isinstance(node, ast.Import | ast.ImportFrom)
            ]
            assert not [
                node for node in imports if re.match(r"import .*lmgc_hf|from lmgc_hf ", ast.unparse(node))
            ], name
    assert [path.name for path in (tmp_path / "saved").rglob("*.py")] == ["load_lmgc.py"]


def test_a_run_leaves_no_copy_of_the_code(tiny_model_dir):
    assert not [path for path in tiny_model_dir.rglob("*.py") if "_work" not in path.parts]


def test_a_second_push_removes_the_first_model_and_nothing_else(model, hub, tmp_path):
    ensemble = copy.deepcopy(model)
    ensemble.tree_rerankers = [ensemble.tree_rerankers[0], copy.deepcopy(ensemble.tree_rerankers[0])]
    model.tree_rerankers[0].push_to_hub("ada/parser")
    ensemble.push_to_hub("ada/parser", max_shard_size="60KB")
    HfApi().upload_file(path_or_fileobj=b"<svg/>", path_in_repo="pictures/tree.svg", repo_id="ada/parser")
    pipeline("rst-parsing", model=model).push_to_hub("ada/parser")
    model.push_to_hub("ada/clean")
    assert hub.repos["ada/parser"].files().keys() == {*hub.repos["ada/clean"].files(), "pictures/tree.svg"}
    assert fingerprint(RSTModel.from_pretrained(hub.download("ada/parser", tmp_path / "x"))) == fingerprint(
        model
    )


def test_shards_saved_over_a_single_file_are_what_loads(model, tmp_path):
    model.save_pretrained(tmp_path / "saved")
    for options in ({"max_shard_size": "60KB"}, {}):
        fine_tune(model)
        model.save_pretrained(tmp_path / "saved", **options)
        assert fingerprint(RSTModel.from_pretrained(tmp_path / "saved")) == fingerprint(model)


def test_private_revision_and_token(lmgc, run_dir, hub, monkeypatch, tmp_path):
    monkeypatch.delenv("HF_TOKEN")
    options = "--private", "--revision", "team/v2", "--token", TOKEN
    assert lmgc("publish", "ada/reranker", "--model", run_dir / "tree_reranker", *options)[0] == 0
    repo = hub.repos["ada/reranker"]
    assert repo.private and list(repo.files()) == [".gitattributes"]
    published = MPNetForPLLReranking.from_pretrained(hub.download("ada/reranker", tmp_path / "x", "team/v2"))
    assert reranker_score(published) == reranker_score(RSTModel.from_pretrained(run_dir).tree_rerankers[0])


def test_a_pull_request_leaves_the_main_branch(model, hub):
    assert model.push_to_hub("ada/parser", create_pr=True).pr_num == 1
    assert list(hub.repos["ada/parser"].files()) == [".gitattributes"]
    assert "config.json" in hub.repos["ada/parser"].files("refs/pr/1")


def test_a_private_push_does_not_go_to_a_public_repo(model, hub):
    HfApi().create_repo("ada/parser")
    with pytest.raises(OSError, match="ada/parser is public already"):
        model.push_to_hub("ada/parser", private=True)
    assert "large_file" not in hub.requests and "commit" not in hub.requests


@pytest.mark.parametrize(
    ("repo_id", "token", "failures", "message"),
    [
        ("ada/parser", None, {}, "needs a Hugging Face token, and there is none. Run `hf auth login`"),
        ("ada/new", "hf_expired", {}, "could not create ada/new: the Hub does not accept the token"),
        (
            "bob/parser",
            TOKEN,
            {},
            "refused (HTTP 403: no right to write to bob/parser). Check the repo's owner",
        ),
        ("ada/parser", READ_TOKEN, {}, "could not upload to ada/parser: the Hub refused (HTTP 403"),
        ("ada/parser", TOKEN, {"large_file": 503}, "the Hub failed (HTTP 503: the disk is on fire)"),
        ("ada/parser", TOKEN, {"commit": 500}, "the Hub failed (HTTP 500: the disk is on fire)"),
        ("ada/my parser", TOKEN, {}, "Repo id must use alphanumeric chars"),
    ],
)
def test_a_failure_is_one_clear_line_and_changes_nothing(
    lmgc, run_dir, hub, monkeypatch, repo_id, token, failures, message
):
    HfApi().create_repo("ada/parser")
    before = contents(run_dir)
    monkeypatch.delenv("HF_TOKEN")
    monkeypatch.setattr(time, "sleep", lambda _: None)  # The client waits between its attempts.
    hub.failures |= failures
    status, out, err = lmgc("publish", repo_id, "--model", run_dir, *(["--token", token] if token else []))
    assert (status, out) == (1, "")
    [line] = [line for line in err.splitlines() if "lmgc: error: " in line]
    assert message in line and "hf_" not in err and "Traceback" not in err
    assert contents(run_dir) == before
    assert [len(repo.commits) for repo in hub.repos.values()] == [1]


def test_a_hub_out_of_reach_is_named_and_the_model_still_works(model, monkeypatch):
    before = fingerprint(model)
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(OSError, match=r"could not create ada/parser: .*offline mode is enabled"):
        model.push_to_hub("ada/parser")
    assert fingerprint(model) == before


def test_a_model_that_would_not_load_is_not_uploaded(model, hub):
    reranker = model.tree_rerankers[0]
    reranker.lm_head.dense = torch.nn.Identity()
    with pytest.raises(OSError, match="lacks 2 of the model's weights"):
        model.push_to_hub("ada/parser")
    reranker.tokenizer = None
    with pytest.raises(ValueError, match="has no tokenizer"):
        reranker.push_to_hub("ada/reranker")
    with pytest.raises(ValueError, match="call push_to_hub"):
        model.save_pretrained("ada/parser", push_to_hub=True)
    assert hub.requests == []


def test_training_publishes_its_model_and_can_try_again(train, run_dir, hub, tmp_path):
    options = "--output_dir", run_dir, "--push_to_hub", "--hub_private_repo", "--hub_revision", "v1"
    hub.failures["commit"] = 500
    status, _, err = train(*options)
    assert status == 1 and f"Training is finished, and its model is in {run_dir}" in err
    hub.failures.clear()
    assert train(*options)[0] == 0
    assert hub.repos["ada/run"].private and claimed_scores(hub.card("ada/run", "v1"))
    published = RSTModel.from_pretrained(hub.download("ada/run", tmp_path / "x", "v1"))
    assert fingerprint(published) == fingerprint(RSTModel.from_pretrained(run_dir))
    assert json.loads((tmp_path / "x/tree_reranker/config.json").read_text())["lora_scaling"] is None


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--push_to_hub", "bob/parser"], "could not create bob/parser"),
        (["--push_to_hub", "--hub_model_id", "ada/parser", "--hub_token", READ_TOKEN], "could not write to"),
        (["--hub_model_id", "ada/parser"], "--hub_model_id has no effect without --push_to_hub"),
    ],
)
def test_training_does_not_start_if_its_push_would_fail(train, tmp_path, options, message):
    HfApi().create_repo("ada/parser")
    status, _, err = train("--output_dir", tmp_path / "out", *options)
    assert status == 1 and message in err
    assert not list(tmp_path.rglob("*.safetensors"))


def test_parse_and_evaluate_load_a_revision(lmgc, model, tiny_gum, hub, monkeypatch, tmp_path):
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
    model.push_to_hub("ada/parser", revision="v2")
    for command in (["parse", "--text", "We waited."], ["evaluate", "--data_dir", tiny_gum]):
        assert lmgc(*command, "--model", "ada/parser", "--revision", "v2")[0] == 0
        assert lmgc(*command, "--model", "ada/parser")[0] == 1


@pytest.mark.parametrize(
    ("changes", "flags", "private"),
    [
        ({}, [], False),
        ({"corpus": "RST-DT"}, [], True),
        ({"corpus": "letters"}, [], True),
        ({"ancestors": [{"corpus": "letters"}]}, [], True),
        ({"recipe": {"distillation": {"text_dir": "/home/ada/mail"}}}, [], True),
        ({"recipe": {"distillation": {"text_dir": "data/MASC"}}}, [], False),
        ({"corpus": "RST-DT"}, ["--public"], False),
    ],
)
def test_a_new_repo_is_private_after_closed_data(lmgc, run_dir, edit_report, hub, changes, flags, private):
    edit_report(**changes)
    assert lmgc("publish", "ada/parser", "--model", run_dir, *flags)[0] == 0
    assert hub.repos["ada/parser"].private is private


def test_weights_that_were_trained_on_something_unrecorded_are_private_too(model, hub):
    fine_tune(model)
    model.push_to_hub("ada/unsaid")
    model.push_to_hub("ada/open", private=False)
    model.push_to_hub("ada/open")
    assert [hub.repos[name].private for name in ("ada/unsaid", "ada/open")] == [True, False]


def test_a_run_on_ones_own_files_makes_its_repo_private_before_it_trains(
    train, tiny_gum, hub, tmp_path, monkeypatch
):
    monkeypatch.setattr("lmgc_hf.training.run.Run.train", lambda _: None)
    for name, data in (("gum", tiny_gum), ("own", tiny_gum / "rst/lisp_binary")):
        train("--data_dir", data, "--output_dir", tmp_path / name, "--push_to_hub")
    assert [hub.repos[name].private for name in ("ada/gum", "ada/own")] == [False, True]


def test_the_scores_of_whole_documents_are_published(model, run_dir, hub):
    model.push_to_hub("ada/parser")
    scores = json.loads((run_dir / "training.json").read_text())["document_trees"]["validation"]
    claimed = claimed_scores(hub.card("ada/parser"))["validation", "document_raw_text_full"]
    assert claimed == scores["raw_text"]["coarse"]["all"]["full"]
