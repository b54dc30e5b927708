import warnings
from itertools import count, islice

import datasets
import pandas
import pyarrow
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.utils.data import Subset
from transformers import pipeline
from transformers.pipelines.pt_utils import KeyDataset

from lmgc_hf import Document
from lmgc_hf.limits import MAX_DOCUMENT_CHARACTERS, MAX_SENTENCE_EDUS
from lmgc_hf.runtime.tokens import overlapping_windows
from tests.results import HARD_TEXTS, assert_same_parse, assert_well_formed, edu_texts

TEXT = "We left early because they waited."
LONGER = "If the cook waited, we left early because they stayed home. The pilot sold the boat."


def test_the_result_has_the_documented_shape(tiny_parser):
    result = tiny_parser({"text": TEXT, "id": "note"})
    least = 0.5 if tiny_parser.device.type == "cpu" else 0  # A GPU trains the tiny model to other weights.
    assert least < result["relations"][0].pop("score") <= 1
    assert result == {
        "id": "note",
        "text": TEXT,
        "sentences": [{"start": 0, "end": 34}],
        "edus": [
            {"text": "We left early", "start": 0, "end": 13, "sentence": 0},
            {"text": "because they waited.", "start": 14, "end": 34, "sentence": 0},
        ],
        "relations": [{"left": [0, 1], "right": [1, 2], "nuclearity": "NS", "label": "causal-cause"}],
    }


@pytest.mark.filterwarnings("ignore:Most of this text")
@given(st.text(st.characters() | st.sampled_from(" \n.,\ud800")) | st.sampled_from(HARD_TEXTS))
def test_any_text_gets_exact_offsets_and_whole_trees(tiny_parser, text):
    result = tiny_parser(text)
    assert result["text"] == text
    assert_well_formed(result)


@pytest.mark.parametrize("text", ["", " \n\t"])
def test_blank_text_gives_empty_lists(tiny_parser, text):
    assert tiny_parser(text) == {"id": "", "text": text, "sentences": [], "edus": [], "relations": []}


@pytest.mark.parametrize("text", ["we left early and " * 400, "a-" * 3000 + "z", "because " + "é" * 5000])
def test_text_beyond_the_window_is_parsed_to_its_end(tiny_parser, text):
    assert_well_formed(tiny_parser(text))


def test_more_edus_than_a_chart_holds_still_get_one_tree(tiny_parser):
    result = tiny_parser({"edus": [["and they waited"] * 1100]})
    assert len(result["relations"]) == 1099
    assert_well_formed(result)


@given(st.integers(1, 400), st.integers(8, 64))
def test_windows_keep_every_position_once(length, size):
    windows = overlapping_windows(length, size)
    kept = [position for start, part in windows for position in range(length)[start : start + size][part]]
    assert kept == list(range(length))


def test_special_tokens_in_text_stay_text(tiny_parser):
    words = tiny_parser.model.tree_rerankers[0].word_tokenizer
    special = {
        words.tokenizer.mask_token_id,
        words.last_id,
        *tiny_parser.model.tree_rerankers[0].config.label_tokens.values(),
    }
    pieces = words.encode_texts(["<mask>", "</s>", "[unused0]", "(causal-cause"])
    assert special.isdisjoint(piece for word in pieces for piece in word)


def test_the_caller_s_sentences_are_kept(tiny_parser):
    result = tiny_parser({"sentences": ["We waited. They left early.", " We stayed home "]})
    assert result["text"] == "We waited. They left early.  We stayed home "
    assert result["sentences"] == [{"start": 0, "end": 27}, {"start": 29, "end": 43}]
    assert_well_formed(result)


def test_edus_start_only_at_the_caller_s_words(tiny_parser):
    words = [["We", "left", "early because", "they", "waited", "."], ["We", "waited"]]
    result = tiny_parser({"words": words})
    assert [result["text"][word["start"] : word["end"]] for word in result["words"]] == [*words[0], *words[1]]
    assert {edu["start"] for edu in result["edus"]} <= {word["start"] for word in result["words"]}


def test_the_caller_s_edus_are_kept(tiny_parser):
    edus = [["We", "left early because they", "waited."], ["If we waited, they left."]]
    result = tiny_parser({"edus": edus})
    assert edu_texts(result) == [*edus[0], *edus[1]]
    assert_well_formed(result)


@pytest.mark.parametrize(
    "container", [list, tuple, iter, lambda texts: datasets.Dataset.from_dict({"t": texts})["t"]]
)
def test_many_inputs_give_one_result_each_in_order(tiny_parser, container):
    texts = [TEXT, "", LONGER]
    assert [result["text"] for result in tiny_parser(container(texts))] == texts
    assert list(tiny_parser(container([]))) == []


