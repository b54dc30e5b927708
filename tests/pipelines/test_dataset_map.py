"""``Dataset.map`` over the pipeline, where the first thousand rows give nothing to infer a type from."""

import json
import subprocess
import sys

import datasets
import pytest
from datasets import Dataset, DatasetDict, Features, List, Value
from datasets.fingerprint import Hasher
from transformers import pipeline

from lmgc_hf import load_corpus
from tests.hub.users import TEXTS, fine_tune

LATE = [""] * 1001 + TEXTS
SPAN = {"start": Value("int64"), "end": Value("int64")}
RELATIONS = List(
    {
        **dict.fromkeys(("left", "right"), List(Value("int64"))),
        **dict.fromkeys(("nuclearity", "label"), Value("string")),
        "score": Value("float64"),
    }
)
FEATURES = Features(
    id=Value("string"),
    text=Value("string"),
    sentences=List(SPAN),
    edus=List({"text": Value("string"), **SPAN, "sentence": Value("int64")}),
    relations=RELATIONS,
)
both_ways = pytest.mark.parametrize("batched", [False, True])


def rounded(results):
    return json.loads(json.dumps(results), parse_float=lambda number: round(float(number), 3))


@both_ways
def test_empty_first_rows_give_the_same_schema_and_results(tiny_parser, batched):
    parsed = Dataset.from_dict({"text": LATE}).map(tiny_parser, batched=batched, remove_columns="text")
    assert parsed.features == FEATURES
    assert rounded(parsed.to_list()) == rounded(tiny_parser(LATE))
    assert parsed[1001]["relations"]


@both_ways
def test_another_column_and_the_datasets_own_ids(tiny_parser, batched):
    dataset = Dataset.from_dict({"body": TEXTS[::-1], "id": [7, None, 9]})
    for parsed in (
        dataset.map(tiny_parser, input_columns="body", batched=batched),
        dataset.rename_column("body", "text").map(tiny_parser, batched=batched),
    ):
        assert list(parsed["id"]) == [7, None, 9]
        assert list(parsed["edus"]) == [result["edus"] for result in tiny_parser(TEXTS[::-1])]


@both_ways
def test_alternatives_and_words_are_typed_too(tiny_parser, batched):
    rows = [{"words": []}, {"words": [["We", "left", "because", "they", "waited", "."]]}]
    options = {"top_k": 2, "rerank": False}
    parsed = Dataset.from_list(rows).map(
        tiny_parser, batched=batched, batch_size=1, writer_batch_size=1, fn_kwargs=options
    )
    scores = dict.fromkeys(("base_score", "reranker_score"), Value("float64"))
    assert parsed.features["sentences"] == List(
        {**SPAN, "alternatives": List({"relations": RELATIONS, **scores})}
    )
    assert parsed.features["words"] == List(SPAN)
    assert rounded(parsed.to_list()) == rounded(tiny_parser(rows, **options))


@both_ways
@pytest.mark.parametrize("row", [{"sentences": TEXTS[:1]}, {"edus": [["We left", "because it rained."]]}])
def test_an_input_column_takes_the_type_of_its_result(tiny_parser, batched, row):
    rows = [{name: [] for name in row}, row]
    parsed = Dataset.from_list(rows).map(tiny_parser, batched=batched, batch_size=1, writer_batch_size=1)
    assert parsed.features == FEATURES
    assert rounded(parsed.to_list()) == rounded(tiny_parser(rows))


@both_ways
def test_a_layout_adds_the_blocks(tiny_parser, batched):
    texts = ["", "we left\nthey waited"]
    parsed = Dataset.from_dict({"text": texts}).map(
        tiny_parser, batched=batched, fn_kwargs={"layout": "lines"}
    )
    assert rounded(parsed.to_list()) == rounded(tiny_parser(texts, layout="lines"))
    assert list(map(len, parsed["blocks"])) == [0, 2]


def test_the_users_own_function_gets_plain_results(tiny_parser):
    dataset = Dataset.from_dict({"text": LATE})
    counts = dataset.select([0, 1001]).map(lambda row: {"count": len(tiny_parser(row)["edus"])})
    assert list(counts["count"]) == [0, 2]
    features = dataset.select([0]).map(tiny_parser).features
    assert dataset.map(lambda row: tiny_parser(row["text"]), features=features).features == FEATURES
    assert dataset.map(lambda batch: tiny_parser(batch, parse=False), batched=True).features == FEATURES


@both_ways
def test_a_missing_text_column_is_named(tiny_parser, batched):
    with pytest.raises(ValueError, match=r"exactly one of text.*this one has 'body'"):
        Dataset.from_dict({"body": TEXTS}).map(tiny_parser, batched=batched)


def test_a_corpus_is_an_ordinary_dataset_dict(tiny_parser, tiny_gum, tmp_path):
    corpus = load_corpus(tiny_gum, verbose=False)
    assert type(corpus) is DatasetDict and "null" not in str(corpus["train"].data.schema.types)
    parsed = corpus.select_columns(["id", "text"]).map(tiny_parser, batched=True)
    parsed.save_to_disk(tmp_path / "parsed")
    reloaded = DatasetDict.load_from_disk(tmp_path / "parsed")["test"]
    assert reloaded.features == FEATURES and list(reloaded["id"]) == list(corpus["test"]["id"])


@both_ways
@pytest.mark.parametrize("columns", [None, "text"])
def test_a_missing_value_is_refused(tiny_parser, batched, columns):
    dataset = Dataset.from_dict({"text": ["", "", "", "", "", None]})
    place = "row 1 of a batch" if batched else "a row"
    with pytest.raises((TypeError, ValueError), match=f"^{place}: .* is missing"):
        dataset.map(tiny_parser, batched=batched, batch_size=2, input_columns=columns)


@pytest.mark.filterwarnings("ignore:Most of this text")
def test_use_does_not_change_the_fingerprint_but_other_weights_and_options_do(tiny_model_dir):
    def load(**options):
        return pipeline("rst-parsing", model=str(tiny_model_dir), **options)

    parser, fresh = load(), Hasher.hash(load())
    parser([*TEXTS, "Мы ушли рано."], quantize=True, top_k=3)
    assert Hasher.hash(parser) == fresh != Hasher.hash(load(rerank=False))
    fine_tune(parser.model)
    assert Hasher.hash(parser) != fresh


def test_a_second_map_comes_from_the_cache(tiny_parser, tiny_gum, tmp_path):
    split = load_corpus(tiny_gum, split="test", cache_dir=tmp_path, verbose=False).select_columns("text")
    first, second = (split.map(tiny_parser, batched=True).cache_files for _ in range(2))
    assert first == second != split.cache_files


def test_a_count_of_words_beside_the_text_stays(tiny_parser):
    dataset = datasets.Dataset.from_dict({"text": ["We left."], "words": [2]})
    assert dataset.map(tiny_parser, batched=True)[0]["words"] == 2


@pytest.mark.slow
def test_several_processes_finish_after_the_parent_has_used_its_threads():
    code = """
import datasets, lmgc_hf, torch
from transformers import pipeline
torch.set_num_threads(2)
parser = pipeline("rst-parsing", model=lmgc_hf.FAST_MODEL)
dataset = datasets.Dataset.from_dict({"text": ["We left because it rained."] * 40})
alone = [result["edus"] for result in parser(dataset["text"])]
print(list(dataset.map(parser, batched=True, num_proc=2)["edus"]) == alone)
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=300)
    assert done.stdout == "True\n", done.stderr
