"""A run writes only to a folder that is new, empty or its own, and removes only what it made."""

import shutil

import pytest

from lmgc_hf import RSTModel
from lmgc_hf.cli.main import main
from lmgc_hf.training.run import Run
from lmgc_hf.training.stages.base_models import SUBSTITUTES
from tests.commands import files_in
from tests.corpora import to_dis, write
from tests.tiny import tiny_overrides
from tests.training.paper import shrunk_paper


@pytest.fixture
def train(tiny_backbone, tiny_gum, capsys):
    settings = [f"{name}={value}" for name, value in tiny_overrides(tiny_backbone).items()]

    def run(folder, *more):
        arguments = (
            "--recipe",
            "smoke",
            "--data_dir",
            tiny_gum,
            "--output_dir",
            folder,
            "--set",
            *settings,
            *more,
        )
        return main(["train", *map(str, arguments)]), capsys.readouterr().err

    return run


@pytest.fixture
def finished(tiny_model_dir, tmp_path):
    return shutil.copytree(tiny_model_dir, tmp_path / "out")


def contents(folder):
    return {name: (folder / name).read_bytes() for name in files_in(folder) if not name.startswith("_work")}


@pytest.mark.parametrize("name", ["parser/a.rs3", "linker/model.safetensors", "config.json", "notes.txt"])
@pytest.mark.parametrize("flags", [[], ["--overwrite"]])
def test_a_folder_with_other_work_is_refused_untouched(train, tmp_path, name, flags):
    write(tmp_path / name, "mine")
    status, err = train(tmp_path, *flags)
    assert status == 1 and f"holds {name}" in err and "new or empty folder" in err
    assert files_in(tmp_path) == [name]


def test_the_same_command_leaves_a_finished_model_and_another_needs_overwrite(train, finished):
    before = contents(finished)
    status, err = train(finished)
    assert status == 0 and "has the finished model" in err
    status, err = train(finished, "tree_reranker=null")
    assert status == 1 and "would replace" in err and "--overwrite" in err
    assert contents(finished) == before


def test_overwrite_removes_only_the_earlier_model(train, finished):
    own = ["README.md", "parser/notes.txt", "parser_2/a.rs3", "tree_reranker/log.txt"]
    for name in own:
        write(finished / name, "mine")
    assert train(finished, "tree_reranker=null", "linker=null", "--overwrite")[0] == 0
    assert list(RSTModel.from_pretrained(finished).parts()) == [
        "segmenter",
        "segmentation_reranker",
        "parser",
    ]
    assert [name for name, content in contents(finished).items() if content == b"mine"] == own
    assert files_in(finished / "tree_reranker") == ["log.txt"] and not (finished / "linker").exists()


def test_a_failure_during_assembly_leaves_the_earlier_model(train, finished, monkeypatch):
    def fail(*_):
        raise OSError("no space left")

    before = contents(finished)
    monkeypatch.setattr("lmgc_hf.training.stages.report.summarize", fail)
    assert train(finished, "tree_reranker=null", "--overwrite")[0] == 1
    assert contents(finished) == before


def test_the_papers_recipe_does_not_start_without_its_spacy_model(tiny_backbone, tiny_gum, tmp_path):
    with pytest.raises(ValueError, match="spacy download xx_absent"):
        Run(shrunk_paper(tiny_backbone, {"svm_parser.spacy_model": "xx_absent"}), tiny_gum, tmp_path)
    assert not files_in(tmp_path)


def test_python_code_is_told_what_to_import_for_the_papers_base_models(
    tiny_backbone, tiny_gum, tmp_path, monkeypatch
):
    monkeypatch.setitem(SUBSTITUTES, "svm_parser", None)
    with pytest.raises(ValueError, match=r"svm_parser is one of .* import lmgc_hf\.paper\.training"):
        Run(shrunk_paper(tiny_backbone), tiny_gum, tmp_path)


def test_a_corpus_without_a_tree_in_any_sentence_is_told_so(train, tmp_path):
    for name in "abc":
        write(tmp_path / f"data/{name}.dis", to_dis(("NN", "next", f"We left {name}.", "They waited.")))
    status, err = train(tmp_path / "out", "--data_dir", tmp_path / "data")
    assert status == 1 and "lies inside a sentence" in err and "max_words" not in err
