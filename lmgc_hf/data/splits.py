"""Knowing a document by its text, and drawing splits that stay as they are when a corpus grows."""

import hashlib
import re
import unicodedata
from collections.abc import Collection, Container, Mapping

from lmgc_hf.data.corpus import Corpus

_HELD_OUT = ("test", "validation")
_HELD_OUT_SHARE = 0.1
_DIGITS = 12
_NOT_WORDS = re.compile(r"-[LR][RSC]B-|[\W_]")


def text_digest(text: str) -> str:
    """The same for any spacing, case or punctuation of a text."""
    letters = _NOT_WORDS.sub("", unicodedata.normalize("NFKD", text)).casefold() or text
    return hashlib.sha256(letters.encode(errors="replace")).hexdigest()[:_DIGITS]


def recorded_texts(corpus: Corpus) -> dict[str, str]:
    """Each split's digests on one line, as ``training.json`` has them."""
    return {
        split: " ".join(sorted({text_digest(each.text) for each in documents}))
        for split, documents in corpus.splits.items()
    }


def draw_splits(
    digests: Collection[str], wanted: Container[str], earlier: Mapping[str, str], with_trees: Container[str]
) -> dict[str, str]:
    """Each text's split, which depends on that text alone, unless a split would be of no use.

    Args:
        wanted: The splits to hold out. All other texts are for training.
        earlier: The splits that texts had before, and keep.
        with_trees: The texts that have a relation inside a sentence. Training needs one.
    """
    splits = {digest: earlier.get(digest) or _drawn(digest) for digest in sorted(digests)}
    splits = {digest: split if split in wanted else "train" for digest, split in splits.items()}
    teaching = [digest for digest in splits if digest in with_trees] or list(splits)
    needed = max(teaching, key=lambda digest: (splits[digest] == "train", digest), default=None)
    if needed:
        splits[needed] = "train"
    for split in (split for split in _HELD_OUT if split in wanted and split not in splits.values()):
        taken = list(splits.values())
        spare = [digest for digest in splits if digest != needed and taken.count(splits[digest]) > 1]
        if spare:
            splits[min(spare, key=lambda digest: (digest in earlier, splits[digest] != "train"))] = split
    return splits


def _drawn(digest: str) -> str:
    tenth = int(int(digest, 16) / 16**_DIGITS / _HELD_OUT_SHARE)
    return _HELD_OUT[tenth] if tenth < len(_HELD_OUT) else "train"
