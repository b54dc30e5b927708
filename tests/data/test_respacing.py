"""Treebanks whose files are not spaced as people write, and mixtures of corpora."""

from collections import Counter

import pytest

from lmgc_hf import FormatError
from lmgc_hf.data.corpus import read_corpus
from lmgc_hf.data.mixture import mix_corpora, rows_from, weighted_rows
from lmgc_hf.data.passages import passage_rows
from lmgc_hf.data.whole_documents import rebuild_documents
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
    [row] = read_corpus(tmp_path, needed=(), **options).rows("all")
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
    assert list(corpus.trees) == ["gcdt_news_train", "gcdt_news_dev", "gcdt_news_test"]
    [document] = rebuild_documents(corpus.splits["train"], corpus.trees)
    assert document.text == "春天\n\n我们走了。下雨了[1]。"
    assert [edu.text for edu in document.edus] == ["春天", "我们走了。", "下雨了[1]。"]
    assert {row["genre"] for row in corpus.rows("all")} == {"news"}


def test_a_passage_of_two_chinese_sentences_has_no_space(gcdt):
    corpus = read_corpus(gcdt)
    known = {**corpus.splits["train"][0], "relations": [{"nuclearity": "NS", "label": "causal-cause"}]}
    [passage] = passage_rows(corpus, [known, *corpus.splits["train"][1:]])
    assert (passage["text"], edus(passage)) == ("我们走了。下雨了[1]。", ["我们走了。", "下雨了[1]。"])


def test_another_text_in_the_xml_is_refused_where_it_parts(gcdt):
    write(gcdt / "data/xml/dev/gcdt_news_dev.xml", XML.format("夏季"))
    with pytest.raises(FormatError, match=r"gcdt_news_dev\.xml: goes on '季.*annotation has '天"):
        read_corpus(gcdt)


def test_a_second_annotation_outside_the_splits_follows_its_text(gcdt):
    corpus = read_corpus(gcdt / "data/rs3")
    assert {row["document"] for row in corpus.splits["test"]} == {
        "test/gcdt_news_test",
        "double/gcdt_news_double",
    }


def test_a_mixture_keeps_namesakes_apart_and_weighs_each_corpus(tiny_gum):
    gum = read_corpus(tiny_gum)
    mixed = mix_corpora({"a": gum, "ab": gum})
    assert len(mixed.trees) == 2 * len(gum.trees)
    assert [row["text"] for row in rows_from("a", mixed.rows("all"))] == [
        row["text"] for row in gum.rows("all")
    ]
    epoch = weighted_rows(mixed.splits["train"], {"a": 2.5, "ab": 0.25})
    copies = [Counter(Counter(row["id"] for row in rows_from(name, epoch)).values()) for name in ("a", "ab")]
    assert copies == [{2: 20, 3: 20}, {1: 10}]
