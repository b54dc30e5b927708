"""Fine-tuning against the unchanged model and against the bare backbone, cross-validated over a small folder.

python benchmarks/fine_tuning.py FOLDER --model default --work_dir runs
"""

import argparse
import shutil
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from statistics import mean

from lmgc_hf.scoring.counts import (
    Counts,
    as_one_sentence,
    original_parseval_counts,
    parseval_counts,
    right_relations,
    segmentation_counts,
)

from lmgc_hf import Document
from lmgc_hf.cli.main import main as lmgc
from lmgc_hf.data.corpus import read_corpus
from lmgc_hf.data.rows import row_to_sentence
from lmgc_hf.document.sentence import Sentence
from lmgc_hf.pipelines.pipeline import load_pipeline
from lmgc_hf.scoring.statistics import paired_bootstrap
from lmgc_hf.text.printing import Table
from lmgc_hf.text.words import split_words

# The model's own recipe without its teacher and rerankers, and with enough epochs for a small corpus.
FROM_BACKBONE = ["distillation=null", "segmentation_reranker=null", "tree_reranker=null", "base.epochs=40"]


def score(model: str, data: Path, counts: dict[str, list[Counts]]) -> list[tuple[str, float | None, bool]]:
    """Adds to the counts, and returns the kind, score and rightness of each relation from raw text."""
    parser = load_pipeline(model)
    golds = [row_to_sentence(row) for row in read_corpus(data).rows("test")]
    segmented = parser.model.decode([Sentence(gold.text, split_words(gold.text)) for gold in golds])
    counts["Segmentation"] += map(segmentation_counts, golds, (each.sentence for each in segmented))
    golds = [gold for gold in golds if gold.tree]
    for gold, parsed in zip(
        golds, parser.model.decode([replace(gold, tree=None) for gold in golds]), strict=True
    ):
        for name, each in parseval_counts(gold, parsed.sentence).items():
            counts[name.capitalize()].append(each)
    outcomes = []
    for document in Document.read_all(data / "test"):
        parsed = Document.from_dict(parser(document.text, scope="document"))
        gold, found = as_one_sentence(document), as_one_sentence(parsed)
        counts["Document Full"].append(original_parseval_counts(gold, found)["full"])
        for node, is_right in zip(found.tree, right_relations(gold, found, {}), strict=True):
            is_link = parsed.edus[node.start].sentence != parsed.edus[node.end - 1].sentence
            outcomes.append(("Links" if is_link else "In a sentence", node.score, is_right))
    return outcomes


def honesty(outcomes: list[tuple[str, float | None, bool]]) -> Table:
    table = Table(
        "The fine-tuned models' scores, from raw text", ["", "Relations", "Scored", "Mean score", "Right"]
    )
    for kind in sorted({kind for kind, _, _ in outcomes}):
        own = [(score, is_right) for each, score, is_right in outcomes if each == kind]
        scored = [outcome for outcome in own if outcome[0] is not None]
        means = [f"{mean(column):.2f}" for column in zip(*scored, strict=True)] or ["-", "-"]
        table.rows.append([kind, str(len(own)), str(len(scored)), *means])
    return table


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("folder", type=Path, help="rs3 files, each of another text")
    arguments.add_argument("--model", default="default", choices=["default", "fast"])
    arguments.add_argument("--work_dir", type=Path, required=True)
    arguments.add_argument("--folds", type=int, default=4)
    args = arguments.parse_args()
    files = sorted(args.folder.glob("*.rs3"))
    systems: dict[str, dict[str, list[Counts]]] = defaultdict(lambda: defaultdict(list))
    outcomes = defaultdict(list)
    for fold in range(args.folds):
        data = args.work_dir / f"fold-{fold}"
        for index, path in enumerate(files):
            split = data / ("test" if index % args.folds == fold else "train")
            split.mkdir(parents=True, exist_ok=True)
            shutil.copy(path, split)
        score(args.model, data, systems["Unchanged"])
        runs = {
            "From the backbone": ["--recipe", args.model, "--set", *FROM_BACKBONE],
            "Fine-tuned": ["--model", args.model],
        }
        for name, options in runs.items():
            output = str(args.work_dir / f"{args.model}-{name.split()[-1].lower()}-{fold}")
            if lmgc(["train", "--data_dir", str(data), "--output_dir", output, "--overwrite", *options]):
                raise SystemExit(1)
            outcomes[name] += score(output, data, systems[name])

    tuned = systems["Fine-tuned"]
    table = Table(f"F1 over all {len(files)} documents, each held out once", ["", *tuned])
    table.rows = [
        [name, *(f"{sum(each, Counts()).f1:.1f}" for each in counts.values())]
        for name, counts in systems.items()
    ]
    for name in ("Unchanged", "From the backbone"):
        p_values = (paired_bootstrap(tuned[metric], systems[name][metric]) for metric in tuned)
        table.rows.append([f"p against {name.lower()}", *(f"{p:.3f}" for p in p_values)])
    print(table.to_text(), honesty(outcomes["Fine-tuned"]).to_text(), sep="\n\n")


if __name__ == "__main__":
    main()