def test_a_generator_is_streamed(tiny_parser):
    endless = ({"text": "We waited.", "id": number} for number in count())
    assert [result["id"] for result in islice(tiny_parser(endless), 3)] == [0, 1, 2]


def test_a_stream_delivers_what_came_before_a_bad_input(tiny_parser):
    results = tiny_parser(iter([TEXT, 7]))
    assert next(results)["text"] == TEXT
    with pytest.raises(TypeError, match=r"input 1: expected a string.*int 7"):
        next(results)


@pytest.mark.parametrize("quantize", [False, True])
def test_a_result_does_not_depend_on_its_batch(tiny_parser, quantize):
    texts = [TEXT, LONGER, "the cook said that we waited and " * 20, "Who was new?"]
    for batch_size in (None, 2):
        for text, together in zip(
            texts, tiny_parser(texts, quantize=quantize, batch_size=batch_size), strict=True
        ):
            assert_same_parse(tiny_parser(text, quantize=quantize), together)


@pytest.mark.parametrize(
    ("options", "idle"),
    [
        ({"parse": False}, ["parser", "tree_rerankers.0"]),
        ({"rerank": False}, ["segmentation_rerankers.0", "tree_rerankers.0"]),
        ({"num_candidates": 1}, ["segmentation_rerankers.0", "tree_rerankers.0"]),
        ({}, []),
    ],
)
def test_options_switch_parts_off(tiny_model_dir, options, idle):
    parser = pipeline("rst-parsing", model=str(tiny_model_dir), **options)
    parser.model.config.segmentation_mixing["margin"] = parser.model.config.tree_mixing["margin"] = None
    parts, ran = {"segmenter", "parser", "segmentation_rerankers.0", "tree_rerankers.0"}, set()
    for name in parts:
        for module in parser.model.get_submodule(name).modules():
            module.register_forward_hook(lambda *_, name=name: ran.add(name))
    result = parser(TEXT)
    assert ran == parts - set(idle)
    assert len(result["relations"]) == options.get("parse", True)


def test_without_reranking_scores_are_those_of_all_the_candidates(tiny_parser):
    text, k = "If we waited, they sold the boat because it rained.", tiny_parser.model.config.num_candidates
    result = tiny_parser(text, rerank=False)
    assert result["relations"] and result == tiny_parser(text, rerank=False, num_candidates=k)


def test_coarse_labels_are_the_classes_of_the_fine_ones(tiny_parser):
    assert [relation["label"] for relation in tiny_parser(LONGER, labels="coarse")["relations"]] == [
        relation["label"].partition("-")[0] for relation in tiny_parser(LONGER)["relations"]
    ]


def test_alternatives_are_distinct_allowed_trees_led_by_the_result(tiny_parser):
    result = tiny_parser("We waited. " + LONGER, top_k=12)
    single, several, _ = (sentence["alternatives"] for sentence in result["sentences"])
    assert single == [{"relations": [], "base_score": 0.0, "reranker_score": None}]
    assert several[0]["relations"] == result["relations"] == tiny_parser("We waited. " + LONGER)["relations"]
    trees = [
        [(r["left"], r["right"], r["nuclearity"], r["label"]) for r in tree["relations"]] for tree in several
    ]
    assert len(set(map(repr, trees))) == 12
    assert all(list(node[2:]) in tiny_parser.model.parser.config.relations for tree in trees for node in tree)


def test_half_precision_parses_the_same(tiny_model_dir, tiny_parser):
    parser = pipeline("rst-parsing", model=str(tiny_model_dir), dtype=torch.bfloat16)
    assert {weight.dtype for weight in parser.model.parameters()} == {torch.bfloat16}
    assert_same_parse(parser(LONGER), tiny_parser(LONGER), tolerance=0.05)


