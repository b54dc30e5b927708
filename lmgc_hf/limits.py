"""Sizes beyond which input is refused at once, instead of exhausting time or memory."""

# About 1.7 million words: three times the length of War and Peace.
MAX_DOCUMENT_CHARACTERS = 10_000_000
MAX_SENTENCE_EDUS = 2_000
# A file that is read whole. JSON Lines and DISRPT files are streamed, and the limit applies to each line.
MAX_FILE_BYTES = 500_000_000
# rs3 is flat, whatever the depth of its tree: real files nest four elements deep.
MAX_XML_DEPTH = 32
