"""Which lines start speakers' turns, in chats, interviews, scripts and transcripts."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

import regex

from lmgc_hf.text.lines import dangles, ends_in_stop

_DATE = r"\d{1,4}[-/.]\d\d?[-/.]\d{1,4}(?:,?\ |T)"
_TIME = rf"(?:{_DATE})?\d\d?:\d\d(?::\d\d)?(?:[.,]\d{{1,3}})?(?:\s?[AaPp]\.?[Mm]\.?)?"
_STAMP = rf"(?:[\[(]{_TIME}(?:,\ [\d/.-]{{6,10}})?[\])]|{_TIME})"
_NAME = r"@?\p{L}[\w.'’-]{0,30}+(?:\ (?:(?:van|von|de|la|al)\ )?[\p{Lu}\p{Lo}\d#][\w.'’-]{0,30}+){0,3}"
SPEAKER = regex.compile(
    rf"""
    \s*+ (?P<stamp>{_STAMP}\s++(?:[-–|]\s++)?)?
    (?: (?:\*\*|__)? (?P<name>{_NAME}) (?:\*\*|__)?
        (?:(?:,|\ [-–])?\ (?:(?P<stamp>{_STAMP})|\([^()\n]{{1,40}}\)|\[[^\[\]\n]{{1,40}}\]))?
        (?:\*\*|__)? (?:\ ?:(?:\*\*|__)?(?:\s++|$)|：\s*+)
      | <(?P<name>[@+]?[\w|-]{{2,30}})>\s++
      | \[(?P<name>\p{{Lu}}[\w\ .'’-]{{1,30}})\]:?\ ++(?=\S)
      | (?=\p{{Lu}}) (?P<name>{_NAME}) (?:,|\ [-–—])?\s++ {_STAMP} [\ \t]*+(?:[\r\n]\s*+|$)
      | (?P<name>[QA])\.\s++
    )
    | \s*+ (?P<stamp>[\[(]{_TIME}[\])])\s++
    | \s*+ {_TIME} \s++
    """,
    regex.VERBOSE,
)


def find_turns(lines: Sequence[str], paragraphs: Sequence[range]) -> set[int]:
    """The lines of ``paragraphs`` that start a turn. One label alone, such as "Note:", is not a dialogue."""
    labels = {index: label for run in paragraphs for index in run if (label := SPEAKER.match(lines[index]))}
    counts = Counter(label["name"] for label in labels.values())
    if not counts["Q"]:  # Then "A." is an initial.
        labels = {index: label for index, label in labels.items() if label[0].strip() != "A."}
    starts: list[tuple[int, int]] = []
    for number, run in enumerate(paragraphs):
        labelled = [index for index in run if index in labels]
        is_dense = len(labelled) > 1 and len(labelled) >= len(run) - (run.start not in labels)
        is_chat = is_dense and not any(lines[index].rstrip().endswith((" the", " a")) for index in run)
        for index in labelled:
            name, before = labels[index]["name"], lines[index - 1]
            # Wrapped prose can bring a word with a colon to the start of a line.
            is_known = counts[name] > 1 if name else run.start in labels
            if index > run.start and dangles(before) and not is_known and not (is_chat and name):
                continue
            if index == run.start or is_dense or labels[index]["stamp"]:
                starts.append((number, index))
            elif name and name[0].islower():
                if counts[name] > 1 and run.start in labels:
                    starts.append((number, index))
            elif ends_in_stop(before) or run.start in labels or (counts[name] > 1 and len(labelled) > 1):
                starts.append((number, index))
    speakers = set()
    for (paragraph, index), (next_paragraph, next_index) in pairwise(starts):
        if next_paragraph - paragraph <= 1:
            speakers |= {labels[index]["name"], labels[next_index]["name"]}
    return {index for _, index in starts if labels[index]["stamp"] or labels[index]["name"] in speakers}
