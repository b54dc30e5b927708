"""Which encoding a file is in, as chardet judges it."""

import re
from collections.abc import Sequence

UTF_8, WESTERN = "UTF-8", "Windows-1252"
# Each further candidate makes chardet misread short Western texts.
LEGACY = (WESTERN, "Windows-1251", "GB18030")
_UNICODE = ("ascii", UTF_8, "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
_NOT_ASCII = re.compile(rb"[\x80-\xff]")
# A short sample, so that damage further on in a UTF-8 file is an error and not evidence of another encoding.
_BEFORE, _AFTER = 64, 256
_MIN_CONFIDENCE = 0.1


def guess_encoding(data: bytes, legacy: Sequence[str] = LEGACY) -> str | None:
    """The encoding of the bytes around the first that is not ASCII, or None for plain ASCII.

    ``legacy`` are the candidates besides Unicode. The first is expected, and the others need good evidence.
    """
    import chardet  # Not needed to load a model, so a published model's code does without it.

    first = _NOT_ASCII.search(data)
    middle = first.start() // 4 * 4 if first else 0  # Keeps the code units of UTF-16 and UTF-32 whole.
    sample = data[max(middle - _BEFORE, 0) : middle + _AFTER]
    guess = chardet.detect(sample, include_encodings=(*_UNICODE, *legacy), no_match_encoding=legacy[0])
    name = guess["encoding"] or "ascii"
    if name == "ascii":
        return UTF_8 if first else None
    if name in legacy[1:] and guess["confidence"] < _MIN_CONFIDENCE:
        # The doubt is harmless where both read the same, as they do dashes. Otherwise UTF-8 will refuse it.
        return legacy[0] if sample.decode(name, "replace") == sample.decode(legacy[0], "replace") else UTF_8
    return name
