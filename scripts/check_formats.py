"""Check the readers and writers against real corpora.

    python scripts/check_formats.py --gum GUM_CHECKOUT [RS3_FOLDER ...]

Every file must be read, and survive each format. Trees read from GUM's rs4 files are compared with
the corpus's own dis and rsd files, and sentence boundaries with those of its dev documents.
"""

from __future__ import annotations

import argparse
import re
import tempfile
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import accumulate
from pathlib import Path
from xml.etree import ElementTree

from lmgc_hf.document import Document
from lmgc_hf.scoring.statistics import Counts
from lmgc_hf.text.sentences import split_sentences

Outcomes = Iterator[tuple[str, bool]]
# Reported but not required, since a few words differ between the corpus's own two files.
TEXT_CHECK = "rs4 has the text of lisp_binary"


def nodes(document: Document) -> list[tuple[int, int, str | None, str | None]]:
    return [(node.start, node.end, node.role, node.label) for node in document.nodes()]


def texts(document: Document) -> list[str]:
    return [edu.text for edu in document.edus]


def round_trips(document: Document, scratch: Path) -> Outcomes:
    for name in ("rs3", "rs4", "dis", "rsd", "json"):
        document.write(scratch / f"copy.{name}")
        copy = Document.read(scratch / f"copy.{name}")
        # rs4 puts spaces between the tokens of running text.
        same_text = (
            boundaries(texts(copy)) == boundaries(texts(document))
            if name == "rs4"
            else texts(copy) == texts(document)
        )
        same_rest = name != "json" or copy.to_dict() == document.to_dict()
        yield f"same EDUs and tree after {name}", nodes(copy) == nodes(document) and same_text and same_rest


def erst_of(rs4: str) -> list[str]:
    """Its signals and secondary edges, read without this package. A unit is named by its segments."""
    root = ElementTree.fromstring(rs4)
    units = {unit.get("id"): unit for unit in root.iter() if unit.tag in ("segment", "group")}
    covered: dict[str | None, list[int]] = {name: [] for name in units}
    for number, segment in enumerate(root.iter("segment")):
        name = segment.get("id")
        while name is not None:
            covered[name].append(number)
            name = units[name].get("parent")
    names = {name: f"{own} {units[name].get('relname')}" for name, own in covered.items()}
    for edge in root.iter("secedge"):
        names[edge.get("id")] = (
            f"{names[edge.get('source')]} {edge.get('relname')} {names[edge.get('target')]}"
        )
    signals = [
        sorted({**each.attrib, "source": names[each.get("source")]}.items()) for each in root.iter("signal")
    ]
    return sorted([*map(str, signals), *(names[edge.get("id")] for edge in root.iter("secedge"))])


def against_gum(document: Document, rst: Path) -> Outcomes:
    binary = Document.read(rst / "lisp_binary" / f"{document.id}.dis")
    yield "rs4, binarised, has the tree of lisp_binary", binary.relations() == document.relations()
    original = erst_of((rst / "rstweb" / f"{document.id}.rs4").read_text("utf-8"))
    for way, copy in (("directly", document), ("through JSON", Document.from_dict(document.to_dict()))):
        yield f"rs4 has its signals and secondary edges, {way}", erst_of(copy.to_string("rs4")) == original
    yield TEXT_CHECK, texts(binary) == texts(document)
    if (path := rst / "lisp_nary" / f"{document.id}.dis").exists():
        yield "rs4 has the tree of lisp_nary", nodes(Document.read(path)) == nodes(document)
    if (path := rst / "dependencies" / f"{document.id}.rsd").exists():
        ours, theirs = (
            [row.split("\t") for row in text.strip().split("\n")]
            for text in (document.to_string("rsd"), path.read_text("utf-8"))
        )
        for name, column in {"text": 1, "height": 2, "head": 6, "relation": 7}.items():
            yield (
                f"written rsd has GUM's {name} column",
                [r[column] for r in ours] == [r[column] for r in theirs],
            )
        read = Document.read(path)
        yield "GUM's rsd is read as the tree of its rs4", nodes(read) == nodes(document)
        same_signals = sorted(erst_of(read.to_string("rs4"))) == original
        yield "GUM's rsd has the signals and secondary edges of its rs4", same_signals


def boundaries(pieces: Iterable[str]) -> set[int]:
    """Where each piece but the last ends, counted in visible characters."""
    return set(list(accumulate(len("".join(piece.split())) for piece in pieces))[:-1])


def report_sentences(gum: Path) -> None:
    dev = re.search(r"## dev(.*?)\n##", (gum / "splits.md").read_text("utf-8"), re.DOTALL)
    counts = {"running text": Counts(), "EDUs of rs4": Counts()}
    for name in re.findall(r"GUM_(?!reddit)\w+", dev[1] if dev else ""):
        conllu = (gum / "dep" / f"{name}.conllu").read_text("utf-8")
        lines = re.findall(r"^# newpar$|(?<=^# text = ).*", conllu, re.MULTILINE)
        text = " ".join("\n\n" if line == "# newpar" else line for line in lines)
        gold = boundaries(line for line in lines if line != "# newpar")
        annotated = Document.read(gum / "rst" / "rstweb" / f"{name}.rs4")
        sentences = (text[start:end] for start, end in split_sentences(text))
        counts["running text"] += Counts.of(gold, boundaries(sentences))
        counts["EDUs of rs4"] += Counts.of(gold, boundaries(map("".join, annotated.edus_by_sentence())))
    for source, count in counts.items():
        print(
            f"sentence boundaries from {source}: precision {count.precision:.1f}%, recall {count.recall:.1f}%"
        )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--gum", type=Path, required=True)
    parser.add_argument("folders", nargs="*", type=Path)
    args = parser.parse_args()
    warnings.filterwarnings("ignore", message=".*left out the (source file's|signals)")
    checked: Counter[str] = Counter()
    differing: dict[str, list[str]] = {}
    rst = args.gum / "rst"
    with tempfile.TemporaryDirectory() as scratch:
        for folder in (*args.folders, rst):
            print(f"{folder}: read {sum(1 for _ in Document.read_all(folder))} documents")
            for document in Document.read_all(folder, "rs4" if folder == rst else None):
                outcomes = [*round_trips(document, Path(scratch))]
                for check, holds in [*outcomes, *(against_gum(document, rst) if folder == rst else ())]:
                    checked[check] += 1
                    differing.setdefault(check, []).extend([] if holds else [document.id])
    for check, total in checked.items():
        print(f"{check}: {total - len(differing[check])} of {total}", *differing[check][:10])
    report_sentences(args.gum)
    return 1 if any(names for check, names in differing.items() if check != TEXT_CHECK) else 0


if __name__ == "__main__":
    raise SystemExit(main())
