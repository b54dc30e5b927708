from langchain_core.documents import Document
from langchain_text_splitters import TextSplitter

import lmgc_hf
from lmgc_hf.integrations.langchain import DiscourseTextSplitter

TEXT = "# Boats\n\nWe waited. We waited. We left early because they waited.\n\n# Shops\n\nWe waited."


def test_it_splits_as_chunks_does_with_langchain_s_arguments(tiny_model_dir, tiny_parser):
    def words(text):
        return len(text.split())

    splitter = DiscourseTextSplitter(
        model=str(tiny_model_dir), chunk_size=6, chunk_overlap=2, length_function=words
    )
    chunks = lmgc_hf.Document.from_dict(tiny_parser(TEXT)).chunks(6, words, overlap=2)
    assert isinstance(splitter, TextSplitter) and len(chunks) > 2
    assert splitter.split_text(TEXT) == [chunk.text for chunk in chunks]
    assert splitter.split_text(" ") == []


def test_documents_keep_their_metadata_and_get_exact_offsets(tiny_model_dir):
    splitter = DiscourseTextSplitter(
        str(tiny_model_dir), chunk_size=22, add_start_index=True, add_headings=True
    )
    source = Document(TEXT, metadata={"tags": ["a"]})
    pieces = splitter.transform_documents([Document(""), source])
    starts = [piece.metadata["start_index"] for piece in pieces]
    assert starts == sorted(set(starts))
    assert all(
        TEXT.startswith(piece.page_content, start) for piece, start in zip(pieces, starts, strict=True)
    )
    assert pieces[-1].metadata == {"tags": ["a"], "start_index": TEXT.index("# Shops"), "headings": ["Shops"]}
    assert source.metadata == {"tags": ["a"]} and pieces[0].metadata["tags"] is not pieces[1].metadata["tags"]


def test_the_overlap_may_equal_the_size_as_in_langchain(tiny_model_dir):
    splitter = DiscourseTextSplitter(model=str(tiny_model_dir), chunk_size=25, chunk_overlap=25)
    assert splitter.split_text("We left early because they waited.") == [
        "We left early",
        "because they waited.",
    ]


def test_it_chunks_by_the_layout_that_it_was_given(tiny_model_dir):
    def headings(**options):
        splitter = DiscourseTextSplitter(str(tiny_model_dir), options, add_headings=True)
        return [piece.metadata["headings"] for piece in splitter.create_documents(["# Boats\n\nWe waited."])]

    assert (headings(), headings(layout="prose")) == ([["Boats"]], [[]])
