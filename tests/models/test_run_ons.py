import pytest
import torch

from lmgc_hf.document.sentence import Candidate, segmented_sentence
from lmgc_hf.inputs.values import read_document
from lmgc_hf.models.configuration import RSTConfig
from lmgc_hf.models.rst import RSTModel

# The first two sentences are joined. The segmenter below starts an EDU at each of STARTS.
SECTION = ["Ремонт насоса", "Клапан чинил Иван, Пётр ушёл и уснул.", "Всё работает."]
STARTS = ("Клапан", "Пётр", "и уснул")


def sentences(item, languages=()):
    asked = []

    class Segmenter:
        def encode(self, suspects, runtime):
            asked.extend(each.text for each in suspects)

        def propose(self, suspects, *_):
            texts = [each.text for each in suspects]
            starts = {text: [0, *(text.index(word) for word in STARTS if word in text)] for text in texts}
            return [[Candidate(segmented_sentence(text, starts[text]), 0.0)] for text in texts]

    model = RSTModel(RSTConfig(languages=list(languages)), Segmenter(), torch.nn.Linear(1, 1))
    document = model.find_sentences(read_document(item))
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
