"""The forms in which a caller may give a reranker its candidates."""

from collections.abc import Mapping, Sequence
from typing import Any

from lmgc_hf.core.analyses import Candidate, Sentence
from lmgc_hf.core.document import DocumentData
from lmgc_hf.core.records import to_record
from lmgc_hf.text.sentence_records import sentence_from_record, with_shared_words

Analysed = Sentence | Candidate | DocumentData | Mapping[str, Any]


def read_group(group: Sequence[Analysed], place: str) -> list[Sentence]:
    """One sentence's candidates, over the same words. ``place`` names the group in errors."""
    if isinstance(group, str | Sentence | Candidate | DocumentData | Mapping) or not len(group):
        raise TypeError(
            f"{place} must be a list of one sentence's candidates, as in score([[first, second]])"
        )
    sentences = []
    for index, candidate in enumerate(group):
        try:
            sentences.append(_read_candidate(candidate))
        except ValueError as error:
            raise ValueError(f"{place}[{index}]: {error}") from None
    if len({sentence.text for sentence in sentences}) > 1:
        raise ValueError(f"{place} must be analyses of the same text")
    return sentences if len({sentence.words for sentence in sentences}) == 1 else with_shared_words(sentences)


def _read_candidate(candidate: Analysed) -> Sentence:
    if isinstance(candidate, Sentence | Candidate):
        return candidate if isinstance(candidate, Sentence) else candidate.sentence
    record = to_record(candidate) if isinstance(candidate, DocumentData) else candidate
    if not isinstance(record, Mapping):
        raise ValueError(f"expected a result of the pipeline or a Document, not {record!r:.40}")
    if len(record.get("sentences") or ()) > 1:
        raise ValueError(f"a candidate is one sentence, and this has {len(record['sentences'])}")
    is_unparsed = not record.get("relations") and len(record.get("edus") or ()) > 1
    return sentence_from_record({**record, "relations": None} if is_unparsed else record)