@pytest.mark.parametrize(
    ("bad", "options", "message"),
    [
        (None, {}, "expected a string"),
        (b"We left.", {}, "got bytes"),
        ({"txt": TEXT}, {}, "exactly one of.*'txt'"),
        ({"text": TEXT, "edus": [[TEXT]]}, {}, "has text, edus"),
        ({"edus": ["We left", "early."]}, {}, r"edus\[0\] must be a list"),
        ({"edus": [["We left", " "]]}, {}, r"edus\[0\]\[1\] is empty"),
        ({"words": [[]]}, {}, r"words\[0\] is empty"),
        ({"edus": [["a"] * (MAX_SENTENCE_EDUS + 1)]}, {}, "EDUs, and the limit is"),
        (TEXT, {"labels": "medium"}, "'fine' or 'coarse'"),
        (TEXT, {"top_k": 0}, "top_k must be"),
        (TEXT, {"rerrank": False}, "no option 'rerrank'"),
    ],
)
def test_bad_input_gets_a_clear_error(tiny_parser, bad, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        tiny_parser(bad, **options)


def test_an_oversized_document_is_refused(tiny_parser):
    with pytest.raises(ValueError, match="over the limit of 10,000,000 characters"):
        tiny_parser("a" * (MAX_DOCUMENT_CHARACTERS + 1))


@pytest.mark.parametrize(
    ("text", "language"),
    [("Мы ушли рано.", None), ("Nous sommes partis tôt parce qu'il pleuvait.", None), ("Hallo.", "de")],
)
def test_another_language_draws_a_warning_for_each_document(tiny_model_dir, text, language):
    parser = pipeline("rst-parsing", model=str(tiny_model_dir))
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        parser("We left because 東京 called.")
        assert not caught
        parser([{"id": "a7", "text": text}, text], language=language)
    assert [str(warning.message).partition(":")[0] for warning in caught] == ["a7", "input 1"]
    assert "MULTILINGUAL_MODEL" in str(caught[0].message)


def test_a_key_that_only_shares_a_forms_name_is_no_input(tiny_parser):
    assert tiny_parser({"text": "We left.", "words": 2, "sentences": "1"}) == tiny_parser("We left.")


def test_the_language_hint_reaches_the_sentences(tiny_parser):
    text = "Am 3. Oktober kam Kuhn."
    with warnings.catch_warnings(action="ignore"):
        assert [len(tiny_parser(text, language=hint)["sentences"]) for hint in (None, "de")] == [2, 1]
    with pytest.raises(ValueError, match="language must be a code"):
        tiny_parser(text, language="German")


def test_a_torch_dataset_is_streamed_and_has_a_length(tiny_parser):
    texts = [TEXT, "", LONGER]
    for dataset in (KeyDataset(datasets.Dataset.from_dict({"t": texts}), "t"), Subset(texts, range(3))):
        results = tiny_parser(dataset)
        assert len(results) == 3 and list(results) == tiny_parser(texts)


def test_a_data_frame_is_parsed_by_its_rows(tiny_parser):
    frame = pandas.DataFrame({"id": [4, 9], "text": [TEXT, LONGER], "year": [1999, None]})
    assert tiny_parser(frame) == tiny_parser([{"id": 4, "text": TEXT}, {"id": 9, "text": LONGER}])
    assert tiny_parser(frame["text"]) == tiny_parser([TEXT, LONGER])
    for table in (frame.rename(columns={"text": "body"}), pyarrow.Table.from_pandas(frame)):
        with pytest.raises((TypeError, ValueError), match="pass a column"):
            tiny_parser(table)


@pytest.mark.parametrize("dtype", [object, "str", "string"])
def test_a_missing_value_names_its_row(tiny_parser, dtype):
    frame = pandas.DataFrame({"text": [TEXT, None]}, index=[7, 12], dtype=dtype)
    dataset = datasets.Dataset.from_dict({"text": [TEXT, None]})
    cases = [
        (frame, 12),
        (frame["text"], 12),
        (dataset, 1),
        (dataset["text"], 1),
        (KeyDataset(dataset, "text"), 1),
    ]
    for table, row in cases:
        with pytest.raises((TypeError, ValueError), match=f"^row {row}: .* is missing"):
            list(tiny_parser(table))


def test_a_document_keeps_its_text_edus_and_sentences(tiny_parser):
    given = tiny_parser({"edus": [["We", "left early because they", "waited."], ["They waited. We left."]]})
    document = Document.from_dict(given | {"id": "note", "relations": []})
    assert tiny_parser(document) == given | {"id": "note"}
    assert not any(root.children for root in document.roots)


def test_a_document_without_sentences_gets_them_between_its_edus(tiny_parser, tmp_path):
    (tmp_path / "a.edus").write_text("We left early\nbecause they waited.\n\nWait. No, go on.\n")
    [result] = tiny_parser([Document.read(tmp_path / "a.edus")])
    assert [edu["sentence"] for edu in result["edus"]] == [0, 0, 1]
    assert_well_formed(result)


def test_parse_gives_the_documents_of_a_call_s_results(tiny_parser):
    assert tiny_parser.parse(TEXT, labels="coarse").to_dict() == tiny_parser(TEXT, labels="coarse")
    for container in (list, iter, lambda texts: Subset(texts, range(2))):
        documents = tiny_parser.parse(container([TEXT, LONGER]))
        assert [document.to_dict() for document in documents] == tiny_parser([TEXT, LONGER])


def test_the_gold_edus_of_a_corpus_row_never_reach_the_model(tiny_parser):
    text = "We left early because they waited."
    row = {"text": text, "words": [], "edus": [{"start": 0, "end": 2}, {"start": 3, "end": len(text)}]}
    assert tiny_parser(row) == tiny_parser(text)
    assert edu_texts(tiny_parser(Document.from_dict({**row, "words": None})))[0] == "We"
