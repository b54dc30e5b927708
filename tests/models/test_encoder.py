"""Which text the transformer reads together."""

import json

import pytest
import torch
from transformers import AutoModel

from lmgc_hf import CRFSegmenter, Document, RSTModel
from lmgc_hf.models.configuration import CRFSegmenterConfig
from lmgc_hf.models.encoder import windows
from lmgc_hf.models.options import Options
from tests.tiny import tiny_tokenizer

SENTENCES = ["we left early .", "they waited .", "the cook stayed home .", "it rained ."]


def views(*sentences):
    return Document(text="\n\n".join(sentences)).with_sentences().sentence_views()


def segmenter(backbone, window_words, lead_words=0):
    torch.manual_seed(0)
    encoder = AutoModel.from_pretrained(backbone).config.to_dict()
    part = CRFSegmenter(
        CRFSegmenterConfig(encoder=encoder, word_size=16, window_words=window_words, lead_words=lead_words)
    )
    part.tokenizer = tiny_tokenizer()
    return part.eval()


def transformer_rows(part, sentences):
    rows = []
    hook = part.encoder.backbone.register_forward_pre_hook(
        lambda _, __, inputs: rows.extend(inputs["input_ids"].tolist()), with_kwargs=True
    )
    part.encode(sentences)
    hook.remove()
    return sorted(
        " ".join(part.tokenizer.convert_ids_to_tokens(row, skip_special_tokens=True)) for row in rows
    )


@pytest.mark.parametrize(
    ("window_words", "expected"),
    [
        (1, SENTENCES),
        (7, [" ".join(SENTENCES[:2]), " ".join(SENTENCES[2:])]),
        (100, [" ".join(SENTENCES)]),
    ],
)
def test_each_window_is_read_once(tiny_backbone, window_words, expected):
    assert transformer_rows(segmenter(tiny_backbone, window_words), views(*SENTENCES)) == sorted(expected)


def test_a_window_has_its_paragraph_breaks_and_the_words_that_lead_up_to_it(tiny_backbone):
    tokenizer = segmenter(tiny_backbone, 7).word_tokenizer
    own = Document(text="We left early. They waited.\n\nIt rained. We stayed home.").with_sentences()
    pieces, places = windows(own.sentence_views()[2:], 7, lead_words=5)[0].pieces(tokenizer)
    read = [tokenizer.tokenizer.decode(word) for word in pieces]
    assert " ".join(read) == "early . they waited . </s> it rained . we stayed home ."
    assert " ".join(read[place] for place in places) == "it rained . we stayed home ."


@pytest.mark.parametrize(("window_words", "lead_words"), [(1, 0), (7, 0), (7, 3), (2, 9), (100, 3)])
def test_a_sentence_has_the_same_vectors_in_any_company(tiny_backbone, window_words, lead_words):
    part, own = segmenter(tiny_backbone, window_words, lead_words), views(*SENTENCES)
    together = part.encode(own)
    order = [3, 1, 1, 0, 2]
    shuffled = part.encode([*views("it rained ."), *(own[index] for index in order)])[1:]
    for index, vectors in zip(order, shuffled, strict=True):
        torch.testing.assert_close(vectors, together[index], atol=1e-5, rtol=0)


@pytest.mark.parametrize(("window_words", "sees_neighbour", "version"), [(1, False, 2), (7, True, 3)])
def test_the_window_is_a_setting_of_the_checkpoint(
    tiny_backbone, tmp_path, window_words, sees_neighbour, version
):
    segmenter(tiny_backbone, window_words).save_pretrained(tmp_path)
    assert json.loads((tmp_path / "config.json").read_text())["format_version"] == version
    part = CRFSegmenter.from_pretrained(tmp_path)
    one, other = (part.encode(views(SENTENCES[0], second)[:1])[0] for second in SENTENCES[1:3])
    assert torch.allclose(one, other, atol=1e-5) != sees_neighbour


def test_a_whole_tree_takes_one_pass_of_the_encoder(tiny_model_dir, monkeypatch):
    model, read = RSTModel.from_pretrained(tiny_model_dir), []
    encode = model.segmenter.encode
    monkeypatch.setattr(
        model.segmenter, "encode", lambda some, runtime: read.extend(some) or encode(some, runtime)
    )
    [parsed] = model.predict([Document(text="\n\n".join(SENTENCES))], Options(scope="document"))
    assert [each.text for each in read] == SENTENCES and len(parsed.roots) == 1
