import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lmgc_hf import Document, load_corpus
from lmgc_hf.data.reading import read_corpus
from lmgc_hf.data.rows import row_to_sentence
from lmgc_hf.data.splits import draw_splits, text_digest
from lmgc_hf.errors import FormatError
from tests.corpora import invent_document, invent_sentences, to_dis, write, write_gum
from tests.data.sentences import analysis, edu_texts

RS3 = """<rst><header><relations>
<rel name="Aside" type="rst"/><rel name="same-unit" type="multinuc"/><rel name="next" type="multinuc"/>
</relations></header><body>
<segment id="1" parent="6" relname="span">The clerk,</segment>
<segment id="2" parent="1" relname="Aside">who was new,</segment>
<segment id="3" parent="7" relname="same-unit">lost it.</segment>
<segment id="4" parent="8" relname="next">Wait. No, go on.</segment>
<group id="6" type="span" parent="7" relname="same-unit"/>
<group id="7" type="multinuc" parent="8" relname="next"/>
<group id="8" type="multinuc"/>
</body></rst>"""


def write_documents(folder, *names):
    for name in names:
        write(folder / f"{name}.dis", to_dis(invent_document(name)[1]))


def documents(corpus):
    return {split: set(rows["document"]) for split, rows in corpus.items()}


def test_split_folders_genres_and_own_labels(tmp_path, load, capsys):
    write_documents(tmp_path, "train/letters/a", "Dev/b")
    write(tmp_path / "test" / "c.RS3", RS3)
    write(tmp_path / "notes.txt", "To do")
    corpus = load(tmp_path)
    assert documents(corpus) == {"train": {"train/letters/a"}, "validation": {"Dev/b"}, "test": {"test/c"}}
    assert set(corpus["train"]["genre"]) == {"letters"}
    written = [analysis(tree) for tree in invent_sentences("Dev/b")]
    assert [row_to_sentence(row) for row in corpus["validation"]][:8] == written

    clerk, wait = corpus["test"]
    tree = ("NN", "same-unit", ("NS", "Aside", "The clerk,", "who was new,"), "lost it.")
    assert row_to_sentence(clerk) == analysis(tree)
    assert edu_texts(wait) == ["Wait. No, go on."]
    printed = capsys.readouterr().err
    assert "Ignored 1 sentence break(s) inside an EDU in 1 document(s), such as test/c" in printed
    assert "Skipped 1 file(s), such as notes.txt" in printed


def test_a_flat_folder_is_split_by_document_wherever_it_lies(tmp_path, load):
    names = [f"doc{number}" for number in range(20)]
    write_documents(tmp_path / "here", *names)
    splits = documents(load(tmp_path / "here"))
    assert all(splits.values()) and len(splits["train"]) > 10
    assert set.union(*splits.values()) == set(names)
    assert documents(load((tmp_path / "here").rename(tmp_path / "there"))) == splits


def test_adding_and_renaming_files_moves_no_document(tmp_path):
    def splits():
        return {
            each.id.removeprefix("moved/"): split
            for split, own in read_corpus(tmp_path).splits.items()
            for each in own
        }

    write_documents(tmp_path, *(f"doc{number}" for number in range(30)))
    before = splits()
    (tmp_path / "moved").mkdir()
    for path in list(tmp_path.glob("doc1*")):
        path.rename(tmp_path / "moved" / path.name)
    write_documents(tmp_path, *(f"new{number}" for number in range(30)))
    assert before.items() < splits().items()


@given(st.lists(st.text(min_size=1).map(text_digest), min_size=3, unique=True), st.data())
def test_any_three_texts_fill_the_splits_and_stay_there_for_a_run_that_knows_them(digests, data):
    first, with_trees, held_out = (
        digests[:3],
        {data.draw(st.sampled_from(digests[:3]))},
        ("validation", "test"),
    )
    earlier = draw_splits(first, held_out, {}, with_trees)
    assert sorted(earlier.values()) == ["test", "train", "validation"] and earlier[min(with_trees)] == "train"
    assert earlier.items() <= draw_splits(digests, held_out, earlier, with_trees).items()


