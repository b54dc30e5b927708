"""Which full stops, question marks and the like end a sentence, in one block of prose.

Each is judged by the word before it and the word after it. Quotation marks and brackets are not tracked
across sentences, because one stray mark would then fuse a whole paragraph.
"""

from collections.abc import Iterator
from functools import lru_cache

import regex
import sentencex

from lmgc_hf.text.languages import likely_languages
from lmgc_hf.text.lexicon import opens_sentence, word_list
from lmgc_hf.text.lines import dangles
from lmgc_hf.text.words import UNSPACED

_TITLES, _CONNECTIVES = word_list("titles"), word_list("connectives")
_REFERENCES, _MEASURES = word_list("references"), word_list("measures")
_ABBREVIATIONS = word_list("abbreviations") | _TITLES | _CONNECTIVES | _REFERENCES | _MEASURES
_LOOK_ALIKES, _LETTERED, _RESTARTS, _TIMES = map(word_list, ("look_alikes", "lettered", "restarts", "times"))
_CLOSERS = r"”’»›)\]}）」』"
_CITATION = (
    r"\[\ ?(?:\^?\d{1,3}[a-z]?(?:\ ?[-–,;]\ ?\d{1,3}){0,20}|[a-z]|(?:note|nb)\ \d+|[a-z]+\ needed)\ ?\]"
)
_STOP = regex.compile(
    rf"""
    (?P<marks> [\p{{Sentence_Terminal}}…]++ (?:\ [.!?]++(?![\w]))*+ | (?<=\p{{Greek}}{{2}})[;\u037e] )
    (?P<closers> (?:[{_CLOSERS}"'*_]|[“‘«‹](?=\ |$)|</\w{{1,9}}>)*+ )
    (?P<citations> (?:\ ?{_CITATION}(?:[-–,](?=\[))?)++ (?!\ \p{{Ll}}+\b)
                 | (?:\[[^\[\]]{{1,40}}\] | \(\d[\d,–-]{{0,20}}\))++ | [⁰¹²³⁴-⁹][⁰¹²³⁴-⁹,⁻–]*+
                 | (?<=\p{{Ll}}{{3}}\.["”)]?) \d{{1,3}}(?:[-–,]\d{{1,3}}){{0,9}} (?=\ \p{{Lu}}) )?
    (?: \ (?:[{_CLOSERS}]++|''|-R[RSC]B-)[.,]?(?=\ |$) )*+     # In tokenised text, closers stand alone.
    (?: \ ?\p{{Emoji_Presentation}}[\p{{Extended_Pictographic}}\p{{Emoji_Modifier}}\p{{RI}}\u200d\ufe0f]*+ )*+
    """,
    regex.VERBOSE,
)
_WORDS_BEFORE = regex.compile(r"(?r)(\w{0,40}) ?([\w.&'’/°]{0,40})")
_WORD_AFTER = regex.compile(r"(?:[^\w ]{1,4} ?|-L[RSC]B- ){0,2}(\w*)")
_CONTINUATION = regex.compile(r"[,;:\p{M}]|\.$|\. (?!\.)")
_DOTTED = regex.compile(r"(?:\p{L}{1,2}\.)+\p{L}{1,2}")
_NO_VOWEL = regex.compile(r"(?!(?i:[hmsz]+$))[b-df-hj-np-tv-xzB-DF-HJ-NP-TV-XZ][b-df-hj-np-tv-xz]{1,4}")
_NUMBER = regex.compile(r"\d\w*|[IVX]{2,}|[A-Z]\d\w*")
_ASIDE = regex.compile(r"(?<=[\w,] )(?:\([^()]{1,200}+\)|\[[^\[\]]{1,200}+\])")
_QUOTED = "|".join(
    rf"{opener}(?=\w)[^{opener}{closer}]{{1,70}}{closer}"
    for opener, closer in ("«»", "»«", "“”", "„“", "„”", '""', "‘’", "''")
)
# A short quotation that is a part of its sentence: a word leads up to it, or one in lower case follows.
_TITLE = regex.compile(
    rf"""
      (?<=\w\ |[»”"],\ ) (?:{_QUOTED}) (?<![ ].) (?!\w) (?<![.!?…].)
    | (?<!\S) (?:{_QUOTED}) (?<![ .,!?…].) (?=\ \p{{Ll}})
    | (?<=\p{{Ll}}\ ) ["“] (?:\p{{Lu}}\w*+[.!?:]?\ (?:(?:of|the|an?|and|in|to)\ )*+){{2,8}}
      \p{{Lu}}\w*+[.!?]["”]  # The sentence's own stop may stand inside, and then capitals show a title.
    | 《[^《》]{{1,100}}》
    """,
    regex.VERBOSE,
)
# All that stands before the stop: "2.1", "iv", "Figure 3", "P.S".
_LABEL = regex.compile(
    r"\W{0,3}(?:(?i:fig(?:\.|ure) |table |step )?\d{1,3}(?:\.\d{1,3}){0,4}"
    r"|[A-Za-z]|[IVXivx]{1,5}|P\.S|N\.B) ?"
)
_COUNT = regex.compile(r"\d\d?|[a-h]")
_SPEECH_TAG = regex.compile(
    r"""
    (?!No\b|Nobody|Then|Every) (?:\p{Lu}[\w'’-]*+\.?\ ){1,3} (?:\w+ly\ )? (?:\L<verbs>|wanted\ to\ know)
    (?![,:]?\ (?:["“‘]|that\b|nothing\b|it\b)) (?:[.,;]|\ \p{Ll}|\ \p{Lu}\w*[.,]|$)
    """,
    regex.VERBOSE,
    verbs=word_list("speech_verbs"),
)
# A plain word, its stop, and then a plain word with a capital; perhaps a verb after that.
_GLUED = regex.compile(
    r"""
    (?<= (?:^|[\ "“(!?]|\p{Ll}\.(?=\p{Lu})) (?:\p{L}[\p{Ll}'’-]{0,30}\p{Ll}|\d{2,4}) [)"”]?[.!?]{1,3}["”)]? )
    (?:\p{Lu}[\p{Ll}'’]++|I|A(?=\ \p{Ll})) (?=[\ ,!?]|\.?$|\.\ )
    (?P<verb>\ (?:\w+ed|are|have|will|was|were|had|did
                    |came|went|left|said|took|got|made|ran|fell|saw|began)\b)?
    """,
    regex.VERBOSE,
)
_UNSPACED_STOP = regex.compile(rf".*[。！？｡]|(?<={UNSPACED.pattern}).+{UNSPACED.pattern}$", regex.V1)
_JAPANESE_QUOTATIVE = regex.compile(r"(?<=[」』])(?:と|って)")
# After a quotation, a short clause whose verb ends in a morpheme of speaking, and brings in no other.
_CHINESE_TAG = regex.compile(
    r"(?<=[”’」』\"] ?)[^\p{P}]{1,20}"
    r"(?:(?<![小传傳学學来來])[说說]|(?<![知味街轨軌通频頻报報])道|[问問答喊叫嚷吼骂罵称稱讲講]|表示|解[释釋]|[补補]充|[强強][调調]|指出)"
    r"[着著了]?[我你他她]?[们們]?(?:[。，]|$)"
)
_DASH_AND_TAG = regex.compile(r"[—–] \p{Ll}")  # As in Russian and Spanish dialogue.
_SURROUNDINGS = 300
_LONGEST_UNKNOWN_ABBREVIATION = 6
_LONGEST_DOUBTFUL_WORD = 3
_LONGEST_INLINE_ITEM = 300


