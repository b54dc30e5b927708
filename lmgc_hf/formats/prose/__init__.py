"""Files that hold prose among their markup, as documents with text and blocks. Libraries do the parsing."""

from lmgc_hf.document import Document
from lmgc_hf.errors import located
from lmgc_hf.files import TextFile
from lmgc_hf.formats.prose.passages import laid_out
from lmgc_hf.formats.prose.pdf import read_pdf
from lmgc_hf.formats.prose.subtitles import read_srt, read_vtt
from lmgc_hf.formats.prose.web_pages import read_html
from lmgc_hf.formats.prose.word import read_docx, read_rtf

_READERS = {
    "docx": read_docx,
    "pdf": read_pdf,
    "html": read_html,
    "rtf": read_rtf,
    "srt": read_srt,
    "vtt": read_vtt,
}
PROSE = tuple(_READERS)


def read_prose(file: TextFile, format_name: str) -> Document:
    """The file's text and blocks, without sentences or EDUs."""
    with located(file.source):
        return laid_out(_READERS[format_name](file))
