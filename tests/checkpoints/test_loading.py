import hashlib
import json
import resource
import shutil
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file, save_file
from transformers import pipeline

import lmgc_hf
from lmgc_hf import MPNetForPLLReranking, RSTModel
from lmgc_hf.checkpoints.backbones import backbone_folder
from lmgc_hf.checkpoints.layout import saving
from lmgc_hf.errors import CheckpointError
from lmgc_hf.hub.publishing import write_repo
from lmgc_hf.models.roles import ROLES, Role
from lmgc_hf.training.lora import TrainableRows, add_lora, save_trained
from tests.hub.stand_in import StoredRepo

TEXT = "If we left early, they waited because it rained."


@pytest.fixture
def folder(tiny_model_dir, tmp_path):
    return shutil.copytree(tiny_model_dir, tmp_path / "model", ignore=shutil.ignore_patterns("_work"))


def edit_config(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


@pytest.mark.parametrize(
    "missing",
    [
        "config.json",
        "parser",
        "tree_reranker",
        "segmenter/tokenizer.json",
        "segmenter/model.safetensors",
        "segmentation_reranker/adapters.safetensors",
    ],
)
def test_a_checkpoint_that_lacks_a_file_is_refused(folder, missing):
    path = folder / missing
    shutil.rmtree(path) if path.is_dir() else path.unlink()
    with pytest.raises(OSError, match=path.name):
        RSTModel.from_pretrained(folder)


@pytest.mark.parametrize(
    ("file", "key"),
    [
        ("segmenter/model.safetensors", "crf.transitions"),
        ("tree_reranker/adapters.safetensors", "lm_head.dense.weight"),
        ("tree_reranker/adapters.safetensors", "mpnet.encoder.layer.0.output.dense.lora_A.weight"),
        ("tree_reranker/adapters.safetensors", "mpnet.encoder.layer.0.output.dense.lora_B.weight"),
    ],
)
def test_a_checkpoint_that_lacks_a_weight_is_refused(folder, file, key):
    weights = {name: weight.clone() for name, weight in load_file(folder / file).items() if name != key}
    save_file(weights, folder / file, {"format": "pt"})
    with pytest.raises(CheckpointError, match=key):
        RSTModel.from_pretrained(folder)


@pytest.mark.parametrize("file", ["parser/model.safetensors", "tree_reranker/adapters.safetensors"])
def test_a_truncated_file_is_refused(folder, file):
    (folder / file).write_bytes((folder / file).read_bytes()[:-100])
    with pytest.raises(CheckpointError, match="damaged"):
        RSTModel.from_pretrained(folder)


@pytest.mark.parametrize("file", ["parser/model.safetensors", "tree_reranker/adapters.safetensors"])
def test_a_zeroed_stretch_is_refused_where_there_is_a_checksum(folder, file):
    path, config = folder / file, (folder / file).with_name("config.json")
    data = path.read_bytes()
    assert json.loads(config.read_text())["sha256"] == {path.name: hashlib.sha256(data).hexdigest()}
    path.write_bytes(data[:-200] + bytes(100) + data[-100:])
    with pytest.raises(CheckpointError, match=f"{file} is damaged"):
        RSTModel.from_pretrained(folder)
    edit_config(config, sha256=None)
    assert RSTModel.from_pretrained(folder).parser is not None


def test_saving_changed_weights_stores_their_own_checksum(folder):
    model = RSTModel.from_pretrained(folder)
    model.segmenter.crf.transitions.data += 1
    model.save_pretrained(folder)
    assert RSTModel.from_pretrained(folder).segmenter.crf.transitions.equal(model.segmenter.crf.transitions)


def test_the_bundled_weights_have_their_checksums():
    files = list(Path(lmgc_hf.__file__).parent.glob("bundled/*/*/*.safetensors"))
    stored = [json.loads(path.with_name("config.json").read_text())["sha256"][path.name] for path in files]
    assert files and stored == [hashlib.sha256(path.read_bytes()).hexdigest() for path in files]


@pytest.mark.parametrize("content", ["", '{"version": "1.0", "trunc', "{}", '{"added_tokens": []}'])
def test_a_damaged_tokenizer_is_named(folder, content):
    (folder / "segmenter/tokenizer.json").write_text(content)
    with pytest.raises(CheckpointError, match=r"segmenter/tokenizer\.json is damaged"):
        RSTModel.from_pretrained(folder)


def test_weights_that_do_not_fit_the_disk_are_named(tiny_parser, tmp_path):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    with pytest.raises(OSError, match=r"too large.*segmenter/model\.safetensors"):
        try:
            resource.setrlimit(resource.RLIMIT_FSIZE, (8000, limits[1]))
            tiny_parser.model.save_pretrained(tmp_path)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def test_a_pickle_is_never_loaded(folder):
    torch.save(load_file(folder / "parser/model.safetensors"), folder / "parser/pytorch_model.bin")
    (folder / "parser/model.safetensors").unlink()
    with pytest.raises(OSError, match="safetensors"):
        RSTModel.from_pretrained(folder)


@pytest.mark.parametrize("file", ["config.json", "tree_reranker/config.json"])
def test_a_newer_format_is_refused(folder, file):
    edit_config(folder / file, format_version=99)
    with pytest.raises((OSError, ValueError), match=r"format version 99.*Upgrade"):
        pipeline("rst-parsing", model=str(folder))


def test_a_reranker_is_not_made_up_from_a_whole_parser_s_folder(folder):
    with pytest.raises(CheckpointError, match=r"subfolder=.*tree_reranker"):
        MPNetForPLLReranking.from_pretrained(folder)


def test_a_saved_pipeline_needs_no_backbone_and_parses_the_same(tiny_parser, tmp_path):
    tiny_parser.save_pretrained(tmp_path)
    edit_config(tmp_path / "tree_reranker/config.json", pretrained={"repo": str(tmp_path / "gone")})
    assert pipeline("rst-parsing", model=str(tmp_path))(TEXT, top_k=3) == tiny_parser(TEXT, top_k=3)


def test_merged_adapters_compute_what_peft_computed(tiny_backbone, tmp_path):
    reranker = MPNetForPLLReranking.from_pretrained(tiny_backbone)
    reranker.config.pretrained = {"repo": str(tiny_backbone), "revision": None}
    reranker.add_labels("r", ["cause"], scoring="labels")
    label_ids = list(reranker.config.label_tokens.values())
    add_lora(reranker.mpnet, 4, torch.float32)
    reranker.mpnet.embeddings.word_embeddings = TrainableRows(reranker.get_input_embeddings(), label_ids)
    torch.manual_seed(0)
    for weight in reranker.parameters():
        if weight.requires_grad:
            weight.data = (torch.randn_like(weight) / 4).half().float()
    save_trained(reranker, tmp_path)

    inputs = {
        "input_ids": torch.tensor([[0, 200, label_ids[1], 210, 2]]),
        "targets": torch.tensor([[0, 1], [0, 3]]),
    }
    merged = MPNetForPLLReranking.from_pretrained(tmp_path)
    torch.testing.assert_close(
        merged(**inputs).logits, reranker.eval()(**inputs).logits, atol=1e-4, rtol=1e-4
    )


def test_a_part_that_this_release_does_not_know_is_refused(folder):
    parts = json.loads((folder / "config.json").read_text())["parts"]
    edit_config(folder / "config.json", parts=parts | {"summariser": ["parser"]})
    with pytest.raises(CheckpointError, match=r"lists a 'summariser'.*Upgrade"):
        RSTModel.from_pretrained(folder)


def test_a_loaded_model_lets_go_of_its_files(folder):
    parser = pipeline("rst-parsing", model=str(folder))
    before = parser(TEXT, top_k=3)
    for path in folder.rglob("*.safetensors"):
        with open(path, "r+b") as file:  # In place, so that weights that were still mapped would change too.
            file.write(bytes(path.stat().st_size))
    assert parser(TEXT, top_k=3) == before


def test_a_new_role_needs_only_its_row_in_the_table(folder, tmp_path, monkeypatch):
    monkeypatch.setitem(ROLES, "judge", Role("judge"))
    model = RSTModel.from_pretrained(folder)
    assert model.judge is None
    model.judge = RSTModel.from_pretrained(folder).tree_rerankers[0]
    write_repo(model, tmp_path / "repo", "ada/parser")
    assert RSTModel.from_pretrained(tmp_path / "repo").judge.config.scheme == "r"
    assert "| `judge` | `MPNetForPLLReranking`" in (tmp_path / "repo/README.md").read_text("utf-8")


def test_force_download_fetches_a_backbone_again(tiny_backbone, hub, tmp_path):
    hub.repos["ada/backbone"] = StoredRepo(False)
    hub.repos["ada/backbone"].commit(
        "main", {path.name: path.read_bytes() for path in tiny_backbone.iterdir()}
    )
    weights = backbone_folder("ada/backbone", cache_dir=tmp_path) / "model.safetensors"
    weights.write_bytes(b"damaged")
    backbone_folder("ada/backbone", cache_dir=tmp_path, force_download=True)
    assert weights.read_bytes() == (tiny_backbone / "model.safetensors").read_bytes()


def test_a_file_in_use_on_windows_is_no_broken_pipe(monkeypatch, tmp_path):
    with pytest.raises(OSError) as caught, monkeypatch.context() as patch, saving(tmp_path):
        patch.setattr("sys.platform", "win32")
        raise RuntimeError("The file is being used by another process. (os error 32)")
    assert not isinstance(caught.value, BrokenPipeError) and "another process" in caught.value.strerror
