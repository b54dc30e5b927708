"""The English word lists behind block and sentence boundaries. lexicon.json says what each one means."""

import json
import re
from pathlib import Path

_LISTS = json.loads((Path(__file__).parent / "lexicon.json").read_text(encoding="utf-8"))
_FIRST_WORD = re.compile(r"[\W_]{0,6}([^\W\d_]+)(\.?)")


def word_list(name: str) -> frozenset[str]:
    """One of the lists, in lower case."""
    return frozenset(" ".join(_LISTS[name]["words"]).split())


_OPENERS = word_list("openers")
SUBJECTS = word_list("subjects")


def opens_sentence(text: str, position: int = 0) -> bool:
    """Whether the word here, in any case, often starts a sentence and is hardly ever part of a name."""
    word = _FIRST_WORD.match(text, position)
    return word is not None and word[1].lower() in _OPENERS and not (len(word[1]) == 1 and word[2])