def sentence_starts(prose: str, language: str | None = None) -> Iterator[int]:
    """Where the second and later sentences start, in text that has only single spaces."""
    return (stop.start for stop, ends_sentence in _stops(prose, language) if ends_sentence)


def starts_in_doubt(prose: str, language: str | None = None) -> Iterator[int]:
    """The capitals after a stop that may as well end an abbreviation, an initial, an ordinal or a title."""
    for stop, ends_sentence in _stops(prose, language):
        is_bare = stop.marks == "." and not stop.is_closed and not stop.is_cited
        # A listed abbreviation may end a sentence, and any short word may be one that no list has.
        is_unsure = not ends_sentence or len(stop.word) <= _LONGEST_DOUBTFUL_WORD
        is_spaced = prose[stop.start - 1] == " " and stop.following[:1].isupper()
        may_end_title = stop.marks in ("?", "!") and stop.is_closed
        if is_spaced and (may_end_title or (is_bare and is_unsure and stop.word and not stop.is_label())):
            yield stop.start


def _stops(prose: str, language: str | None) -> Iterator[tuple["_Stop", bool]]:
    asides = _ASIDE.finditer(prose)
    aside = next(asides, None)
    title_ends = {at: title.end() for title in _TITLE.finditer(prose) for at in range(*title.span())}
    opening = counted = quotes = 0
    for match in _STOP.finditer(prose):
        while aside and aside.end() <= match.start():
            aside = next(asides, None)
        if aside and aside.start() < match.start() and (match.end() < aside.end() or match[0][0] in "!?"):
            continue
        if match.end() < title_ends.get(match.start(), 0):
            continue
        end = match.end()
        quotes += prose.count('"', counted, end)
        counted = end
        if quotes % 2 and prose[end : end + 3] in (' " ', ' "'):  # A tokenised closing quote.
            end += 2
        start = end + prose.startswith(" ", end)
        if start < len(prose):
            stop = _Stop(prose, opening, match, start)
            yield stop, (ends_sentence := stop.ends_sentence(language))
            opening = start if ends_sentence else opening