def test_the_one_document_with_a_tree_in_a_sentence_is_trained_on(tmp_path):
    for name in "ab":
        write(tmp_path / f"{name}.dis", to_dis(("NN", "next", f"We left {name}.", "They waited.")))
    for subject in ("clerk", "cook", "pilot", "farmer"):
        write(tmp_path / "c.rs3", RS3.replace("clerk", subject))
        assert {each.id for each in read_corpus(tmp_path).splits["train"]} == {"c"}


def test_a_missing_split_is_held_out_of_train(tmp_path, load):
    write_documents(tmp_path, "train/a", "train/b", "test/c")
    splits = documents(load(tmp_path))
    assert splits["test"] == {"test/c"}
    assert splits["train"] | splits["validation"] == {"train/a", "train/b"}


def test_gentle_is_never_trained_on(tmp_path, load):
    write_documents(tmp_path, "a", "b", "c", "GENTLE_poetry_road")
    assert set.union(*documents(load(tmp_path)).values()) == {"a", "b", "c"}


@pytest.mark.filterwarnings("ignore:.*the file is empty")
@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({}, "holds neither GUM, RST-DT nor any usable"),
        ({"a.txt": "Plain text."}, r"Skipped 1 file\(s\), such as a\.txt"),
        ({"a.dis": to_dis("___ __"), "b.dis": to_dis("_")}, r"Skipped 2 file\(s\).*underscores"),
        ({"a.rs3": RS3}, "no sentences for validation, test.*three splits needs a document"),
        ({"a.rs3": RS3, "b.rs3": RS3[:-30].replace("clerk", "cook")}, r"b\.rs3:10: "),
        ({"a.rs3": RS3, "b.dis": ""}, r"b\.dis.*holds no"),
        ({"train/a.rs3": RS3, "b.dis": to_dis("Yes.")}, "such as b, are outside them"),
    ],
)
def test_a_folder_that_cannot_be_trained_on_says_why(tmp_path, load, files, message):
    for name, text in files.items():
        write(tmp_path / name, text)
    with pytest.raises(FormatError, match=message):
        load(tmp_path)


def test_a_wrong_path_is_named(tmp_path, load):
    with pytest.raises(FormatError, match="absent: no such file or folder"):
        load(tmp_path / "absent")
    write_gum(tmp_path / "clone")
    with pytest.raises(FormatError, match=r"GUM is further down.*clone"):
        load(tmp_path)


def test_all_bad_files_are_named_at_once_and_can_be_skipped(tmp_path, load, capsys):
    write_documents(tmp_path, "a", "b", "c")
    write(tmp_path / "cut.rs3", RS3[:-30])
    write(tmp_path / "deep/odd.dis", "\n( Rot")
    with pytest.raises(FormatError, match=r"2 file.*skip_bad_files:\n.*cut\.rs3:10: .*\n.*odd\.dis:2: "):
        load(tmp_path)
    corpus = load_corpus(tmp_path, skip_bad_files=True)
    assert set.union(*documents(corpus).values()) == {"a", "b", "c"}
    assert re.search(r"Skipped .*cut\.rs3:10: .*\nSkipped .*odd\.dis:2: ", capsys.readouterr().err)


def test_the_annotations_of_one_text_share_a_split(tmp_path, load):
    for name in (f"doc{number}" for number in range(12)):
        write_documents(tmp_path, name)
        write(
            tmp_path / f"second/{name}.dis",
            to_dis(invent_document(name)[1], lambda edu: edu.replace(".", " .")),
        )
    write(tmp_path / "doc0.rs3", Document.read(tmp_path / "doc0.dis").to_string("rs3"))
    splits = documents(load(tmp_path))
    texts = [
        {name.removeprefix("second/").removesuffix(".rs3") for name in names} for names in splits.values()
    ]
    assert sum(map(len, texts)) == 12 and sum(map(len, splits.values())) == 25


def test_a_training_copy_of_a_test_text_joins_the_test_split(tmp_path, load, capsys):
    write_documents(tmp_path, "train/a", "dev/b")
    for name in ("train/c.rs3", "test/d.rs3"):
        write(tmp_path / name, RS3)
    assert documents(load(tmp_path))["test"] == {"train/c", "test/d"}
    assert "such as test/d and train/c" in capsys.readouterr().err
