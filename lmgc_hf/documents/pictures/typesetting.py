"""Line breaking for SVG, which has none. Widths are generous estimates, since the font is the viewer's."""

import unicodedata

import regex

# No line starts with a closing bracket or a stop, or ends with an opening one.
_UNBREAKABLE = regex.compile(r"\p{lb=OP}?\X[\p{lb=CL}\p{lb=CP}\p{lb=EX}\p{lb=NS}]{0,2}")
_RIGHT_TO_LEFT, _LEFT_TO_RIGHT = regex.compile(r"[\p{bc=R}\p{bc=AL}]"), regex.compile(r"\p{bc=L}")
_UP_TO_A_HYPHEN_OR_SLASH = regex.compile(r"[^-/]+[-/]?|[-/]")


def is_right_to_left(text: str) -> bool:
    """Whether most of its letters are written that way, as in Arabic, Persian and Hebrew."""
    return not text.isascii() and len(_RIGHT_TO_LEFT.findall(text)) > len(_LEFT_TO_RIGHT.findall(text))


def text_width(text: str, font_size: float) -> float:
    """In the unit of ``font_size``."""
    return font_size * sum(map(_em_width, text))


def _em_width(character: str) -> float:
    if character in " iljtfrI.,:;!'’|()[]-":
        return 0.36
    if character in "mwMW@%&—…":
        return 0.98
    if character.isascii():
        return 0.76 if character.isupper() else 0.6
    if unicodedata.category(character) in ("Mn", "Me", "Cf"):
        return 0
    if unicodedata.category(character) == "So":
        return 1.3
    if unicodedata.east_asian_width(character) in "WF":
        return 1.05
    return 0.85 if character.isupper() else 0.68


def wrap(text: str, width: float, font_size: float) -> list[str]:
    """Lines that fit the width. A word is broken only if it is wider than a whole line."""
    lines, used = [""], 0.0
    space = text_width(" ", font_size)
    for word in text.split():
        for index, piece in enumerate(_pieces(word, width, font_size)):
            gap = " " if lines[-1] and index == 0 else ""
            needed = text_width(piece, font_size)
            if lines[-1] and used + len(gap) * space + needed > width:
                lines.append("")
                used, gap = 0.0, ""
            lines[-1] += gap + piece
            used += len(gap) * space + needed
    return lines


def _pieces(word: str, width: float, font_size: float) -> list[str]:
    if text_width(word, font_size) <= width:
        return [word]
    return [
        piece
        for part in _UP_TO_A_HYPHEN_OR_SLASH.findall(word)
        for piece in ([part] if text_width(part, font_size) <= width else _UNBREAKABLE.findall(part))
    ]
