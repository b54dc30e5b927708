"""Sizes beyond which input is refused at once, instead of exhausting time or memory."""

# About 1.7 million words: three times the length of War and Peace.
MAX_DOCUMENT_CHARACTERS = 10_000_000
MAX_SENTENCE_EDUS = 2_000
# One document as a file stores it, with its markup. A file of many documents is streamed, whatever its size.
MAX_RECORD_CHARACTERS = 100_000_000
# Its lines, its EDUs and groups, and its JSON values, since each takes far more memory than its text.
MAX_RECORD_ENTRIES = 3_000_000
MAX_JSON_VALUES = 8_000_000
# Any other file that is read whole, such as a member of a corpus's archive.
MAX_FILE_BYTES = 500_000_000
# rs3 is flat, whatever the depth of its tree: real files nest four elements deep.
MAX_XML_DEPTH = 32
# Counted as tags that are not yet closed, of which an old page may leave many.
MAX_HTML_DEPTH = 5_000


def check_document_size(characters: int, entries: int = 0, stored: int = 0) -> None:
    """Raise a ValueError if what has been counted of one document is already too much.

    ``characters`` counts its text, and ``stored`` its markup too.
    """
    if characters > MAX_DOCUMENT_CHARACTERS:
        raise ValueError(
            f"the document is over the limit of {MAX_DOCUMENT_CHARACTERS:,} characters; split it"
        )
    if entries > MAX_RECORD_ENTRIES:
        raise ValueError(f"the document is over the limit of {MAX_RECORD_ENTRIES:,} lines or nodes; split it")
    if stored > MAX_RECORD_CHARACTERS:
        raise ValueError(
            f"with its markup, the document is over the limit of {MAX_RECORD_CHARACTERS:,} characters"
        )
