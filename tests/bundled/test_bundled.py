"""The bundled models on real text. Their backbones come from the Hub the first time."""

import json
from pathlib import Path

import pytest
import torch
from transformers import pipeline

import lmgc_hf
from lmgc_hf.checkpoints.adapters import merge_adapters, read_adapters
from lmgc_hf.checkpoints.backbones import backbone_folder, load_backbone, load_tokenizer, stored_config
from lmgc_hf.checkpoints.history import CHANGED
from lmgc_hf.cli.main import main
from lmgc_hf.models.encoder import windows
from lmgc_hf.runtime.deferred import present_parameters
from lmgc_hf.runtime.tokens import WordTokenizer
from lmgc_hf.training.lora import LORA_SCALING
from lmgc_hf.training.recipe import load_recipe
from tests.results import HARD_TEXTS, assert_same_parse, assert_well_formed, edu_texts
from tests.runtime.machine import IS_X86
from tests.text.test_doubts import SETTLED

pytestmark = pytest.mark.slow
LARGE_SEGMENTER = Path(lmgc_hf.LARGE_MODEL, "segmenter")


@pytest.fixture(scope="module", params=lmgc_hf.BUNDLED_MODELS)
def parser(request):
    return pipeline("rst-parsing", model=lmgc_hf.BUNDLED_MODELS[request.param])


@pytest.fixture(scope="module")
def multilingual():
    return pipeline("rst-parsing", model=lmgc_hf.MULTILINGUAL_MODEL)


def relations(result):
    return [(relation["nuclearity"], relation["label"]) for relation in result["relations"]]


def test_the_weights_fit_their_budget():
    files = [path for folder in lmgc_hf.BUNDLED_MODELS.values() for path in Path(folder).rglob("*.*")]
    assert 0 < sum(path.stat().st_size for path in files) < 75e6


@pytest.mark.parametrize("name", lmgc_hf.BUNDLED_MODELS)
def test_a_model_records_the_recipe_of_its_name(name, tmp_path):
    report = json.loads(Path(lmgc_hf.BUNDLED_MODELS[name], "training.json").read_text())
    # Read as a recipe, so that a setting that is newer than the weights takes its default.
    (tmp_path / "recorded.yaml").write_text(json.dumps(report["recipe"]))
    assert load_recipe(str(tmp_path / "recorded.yaml")) == load_recipe(name)


@pytest.mark.parametrize(
    "expected",
    [
        ["the ferry leaves at noon ."],
        ["Thanks"],
        ["The pump stopped", "because the fil-\nter was\r\nblocked."],
        ["She said", "the shop had closed."],
        ["Dr. Oke didn't pay $3.50,", "so he left."],
        ["Dr. Oke did n't pay $ 3.50 ,", "so he left ."],
        ["The clerk,", "who was new,", "lost it."],
        ['"We are done,"', "she said."],
    ],
)
def test_edus(parser, expected):
    result = parser(" ".join(expected))
    assert edu_texts(result) == expected
    assert len(result["sentences"]) == 1


def test_a_heading_is_not_fused_with_the_next_sentence(parser):
    result = parser("Repair log\n\nThe valve leaks.\nOwner: Dana Ruiz")
    assert edu_texts(result)[:2] == ["Repair log", "The valve leaks."]
    assert edu_texts(result)[-1].endswith("Dana Ruiz")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("We left early because it rained.", {("NS", "causal-cause")}),
        ("If it rains, we stay.", {("SN", "contingency-condition")}),
        ("Because fuel ran low, the pilot landed.", {("SN", "causal-cause")}),
        ("The clerk, who was new, lost it.", {("NN", "same-unit"), ("NS", "elaboration-attribute")}),
        (
            {"edus": [["Although it was late,", "we kept working", "to finish the roof."]]},
            {("SN", "adversative-concession"), ("NS", "purpose-goal")},
        ),
    ],
)
def test_relations(parser, text, expected):
    assert set(relations(parser(text))) == expected


def test_a_result_does_not_depend_on_its_batch(parser):
    texts = [*HARD_TEXTS, "He washed, dried and folded it, as agreed.", "we packed the van and " * 60]
    for text, together in zip(texts, parser(texts), strict=True):
        assert_well_formed(together)
        assert_same_parse(parser(text), together)


def test_a_window_is_spelled_as_in_robertas_pretraining():
    tokenizer = load_tokenizer(backbone_folder(**stored_config(LARGE_SEGMENTER)["pretrained"]))
    document = lmgc_hf.Document(text="If it rains, we stay. Go on.\n\nSo be it.").with_sentences()
    [window] = windows(document.sentence_views(), 100)
    for in_context, text in (
        (True, "If it rains, we stay. Go on.</s>So be it."),
        (False, " If it rains, we stay. Go on.</s> So be it."),
    ):
        pieces, _ = window.pieces(WordTokenizer(tokenizer), in_context)
        assert [each for word in pieces for each in word] == tokenizer(text).input_ids[1:-1]


def test_curly_quotes_parse_like_straight_ones(parser):
    straight, curly = parser(['He said "don\'t wait" as he left.', "He said “don’t wait” as he left."])
    assert curly["relations"] == straight["relations"] != []


