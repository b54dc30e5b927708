"""Sentences, words and blocks outside English. ``‖`` marks where a sentence or a block starts."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lmgc_hf.text.blocks import find_blocks
from lmgc_hf.text.languages import guess_language, is_english, main_languages, primary_language
from lmgc_hf.text.sentences import split_sentences
from lmgc_hf.text.words import split_words

RUSSIAN = "Мы ушли рано, потому что шёл дождь."
GERMAN = "Der Server ist abgestürzt. Deshalb haben wir die Daten verloren."
MIXED = st.text("ab .!\n的我们。，「」はเขาя؟م\u200c\u0301一、1（）;", max_size=60)


def sentences(marked, language=None):
    text = marked.replace("‖", "")
    found = [text[start:end] for start, end in split_sentences(text, language=language)]
    return found, [piece.strip() for piece in marked.split("‖")]


@pytest.mark.parametrize(
    "marked",
    [
        "他说：“我们走吧。”‖然后他走了。‖真的吗？‖是的！",
        "“门已经锁好了。”她回答。‖“真的吗？”他笑着问道，“谁锁的？”",
        "“走吧。”‖他说：“好。”‖没有人知道。‖「好。」老師對我們說。",
        "Мы прочли книгу «Москва. Годы войны» за вечер. ‖«Мир. Труд» вышла позже.",
        "Он сказал: «Мы ушли. ‖Было поздно». ‖Все молчали.",
        "Wir lasen „Berlin. Eine Stadt“ am Abend. ‖我读了《你好！明天》这本书。",
        'We read "Moscow. The War Years" twice. ‖She loved "Rome. A Short History." ‖So did I.',
        "真的吗?‖是的!‖价格是3.5元。",
        "「はい。」と彼は言った。‖次です。",
        "这句话被硬回车分成\n了两行。‖下一句。",
        "هل ذهبت؟ ‖نعم ذهبت. ‖د. أحمد هنا.",
        "यह अच्छा है। ‖वह गया।",
        "Τι κάνεις; ‖Καλά. ‖Ο κ. Παπάς ήρθε.",
        "Он жил на ул. Ленина в г. Москве. ‖Проф. Иванов пришёл в 2009 г. ‖Это был я. ‖Да.",
        "— Хорошо! — сказал он. ‖— Идём.",
        "„Komm!“ ‖Er kam. ‖»Geh.« ‖Sie ging.",
        "Wir haben am 3. Oktober nicht gearbeitet, weil wir müde bzw. krank waren. ‖Das ist so.",
        "Dr. Oke left. ‖Он жил на ул. Ленина. ‖他走了。‖It rained.",
    ],
)
def test_sentences_need_no_hint(marked):
    found, expected = sentences(marked)
    assert found == expected


def test_a_hint_brings_its_abbreviations_and_keeps_those_of_other_scripts():
    marked = "Am 3. Oktober kam Meier bzw. Kuhn. ‖Он жил на ул. Ленина. ‖Dr. Oke left."
    found, expected = sentences(marked, "de-AT")
    assert found == expected != sentences(marked)[0]


@pytest.mark.parametrize("language", ["hy", "ja", "th", "xx"])
def test_a_hint_whose_language_has_other_stops_fuses_nothing(language):
    found, expected = sentences("We left. ‖It was late.", language)
    assert found == expected


@pytest.mark.parametrize(
    ("marked", "kinds"),
    [
        ("第一章\n‖这是第一句，它很长。", ["heading", "paragraph"]),
        ("مقدمه\n\n‖این یک جمله است.", ["heading", "paragraph"]),
        ("步骤如下：\n‖一、打开盖子\n‖二、加水", ["paragraph", "list_item", "list_item"]),
        ("（1）打开盖子\n‖（2）加水\n‖・りんご", ["list_item"] * 3),
        ("а) один\n‖б) два", ["list_item"] * 2),
        ("۱. اول\n‖۲. دوم", ["list_item"] * 2),
        ("张三：你好\n‖李四：你好吗", ["turn"] * 2),
        ("这句话被硬回车分成了\n两行，但还是一段。", ["paragraph"]),
    ],
)
def test_blocks(marked, kinds):
    text = marked.replace("‖", "")
    found = [(text[block.start : block.end], block.kind) for block in find_blocks(text)]
    assert found == list(zip(map(str.strip, marked.split("‖")), kinds, strict=True))


@pytest.mark.parametrize(
    "words", ["我|用|iPad|看|书|。", "雨|が|降|っ|た", "ไ|ป|ที่", "저는 |학생", "می\u200cروم |؟"]
)
def test_an_edu_may_start_at_any_letter_of_a_script_without_spaces(words):
    text = words.replace("|", "")
    assert [text[start:end] for start, end in split_words(text)] == words.replace(" ", "").split("|")


@given(MIXED)
def test_words_and_sentences_cover_every_visible_character_once(text):
    for spans in (split_words(text), split_sentences(text)):
        assert "".join("".join(text[start:end].split()) for start, end in spans) == "".join(text.split())


@pytest.mark.parametrize(
    ("text", "language"),
    [
        (RUSSIAN, "ru"),
        (GERMAN, "de"),
        ("Nous sommes partis tôt parce qu'il pleuvait.", "fr"),
        ("我们用iPhone拍照。", "zh"),
        ("We left because 東京 called.", "en"),
        ("Quarterly revenue report: Siemens, Nestlé, Peugeot", "en"),
        ("Thanks", "en"),
        ("Fahrenheit.", "en"),
        (f"\x00\x85\ud800\uffff{RUSSIAN}", "ru"),
        pytest.param("We left early because it rained. " * 150 + f"{RUSSIAN} " * 900, "ru", id="abstract"),
        ("", "en"),
    ],
)
def test_the_guess(text, language):
    assert guess_language(text) == language


def test_a_hint_outranks_the_guess_and_a_stray_document_does_not_count():
    assert is_english(GERMAN, "en_GB") and not is_english("Hallo.", "de")
    assert main_languages([RUSSIAN] * 9 + [GERMAN]) == ["ru"]


@pytest.mark.parametrize("tag", ["", "russian", "r", "ru RU", 7])
def test_a_hint_is_a_code(tag):
    with pytest.raises(ValueError, match="language must be a code"):
        primary_language(tag)
