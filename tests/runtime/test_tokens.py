import pytest
from hypothesis import given
from hypothesis import strategies as st
from tokenizers import Tokenizer, models, pre_tokenizers
from transformers import PreTrainedTokenizerFast

from lmgc_hf.document.sentence import Sentence
from lmgc_hf.runtime.tokens import RunTokenizer
from lmgc_hf.text.words import split_words

PIECES = ["<s>", "</s>", "<pad>", "<unk>", *"▁ ▁we ▁left , . ▁( ) 我 们 我们 走 的 人 的人 a b".split()]  # noqa: SIM905


@pytest.fixture(scope="module")
def tokenizer():
    """Like XLM-R's."""
    inner = Tokenizer(models.Unigram([(piece, -1.0) for piece in PIECES], unk_id=3))
    inner.pre_tokenizer = pre_tokenizers.Sequence(
        [pre_tokenizers.WhitespaceSplit(), pre_tokenizers.Metaspace()]
    )
    special = dict(zip(["bos_token", "eos_token", "pad_token", "unk_token"], PIECES, strict=False))
    return RunTokenizer(PreTrainedTokenizerFast(tokenizer_object=inner, **special))


def pieces(tokenizer, text):
    [words] = tokenizer([Sentence(text, split_words(text))])
    return [[PIECES[index] for index in word] for word in words]


def test_a_subword_goes_to_the_first_of_its_words(tokenizer):
    assert pieces(tokenizer, "we left, (我们走)") == [
        *(["▁we"], ["▁left"], [","], ["▁("]),
        *(["我们"], [], ["走"], [")"]),
    ]


def test_spaces_in_chinese_change_nothing(tokenizer):
    assert pieces(tokenizer, "我 们\n走") == pieces(tokenizer, "我们走")


def test_the_noun_after_a_relative_clause_has_its_own_subword(tokenizer):
    assert pieces(tokenizer, "走的人")[1:] == [["的"], ["▁", "人"]]


def test_a_sentence_that_opens_with_nothing_to_see_still_has_a_first_subword(tokenizer):
    assert pieces(tokenizer, "\u200b we")[0] != []


@given(st.lists(st.sampled_from(["we", "left", "a", "b", ",", ".", "(", ")", " "]), max_size=12).map("".join))
def test_the_subwords_are_those_of_the_whole_text(tokenizer, text):
    whole = [PIECES[index] for index in tokenizer.tokenizer(text)["input_ids"]]
    assert [piece for word in pieces(tokenizer, text) for piece in word] == whole
