import pytest

from lmgc_hf.text.blocks import find_blocks
from lmgc_hf.text.doubts import settled_sentences
from lmgc_hf.text.sentences import split_sentences

SETTLED = [
    "Врач прописал витамин С. ‖Через неделю стало лучше.",
    "Театр им. Вахтангова закрыт на ремонт.",
    "Я позвонил им. ‖Никто не ответил.",
    "Мы купили хлеб, сыр и т. д. ‖Потом пошли домой.",
    "- Роман написал Л. Н. Толстой в 1869 г. ‖**Его** читают до сих пор. ‖Он длинный.",
    "Мы прочли роман «Кто виноват?» Герцена за вечер.",
    "Die Kirche wurde im 14. Jahrhundert gebaut.",
    "Wir wohnen seit gestern in Zimmer 14. ‖Dort ist es ruhig.",
    "Ты помнишь прошлый раз? ‖Ага. ‖Какой ты умный.",
]


def settled(marked, other_edus=()):
    """The sentences and what was asked, with a segmenter that starts EDUs at the marks."""
    text, expected, asked = marked.replace("‖", ""), [each.strip() for each in marked.split("‖")], []

    def find_edu_starts(spans):
        asked.extend(text[start:end] for start, end in spans)
        return {text.index(each): False for each in (*expected, *other_edus)}

    found = settled_sentences(text, find_blocks(text), split_sentences(text), None, find_edu_starts)
    assert [text[start:end] for start, end in found] == expected
    return asked


@pytest.mark.parametrize("marked", SETTLED)
def test_a_doubtful_stop_ends_a_sentence_only_where_an_edu_starts(marked):
    assert len(settled(marked)) == 1


@pytest.mark.parametrize(
    ("marked", "other_edus"),
    [
        ("They moved to the U.S. Prices were high.", ["Prices"]),
        ("Мы ушли рано. ‖Потом стемнело.", []),
        ("Мы прочли книгу «Мир. Годы войны» за вечер.", ["Годы"]),
        ("Я позвонил им.\n\n‖Никто не ответил.", []),
        ("Мы набрали `ls. Go` и ушли домой.", ["Go"]),
    ],
)
def test_the_segmenter_is_not_asked_about_english_or_what_is_sure(marked, other_edus):
    assert settled(marked, other_edus) == []


def test_a_segmenter_that_knows_only_english_leaves_stops_to_the_rules():
    text = "Мы вошли в дом. Там было темно."
    given = text, find_blocks(text), split_sentences(text), None, lambda spans: {0: True}
    assert settled_sentences(*given) == [(0, 31)]
    assert settled_sentences(*given, knows_only_english=True) == [(0, 15), (16, 31)]