class _Stop:
    """A mark in the sentence that began at ``opening``, after which another may begin at ``start``."""

    def __init__(self, prose: str, opening: int, match: regex.Match[str], start: int) -> None:
        self.prose, self.opening, self.start = prose, opening, start
        self.position, self.marks = match.start(), match["marks"].replace(" ", "")
        self.is_cited = bool(match["citations"])
        self.is_closed = not self.is_cited and bool(prose[match.end("marks") : start].strip(" *_"))
        self.earlier, self.word = _WORDS_BEFORE.match(prose, opening, self.position).groups()
        after = _WORD_AFTER.match(prose, start)
        self.following, self.is_opener = after[1], opens_sentence(prose, after.start(1))

    def ends_sentence(self, language: str | None) -> bool:
        prose, following = self.prose, self.following
        has_words = any(map(str.isalnum, prose[max(self.opening, self.position - 40) : self.position]))
        if not has_words or _CONTINUATION.match(prose, self.start):
            return False
        if self.is_closed and _CHINESE_TAG.match(prose, self.start):
            return False
        if prose[self.start - 1] != " ":
            is_cited = self.is_cited and prose[self.start].isupper() and not _is_abbreviation(self.word)
            return is_cited or self._needs_no_space() or self._lacks_its_space()
        if self.marks == ".":
            return (
                not self.is_label() and self._full_stop_ends() and not self._is_foreign_abbreviation(language)
            )
        if _DASH_AND_TAG.match(prose, self.start):
            return False
        if self.is_closed and (following[:1].islower() or _SPEECH_TAG.match(prose, self.start)):
            return False  # "Why?" she asked.
        if "…" in self.marks or self.marks.startswith(".."):
            is_hesitation = following == "I" and (not self.earlier or dangles(self.word or "x"))
            return following[:1].isupper() and not is_hesitation
        return not self._goes_on(is_likely=False)

    def _full_stop_ends(self) -> bool:
        word, lower, following = self.word, self.word.lower(), self.following
        is_unit = self.earlier.isdecimal()
        if lower in _CONNECTIVES and word not in ("V", "CA"):
            return False
        if lower in _REFERENCES and _NUMBER.fullmatch(following):
            return False
        is_title = following.isupper() if word.isupper() else word != lower or lower not in _LOOK_ALIKES
        if lower in _TITLES and is_title and not is_unit:
            is_street = lower == "dr" and self.earlier.istitle()
            return self.is_opener and (is_street or self.earlier in ("the", "a", "my"))
        is_letter_of = len(word) == 1 and (word == "I" or self.earlier.lower() in _LETTERED)
        if lower in _LOOK_ALIKES or is_letter_of or not _is_abbreviation(word):
            may_be_short = word.isalpha() and len(word) <= _LONGEST_UNKNOWN_ABBREVIATION and not self.is_cited
            return not (may_be_short and self._goes_on(is_likely=is_unit or lower in _LOOK_ALIKES))
        if not following[:1].isupper():
            return False
        if self.is_closed or self.is_opener:
            return True
        # A name goes on after "U.S." and "J.", but hardly after "min." or "p.m.".
        is_in_name = lower in _MEASURES or (word[0].isupper() and lower not in ("a.m", "p.m"))
        return not (is_in_name or following.isupper() or following.lower() in _TIMES)

    def _is_foreign_abbreviation(self, language: str | None) -> bool:
        """Whether another language's list has the word, or writes ordinal numbers this way."""
        is_unit = self.earlier.isdecimal() and self.following.istitle()
        if len(self.word) > _LONGEST_UNKNOWN_ABBREVIATION or is_unit or self.is_closed or self.is_cited:
            return False
        around = self.prose[max(self.position - _SURROUNDINGS, 0) : self.position + _SURROUNDINGS]
        # Ordinary words in their places show whether it is these that hold the sentence together.
        ordinary = ("example", "Word" if self.following.istitle() else self.following)
        samples = [f"See {self.earlier} {a}. {b}" for a, b in ((self.word, self.following), ordinary)]
        return any(
            [len(sentencex.segment(each, sample)) for sample in samples] == [1, 2]
            for each in likely_languages(self.word, around, language)
        )

    def _needs_no_space(self) -> bool:
        is_stop = _UNSPACED_STOP.match(self.prose, self.position, self.start + 1)
        return bool(is_stop) and not _JAPANESE_QUOTATIVE.match(self.prose, self.start)

    def _goes_on(self, is_likely: bool) -> bool:
        """Whether a word in lower case carries on the sentence. Some people write without capitals."""
        first = _WORD_AFTER.match(self.prose, self.opening)[1]
        if not self.following.islower() or first.islower() or self.following in _RESTARTS:
            return False
        return is_likely or dangles(self.following)

    def is_label(self) -> bool:
        """Whether the stop follows a number that labels a sentence, or counts items inside it."""
        if _LABEL.fullmatch(self.prose, self.opening, self.position):
            return True
        if not _COUNT.fullmatch(self.word):
            return False
        before = self.prose[max(self.opening, self.position - _LONGEST_INLINE_ITEM) : self.position]
        if self.word not in ("1", "a"):
            return (
                f" {int(self.word) - 1 if self.word.isdecimal() else chr(ord(self.word) - 1)}. "
                in f" {before}"
            )
        # "1. a plan and 2. money": the second item comes before any other stop, and a word leads to each.
        second = "2" if self.word == "1" else "b"
        item, found, _ = self.prose[self.start : self.start + _LONGEST_INLINE_ITEM].partition(f" {second}. ")
        is_listed = before.endswith(f": {self.word}") or item.endswith((",", ";", " and", " or", " then"))
        return bool(found) and ". " not in item and is_listed

    def _lacks_its_space(self) -> bool:
        """Whether two sentences are run together, as opposed to ``torch.Tensor`` or ``Dr.Oke``."""
        glued = _GLUED.match(self.prose, self.start)
        if glued is None or self.marks != ".":
            return glued is not None and (".." not in self.marks or self.is_opener)
        is_word = self.word.lower() in _LOOK_ALIKES or not _is_abbreviation(self.word)
        return is_word and bool(self.earlier) and (self.is_opener or glued["verb"] is not None)


@lru_cache(maxsize=50_000)
def _is_abbreviation(word: str) -> bool:
    if word.lower() in _ABBREVIATIONS or _DOTTED.fullmatch(word) or _NO_VOWEL.fullmatch(word):
        return True
    # sentencex does not expose its list, so it is asked about a sentence with the word in it.
    return word.isalpha() and (len(word) == 1 or len(sentencex.segment("en", f"See the {word}. Word")) == 1)
