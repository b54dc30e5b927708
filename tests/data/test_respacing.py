"""Treebanks whose files are not spaced as people write, and mixtures of corpora."""

import pytest

from lmgc_hf import FormatError
from lmgc_hf.data.corpus import from_member, mix_corpora, sentences_of
from lmgc_hf.data.reading import read_corpus
from lmgc_hf.data.rows import document_rows
from tests.corpora import to_dis, write

RS3 = """<rst><header><relations>
<rel name="causal-cause" type="rst"/><rel name="organization-heading" type="rst"/>
</relations></header><body>
<segment id="1" parent="5" relname="organization-heading">{}</segment>
<segment id="2" parent="4" relname="span">我们 走 了 。</segment>
<segment id="3" parent="2" relname="causal-cause">下雨 了 -LSB- 1 -RSB- 。</segment>
<group id="4" type="span" parent="5" relname="span"/><group id="5" type="span"/>
</body></rst>"""
XML = '<text id="a">\n<section>\n{}\n\n我们走了。\n下雨了-LSB-1-RSB-。\n</section>\n</text>\n'


def edus(row):
    return [row["text"][edu["start"] : edu["end"]] for edu in row["edus"]]


def only_row(tmp_path, first, second, **options):
    write(tmp_path / "a.dis", to_dis(("NS", "cause", first, second)))
    [document] = read_corpus(tmp_path, needed=(), **options).documents("all")
    [row] = document_rows(document)
    return row


@pytest.fixture
def gcdt(tmp_path):
    for split, title in (("train", "春天"), ("dev", "夏天"), ("test", "秋天"), ("double", "秋天")):
        write(tmp_path / f"data/rs3/{split}/gcdt_news_{split}.rs3", RS3.format(title))
        write(tmp_path / f"data/xml/{split}/gcdt_news_{split}.xml", XML.format(title))
    return tmp_path


def test_no_space_gives_a_chinese_boundary_away(tmp_path):
    row = only_row(tmp_path, "我们 用 iPad Pro", "因为 下雨 。")
    assert (row["text"], edus(row)) == ("我们用iPad Pro因为下雨。", ["我们用iPad Pro", "因为下雨。"])


def test_punctuation_is_closed_up_only_on_request(tmp_path):
    tokens = 'Он сказал « да » и " нет " ,', "-LRB- потому что устал на 5 % -RRB- ."
    assert edus(only_row(tmp_path, *tokens)) == list(tokens)
    assert edus(only_row(tmp_path, *tokens, detokenize=True)) == [
        'Он сказал «да» и "нет",',
        "(потому что устал на 5%).",
    ]


def test_gcdt_has_the_paragraphs_of_its_xml_but_not_its_lines(gcdt):
    corpus = read_corpus(gcdt)
    assert [each.id for each in corpus.documents("all")] == [
        "gcdt_news_train",
        "gcdt_news_dev",
        "gcdt_news_test",
    ]
    [document] = corpus.splits["train"]
    assert document.text == "春天\n\n我们走了。下雨了[1]。"
    assert [edu.text for edu in document.edus] == ["春天", "我们走了。", "下雨了[1]。"]
    assert {each.own_keys["genre"] for each in corpus.documents("all")} == {"news"}


def test_another_text_in_the_xml_is_refused_where_it_parts(gcdt):
    write(gcdt / "data/xml/dev/gcdt_news_dev.xml", XML.format("夏季"))
    with pytest.raises(FormatError, match=r"gcdt_news_dev\.xml: goes on '季.*annotation has '天"):
        read_corpus(gcdt)


def test_a_second_annotation_outside_the_splits_follows_its_text(gcdt):
    corpus = read_corpus(gcdt / "data/rs3")
    assert {each.id for each in corpus.splits["test"]} == {
        "test/gcdt_news_test",
        "double/gcdt_news_double",
    }


def test_a_mixture_keeps_namesakes_apart(tiny_gum):
    gum = read_corpus(tiny_gum)
    mixed = mix_corpora({"a": gum, "ab": gum}).documents("all")
    assert len({each.id for each in mixed}) == 2 * len(gum.documents("all"))
    assert from_member("a", sentences_of(mixed)) == sentences_of(gum.documents("all"))
    assert {each.own_keys["genre"].partition(":")[0] for each in from_member("ab", mixed)} == {"ab"}
