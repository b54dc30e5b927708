"""A row of CoNLL-U, as both DISRPT and GUM write it."""

import re
from typing import NamedTuple

from lmgc_hf.errors import FormatError
from lmgc_hf.files import StrPath

_ROW_ID = re.compile(r"(\d{1,9})(?:-(\d{1,9})|(\.\d+))?")


class TokenRow(NamedTuple):
    """``last`` is set on a contraction, whose words follow up to that position."""

    line: int
    position: int
    last: int | None
    form: str
    misc: str

    @property
    def starts_edu(self) -> bool:
        """DISRPT's present mark decides; failing that, its older one or that of GUM."""
        values = self.misc.split("|")
        return "Seg=O" not in values and any(
            value in ("Seg=B-seg", "BeginSeg=Yes") or value.startswith("Discourse=") for value in values
        )


def read_row(text: str, source: StrPath, line: int) -> TokenRow | None:
    """None for an elided word, numbered like 8.1, which the text lacks."""
    columns = text.rstrip().split("\t")
    if len(columns) != 10:
        raise FormatError(source, line, f"expected 10 tab-separated columns, found {len(columns)}")
    if not (row_id := _ROW_ID.fullmatch(columns[0])):
        raise FormatError(source, line, f"expected a token number, found {columns[0][:20]!r}")
    if not (form := columns[1].strip()):
        raise FormatError(source, line, "this token is blank")
    last = int(row_id[2]) if row_id[2] else None
    return None if row_id[3] else TokenRow(line, int(row_id[1]), last, form, columns[9])
