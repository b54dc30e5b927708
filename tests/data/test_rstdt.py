import shutil

import pytest

from lmgc_hf.data.reading import read_corpus
from lmgc_hf.data.rstdt_inventory import FOOTNOTE_EDUS, VALIDATION_DOCUMENTS, relation_class
from lmgc_hf.errors import FormatError
from tests.corpora import invent_document, rstdt_path, to_dis, write, write_gum, write_rstdt
from tests.data.sentences import edu_texts


@pytest.fixture
def rstdt(tmp_path):
    return write_rstdt(tmp_path / "rst_discourse_treebank")


@pytest.fixture
def read_one(rstdt, load):
    """Adds a training document, and returns its rows. A list stands for a flat list of EDUs."""

    def read(raw, tree, name="wsj_1999", **options):
        if isinstance(tree, list):
            members = (
                f"(Nucleus (leaf {n}) (rel2par List) (text _!{edu}_!))" for n, edu in enumerate(tree, 1)
            )
            tree = f"( Root (span 1 {len(tree)}) {' '.join(members)} )"
        write(rstdt_path(rstdt, "TRAINING", f"{name}.out"), raw)
        write(rstdt_path(rstdt, "TRAINING", f"{name}.out.dis"), tree)
        return [row for row in load(rstdt, **options)["train"] if row["document"] == name]

    return read


def test_splits_sentences_and_classes(rstdt, load, capsys):
    corpus = load(rstdt)
    assert {split: sorted(set(rows["document"])) for split, rows in corpus.items()} == {
        "train": ["wsj_0430", "wsj_0600", "wsj_0604", "wsj_0606"],
        "validation": ["wsj_0601"],
        "test": ["wsj_0602", "wsj_0607"],
    }
    hard_wrapped = [edu_texts(row) for row in corpus["train"] if row["document"] == "wsj_0430"]
    assert hard_wrapped == invent_document("file2")[0]
    assert [index for index, row in enumerate(corpus["validation"]) if row["starts_paragraph"]] == [0, 4, 8]
    labels = {relation["label"] for row in corpus["train"] for relation in row["relations"]}
    assert labels == {"attribution", "cause", "condition", "elaboration", "joint", "same-unit"}
    assert "20 (991)" in capsys.readouterr().err


@pytest.mark.parametrize("kind", ["gztar", "zip"])
def test_an_archive_gives_the_same_rows_and_one_cut_short_is_refused(rstdt, load, tmp_path, kind):
    archive = tmp_path / shutil.make_archive(tmp_path / "LDC2002T07", kind, rstdt)
    assert list(load(archive)["train"]) == list(load(rstdt)["train"])
    archive.write_bytes(archive.read_bytes()[:1500])
    with pytest.raises(FormatError, match=r"LDC2002T07.*whole tar or zip archive"):
        load(archive)


def test_second_annotations_and_tool_files_are_ignored(rstdt, load):
    clean = list(load(rstdt)["train"])
    write(rstdt / "data" / "RSTtrees-WSJ-double-1.0" / "wsj_0600.out.dis", "other")
    write(rstdt_path(rstdt, "TRAINING", "wsj_0600.out.rst") / "step.1", "other")
    write(rstdt_path(rstdt, "TRAINING", "._wsj_0600.out.dis"), "other")
    assert list(load(rstdt)["train"]) == clean


def test_markup_debris_and_a_mislabelled_list(read_one):
    tree = """( Root (span 1 4)
      ( Nucleus (span 1 3) (rel2par span)
        ( Nucleus (leaf 1) (rel2par Consequence) (text _!A&amp;B (of Ohio fell,_!) )
        ( Nucleus (leaf 2) (rel2par span) (text _!it didn`t sell_!) )//TT_ERR
        ( Nucleus (leaf 3) (rel2par Consequence) (text _!and shut).<P>_!) ) )
      ( Satellite (leaf 4) (rel2par comment-e) (text _!So it goes._!) ) )"""
    first, second = read_one("A&B (of Ohio fell, it didn`t sell and shut). \r\n\r\nSo it goes.\r\n", tree)
    assert edu_texts(first) == ["A&B (of Ohio fell,", "it didn't sell", "and shut)."]
    assert first["relations"] == [
        {"left": [0, 1], "right": [1, 3], "nuclearity": "NN", "label": "cause"},
        {"left": [1, 2], "right": [2, 3], "nuclearity": "NN", "label": "cause"},
    ]
    assert second["starts_paragraph"]


def test_lines_that_split_too_much_or_too_little(read_one):
    raw = "They paid Acme Corp.\nto keep quiet.\nIt rained. We left.\n"
    rows = read_one(raw, ["They paid Acme Corp.", "to keep quiet.", "It rained.", "We left."])
    assert [row["text"] for row in rows] == ["They paid Acme Corp. to keep quiet.", "It rained.", "We left."]


def test_spaces_follow_the_raw_text_and_words_follow_the_edus(read_one):
    raw = "Vega S.p.A. fell--as feared.\nThe old mill shut its gates.\nWe left.\n"
    rows = read_one(raw, ["Vega S.p. A. fell", "--as feared.", "That old mill shut its gates.", "We left."])
    assert [row["text"] for row in rows] == [
        "Vega S.p.A. fell--as feared.",
        "That old mill shut its gates.",
        "We left.",
    ]
    assert edu_texts(rows[0]) == ["Vega S.p.A. fell", "--as feared."]


