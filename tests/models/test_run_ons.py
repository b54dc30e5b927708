from types import SimpleNamespace

import pytest

from lmgc_hf.document.sentence import segmented_sentence
from lmgc_hf.inputs.values import read_document
from lmgc_hf.models.analysis import Analysis
from lmgc_hf.models.rst import RSTModel

# The first two sentences are joined. The segmenter below starts an EDU at each of STARTS.
SECTION = ["Ремонт насоса", "Клапан чинил Иван, Пётр ушёл и уснул.", "Всё работает."]
STARTS = ("Клапан", "Пётр", "и уснул")


def sentences(item, languages=()):
    asked = []

    def decode(suspects, options):
        asked.extend(each.text for each in suspects)
        starts = ([0, *(each.text.index(word) for word in STARTS if word in each.text)] for each in suspects)
        return [
            Analysis(segmented_sentence(each.text, own)) for each, own in zip(suspects, starts, strict=True)
        ]

    model = SimpleNamespace(decode=decode, config=SimpleNamespace(languages=languages))
    document = RSTModel.find_sentences(model, read_document(item))
    return [" ".join(document.text[start:end].split()) for start, end in document.sentences], set(asked)


@pytest.mark.parametrize("space", [" ", "  ", "\u00a0"])
def test_only_an_edu_with_a_capital_and_no_punctuation_before_it_starts_a_sentence(space):
    found, asked = sentences(space.join(SECTION * 50))
    assert found == SECTION * 50
    assert asked == {space.join(SECTION[:2])}


@pytest.mark.parametrize(
    "item",
    [
        " ".join(SECTION),
        "\n\n".join([" ".join(SECTION)] * 50),
        {"sentences": [" ".join(SECTION[:2])] * 60},
        "She said John left with the others. " * 90,
    ],
)
def test_paragraphs_given_sentences_and_english_are_left_alone(item):
    assert sentences(item)[1] == set()


def test_an_english_model_is_not_asked_about_other_languages_stops():
    text = "Мы вошли в дом. Там было темно."
    assert sentences(text, ["en", "ru"]) == ([text], {text})
    assert sentences(text, ["en"]) == (["Мы вошли в дом.", "Там было темно."], set())
