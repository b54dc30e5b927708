"""Each script, on invented files and small models."""

import json
import runpy
import shutil
from pathlib import Path

import pytest

import lmgc_hf
from lmgc_hf import Document
from tests.corpora import write, write_gum
from tests.hub.users import claimed_scores


@pytest.fixture
def gum(tmp_path):
    """Seven documents in GUM's layout, with its other formats beside ``lisp_binary``."""
    rst = write_gum(tmp_path / "gum") / "rst"
    for document in list(Document.read_all(rst / "lisp_binary")):
        write(rst / "rstweb" / f"{document.id}.rs4", document.to_string("rs3"))
        write(rst / "dependencies" / f"{document.id}.rsd", document.to_string("rsd"))
    shutil.copytree(rst / "lisp_binary", rst / "lisp_nary")
    return rst.parent


@pytest.mark.program("scripts/check_formats.py")
def test_check_formats_passes_a_corpus_whose_formats_agree(run, gum, tmp_path):
    (tmp_path / "own").mkdir()
    shutil.copy(gum / "rst/rstweb/GUM_news_ferry.rs4", tmp_path / "own/ferry.rs3")
    lines = run("--gum", gum, tmp_path / "own").splitlines()
    assert f"{gum / 'rst'}: read 28 documents" in lines
    assert "same EDUs and tree after rsd: 8 of 8" in lines
    assert "written rsd has GUM's head column: 7 of 7" in lines
    assert "sentence boundaries from running text: precision 100.0%, recall 100.0%" in lines


@pytest.mark.program("scripts/check_formats.py")
def test_check_formats_names_a_document_whose_tree_differs(run, gum):
    path = gum / "rst/lisp_binary/GUM_news_ferry.dis"
    write(path, path.read_text("utf-8").replace("causal-cause", "causal-result"))
    lines = run("--gum", gum, status=1).splitlines()
    assert "rs4, binarised, has the tree of lisp_binary: 6 of 7 GUM_news_ferry" in lines
    assert "rs4 has the tree of lisp_nary: 7 of 7" in lines


@pytest.mark.slow
@pytest.mark.browser
@pytest.mark.program("scripts/check_page.py")
def test_check_page_drives_the_page_in_chromium(run, tmp_path):
    chromium = shutil.which("chromium") or ""
    printed = run(chromium, "--model", "fast", "--picture", tmp_path / "page.png")
    assert printed == "The page works, and asked nothing of any other host.\n"
    assert (tmp_path / "page.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.slow
def test_render_scores_the_test_split_for_the_card(tiny_model_dir, tiny_gum, tmp_path, monkeypatch):
    """A copy of the program runs, since it writes the cards beside itself."""
    program = shutil.copy(Path(__file__).parents[2] / "hub_cards/render.py", tmp_path)
    folder = shutil.copytree(tiny_model_dir, tmp_path / "model")
    monkeypatch.setattr(lmgc_hf, "BUNDLED_MODELS", {"default": str(folder)})
    monkeypatch.setattr("sys.argv", [program, "--score_test", str(tiny_gum), "--models", "default"])
    runpy.run_path(program, run_name="__main__")

    report = json.loads((folder / "training.json").read_text())
    assert report["test"]["sentences"]["segmentation"] == 20
    assert report["document_trees"]["test"]["gold_edus"]["fine"]["links"]["count"] == 18
    claimed = claimed_scores((tmp_path / "default.md").read_text("utf-8"))
    assert claimed["test", "segmentation_f1"] == report["test"]["reranked"]["segmentation"]["f1"]