def test_an_edu_over_two_sentences_is_kept_and_reported(read_one, capsys):
    rows = read_one("Wait.\nNo, go on.\nWe left.\n", ["Wait. No, go on.", "We left."])
    assert [row["text"] for row in rows] == ["Wait. No, go on.", "We left."]
    assert "Ignored 1 sentence break(s) inside an EDU in 1 document(s)" in capsys.readouterr().err


def test_footnotes_are_dropped_and_reported(read_one, rstdt, capsys):
    rows = read_one(
        "We left.\n(See: Mills\n-- WSJ)\n", ["We left.", "(See: Mills", "-- WSJ)"], name="wsj_0603"
    )
    assert [row["text"] for row in rows] == ["We left."]
    assert "Dropped 2 footnote EDU(s)" in capsys.readouterr().err
    read_one(
        "Go.\nStay.\n(See: Mills\n-- WSJ)\n", ["Go.", "Stay.", "(See: Mills", "-- WSJ)"], name="wsj_0603"
    )
    [document] = (each for each in read_corpus(rstdt).splits["train"] if each.id == "wsj_0603")
    assert [(each.left, each.right) for each in document.relations()] == [([0, 1], [1, 2])]


def test_sentences_from_a_file_or_the_treebank(rstdt, load, tmp_path):
    names = {"file2": "wsj_0430"} | {f"wsj_060{n}.out": f"wsj_060{n}" for n in (0, 1, 2, 4, 6, 7)}
    listing, expected = [], {}
    for on_disk, name in names.items():
        lines = [" ".join(edus) for edus in invent_document(on_disk)[0]]
        expected[name] = lines = [" ".join(lines[:2]), *lines[2:]]
        listing += [f"# newdoc id = {on_disk}", *lines]
        words = (" ".join(f"(NN {word})" for word in line.split()) for line in lines)
        trees = (f"( (S (-NONE- *T*-1) (-LRB- -LRB-)\n {each} ('' '') ))\n" for each in words)
        write(tmp_path / "ptb" / name[4:6] / f"{name}.mrg", "".join(trees))
    write(tmp_path / "sentences.txt", "\n".join(listing))
    for option in ({"sentence_file": tmp_path / "sentences.txt"}, {"ptb_dir": tmp_path / "ptb"}):
        assert list(load(rstdt, **option)["validation"]["text"]) == expected["wsj_0601"]
    (tmp_path / "ptb" / "06" / "wsj_0602.mrg").unlink()
    with pytest.raises(FormatError, match=r"no sentences for 1 document.*wsj_0602"):
        load(rstdt, ptb_dir=tmp_path / "ptb")
    with pytest.raises(FormatError, match="not RST-DT"):
        load(write_gum(tmp_path / "gum"), ptb_dir=tmp_path / "ptb")


@pytest.mark.parametrize(
    ("raw", "tree", "message"),
    [
        ("a b", to_dis(("NS", "banter", "a", "b")), r"out\.dis:3: 'banter' is not a relation"),
        ("a b", to_dis(("NS", "cause", "a", "b"))[:-2], r"out\.dis:1: .*never closed"),
        ("a b", "", r"out\.dis: holds no tree"),
        ("Quite another story.", ["We left", "and slept."], r"wsj_1999\.out: does not hold the text"),
    ],
)
def test_a_broken_document_is_named(read_one, raw, tree, message):
    with pytest.raises(FormatError, match=message):
        read_one(raw, tree)


@pytest.mark.parametrize("name", ["wsj_0600.out", "wsj_0600.out.dis", "file2.dis"])
def test_a_missing_file_is_named(rstdt, load, name):
    rstdt_path(rstdt, "TRAINING", name).unlink()
    with pytest.raises(FormatError, match=f"{name}: missing"):
        load(rstdt)


def test_a_missing_split_or_a_second_copy_is_refused(rstdt, load):
    shutil.copytree(rstdt / "data", rstdt / "backup")
    with pytest.raises(FormatError, match="the same document as"):
        load(rstdt)
    with pytest.raises(FormatError, match="no sentences for test"):
        load(rstdt_path(rstdt, "TRAINING", ""))


@pytest.mark.parametrize(
    ("label", "expected"),
    [
        ("consequence-n-e", "cause"),
        ("attribution-n", "attribution"),
        ("Comment-Topic", "topic-comment"),
        ("comment-e", "evaluation"),
        ("topic-drift", "topic-change"),
        ("TextualOrganization", "textual-organization"),
        ("means-e", "manner-means"),
        ("Same-Unit", "same-unit"),
    ],
)
def test_relation_classes(label, expected):
    assert relation_class(label) == expected


def test_the_fixed_lists_have_their_published_sizes():
    assert (len(VALIDATION_DOCUMENTS), len(FOOTNOTE_EDUS), sum(FOOTNOTE_EDUS.values())) == (40, 13, 29)