@pytest.mark.parametrize(
    ("edus", "labels"),
    [
        (["Мы ушли рано, ", "потому что шёл дождь."], ["causal"]),
        (["如果明天下雨，", "我们就不去了。"], ["contingency"]),
        (["他昨天买的", "书很贵。"], ["elaboration"]),
        (["Wir blieben zu Hause, ", "weil es regnete."], ["causal"]),
    ],
)
@pytest.mark.filterwarnings("error:.*English")
def test_the_multilingual_model_needs_no_hint(multilingual, edus, labels):
    result = multilingual("".join(edus), labels="coarse")
    assert edu_texts(result) == [edu.strip() for edu in edus]
    assert [relation["label"] for relation in result["relations"]] == labels


def test_embeddings_left_in_the_cache_s_file_are_the_backbone_s_and_never_written_to(multilingual):
    segmenter = multilingual.model.segmenter
    ours = segmenter.encoder.backbone.get_input_embeddings().weight.data
    ours[5] += 1
    stock = load_backbone(backbone_folder(**segmenter.config.pretrained), 1).get_input_embeddings().weight
    assert (ours != stock).any(1).nonzero().tolist() == [[5]]
    ours[5] = stock[5]


def test_int8_keeps_no_fp32_matrices_and_they_are_the_same_when_asked_for():
    parser = pipeline("rst-parsing", model=lmgc_hf.DEFAULT_MODEL, device="cpu")
    parser("We left early because it rained, and they stayed to see the end.", scope="document")
    part = parser.model.tree_rerankers[0]
    for encoder in (part.mpnet.encoder, parser.model.segmenter.encoder.backbone.encoder):
        assert (sum(weight.numel() for weight in present_parameters(encoder)) < 1e6) == IS_X86

    backbone = load_backbone(backbone_folder(**part.config.pretrained), part.config.num_hidden_layers)
    stored = read_adapters(Path(lmgc_hf.DEFAULT_MODEL, "reranker"))
    merged = merge_adapters(backbone.state_dict(prefix="mpnet."), stored, LORA_SCALING)
    ours = part.state_dict()
    assert all(torch.equal(ours[name], weight) for name, weight in merged.items())


def test_an_edit_to_one_embedding_row_or_deferred_matrix_counts_as_a_change():
    part = lmgc_hf.RSTModel.from_pretrained(lmgc_hf.FAST_MODEL).segmenter
    backbone = part.encoder.backbone
    for layer in (backbone.get_input_embeddings(), backbone.encoder.layer[1].output.dense):
        assert CHANGED not in part.origin.record_for(part)
        before = layer.weight.data[7].clone()
        layer.weight.data[7] += 1
        assert part.origin.record_for(part)[CHANGED]
        layer.weight.data[7] = before


def test_a_heading_that_runs_into_its_sentence_is_cut_off_in_text_without_breaks(multilingual):
    section = ["История города", "В прошлом веке здесь жил Иван Петров, который построил мост."]
    text = " ".join(section * 40)
    for options in ({}, {"parse": False}, {"scope": "document"}):
        sentences = multilingual(text, **options)["sentences"]
        assert [text[each["start"] : each["end"]] for each in sentences] == section * 40
    assert len(multilingual({"sentences": [" ".join(section)] * 40})["sentences"]) == 40


def test_without_network_or_cache_the_error_says_what_to_download(tmp_path):
    with pytest.raises(OSError, match=r"hf download FacebookAI/roberta-base --revision [0-9a-f]{40}"):
        lmgc_hf.RSTModel.from_pretrained(lmgc_hf.DEFAULT_MODEL, cache_dir=tmp_path, local_files_only=True)


def test_two_sentences_are_linked(parser):
    result = parser("The ferry broke down. However, we arrived on time.", scope="document", labels="coarse")
    assert [relation["label"] for relation in result["relations"]] == ["adversative"]


def test_a_heading_governs_its_section_and_a_question_its_answer(parser):
    result = parser("Repair log\n\nWhere does the valve leak? It leaks at the seal.", scope="document")
    assert relations(result) == [("SN", "organization-heading"), ("SN", "topic-question")]


def test_a_document_tree_does_not_depend_on_its_batch(parser):
    for text, together in zip(HARD_TEXTS, parser(list(HARD_TEXTS), scope="document"), strict=True):
        assert len(together["relations"]) == max(len(together["edus"]) - 1, 0)
        assert_same_parse(parser(text, scope="document"), together)


@pytest.mark.filterwarnings("error:.*English")
def test_without_a_name_each_text_gets_the_model_of_its_language(capsys):
    english, russian = "We left early because it rained.", "Мы ушли рано, потому что шёл дождь."
    parser = pipeline("rst-parsing")
    expected = [parser(english), pipeline("rst-parsing", model=lmgc_hf.MULTILINGUAL_MODEL)(russian)]
    assert parser._multilingual is None
    for result, wanted in zip(parser([russian, english, russian]), [expected[1], *expected], strict=True):
        assert_same_parse(result, wanted)
    assert main(["parse", "--text", russian, "--to", "json"]) == 0
    assert_same_parse(json.loads(capsys.readouterr().out), expected[1])
    with pytest.raises(UserWarning, match="not seem to be English"):
        pipeline("rst-parsing", model=lmgc_hf.DEFAULT_MODEL)(russian)


def test_the_multilingual_model_settles_doubtful_stops(multilingual):
    texts = [marked.replace("‖", "") for marked in SETTLED]
    results = multilingual(texts, parse=False)
    found = [[each["text"][s["start"] : s["end"]] for s in each["sentences"]] for each in results]
    assert found == [marked.split(" ‖") for marked in SETTLED]
