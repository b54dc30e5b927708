"""What a folder's ``training.json`` files say about its weights.

A *report*, beside a whole parser, is a run's corpus, recipe and scores. It is there only while the parser is
the one that was scored. A *record* is the same without scores, for one part, and follows that part into any
other parser, since the corpus's terms do. A part without a record of its own has that of its parser's report.
"""

import hashlib
import json
import warnings
from collections.abc import Iterable, Mapping
from pathlib import Path

from lmgc_hf.checkpoints.layout import CARD_FILE, REPORT_FILE, Json, listed_parts, read_json, write_json

SCORED_SPLITS = ("validation", "test")
CHANGED = "changed"  # In a record: the weights are not known to be those that the run left.
TEXTS = "texts"  # In a record: the digests of the corpus's documents, by split.
RECORD_KEYS = ("run", "corpus", "recipe", "precision", "remark", "ancestors", TEXTS, CHANGED)


def read_record(part_folder: Path) -> Json:
    """The record of the part in this folder, or else that of the parser around it."""
    inherits = not (part_folder / REPORT_FILE).exists() and part_folder.name in listed_parts(
        part_folder.parent
    )
    return _as_record(_read(part_folder.parent if inherits else part_folder))


def read_report(folder: Path) -> Json:
    """The report of the parser in ``folder``, or nothing if a part has been saved over since."""
    report, parts = _read(folder), listed_parts(folder)
    return report if parts and all(read_record(folder / part) == _as_record(report) for part in parts) else {}


def lineage(records: Iterable[Json]) -> list[Json]:
    """The records, and those of the models that their runs started from."""
    return [each for record in records for each in (record, *record.get("ancestors", ()))]


def read_lineage(folder: Path) -> list[Json]:
    """The records of all the training behind the parser, or the one part, in ``folder``."""
    return lineage(read_record(folder / part) for part in listed_parts(folder) or [""])


def splits_of_texts(records: Iterable[Json]) -> dict[str, str]:
    """By a document's digest, the split that it was in. Of several, the one that showed most of it."""
    texts = [record.get(TEXTS, {}) for record in records]
    order = ("test", "validation", "train")
    return {digest: split for split in order for each in texts for digest in each.get(split, "").split()}


def write_history(folder: Path, records: Mapping[str, Json], report: Json) -> None:
    """Describe what has just been saved in ``folder``, in place of whatever was there."""
    card = folder / CARD_FILE
    # It may have been edited, so it is not ours to rewrite.
    if report != _read(folder) and card.is_file() and b"\nmodel-index:" in card.read_bytes():
        warnings.warn(
            f"{card} gives the scores of the model that was here before. push_to_hub writes a new card.",
            stacklevel=3,
        )
    if report:
        write_json(folder / REPORT_FILE, report)
    else:
        (folder / REPORT_FILE).unlink(missing_ok=True)
    for name, record in records.items():
        path = folder / name / REPORT_FILE
        path.unlink(missing_ok=True)
        # A part of unknown origin must not inherit the record of the parser that it is saved into.
        if record or read_record(folder / name):
            write_json(path, record or {CHANGED: True})


def _as_record(report: Json) -> Json:
    return {key: report[key] for key in RECORD_KEYS if key in report}


def _read(folder: Path) -> Json:
    path = folder / REPORT_FILE
    report = read_json(path)
    if not report:
        if path.exists():
            warnings.warn(
                f"{path} is damaged, so cards will not say how this model was trained", stacklevel=1
            )
        return {}
    # Two runs of one recipe differ in their scores, so this tells their parts apart.
    return {"run": hashlib.sha256(json.dumps(report, sort_keys=True).encode()).hexdigest()[:12], **report}
