"""The bundled signal heads, and what the manual says of them."""

import json
import re
from pathlib import Path

import pytest

import lmgc_hf
from lmgc_hf.pipelines.pipeline import load_pipeline
from tests.test_examples import read_page, run_blocks

pytestmark = pytest.mark.slow
ENGLISH = [name for name in lmgc_hf.BUNDLED_MODELS if name != "multilingual"]


def test_the_manual_prints_what_it_says(capsys):
    page = read_page("docs/signals.md")
    run_blocks(page)
    assert capsys.readouterr().out.splitlines() == re.findall(r"^print\(.*\)  # (.*)$", page, re.MULTILINE)


@pytest.mark.parametrize("name", ENGLISH)
def test_every_english_model_has_a_head_and_the_manual_names_what_it_leaves_out(name):
    config = json.loads(Path(lmgc_hf.BUNDLED_MODELS[name], "signal_head/config.json").read_bytes())
    page = read_page("docs/signals.md", "Predicting them")
    assert [each for own in config["left_out"].values() for each in own if f"`{each}`" not in page] == []


def test_a_marker_in_two_pieces_is_one_signal():
    document = load_pipeline("fast").parse("If we complain, then we get a refund.", signals=True)
    assert [row["marker"] for row in document.relation_table()] == ["If ... then"]
