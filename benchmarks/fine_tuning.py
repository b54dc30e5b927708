"""Fine-tuning against the unchanged model and against the bare backbone, cross-validated over a small folder.

python benchmarks/fine_tuning.py FOLDER --model default --work_dir runs
"""

import argparse
import shutil
from collections import defaultdict
from pathlib import Path
from statistics import mean

from lmgc_hf import Document
from lmgc_hf.cli.main import main as lmgc
from lmgc_hf.data.corpus import sentences_of
from lmgc_hf.data.reading import read_corpus
from lmgc_hf.pipelines.pipeline import load_pipeline
from lmgc_hf.scoring.scorer import PARSEVAL, Pair, Scorer
from lmgc_hf.scoring.statistics import Counts, paired_bootstrap
from lmgc_hf.text.printing import Table

# The model's own recipe goes without its teacher and rerankers.
FROM_BACKBONE = ["distillation=null", "reranker=null", "segmentation_reranker=null", "tree_reranker=null"]
SMALL_BATCHES = "base.batch_tokens=512"  # With larger ones, an epoch of a small corpus is a single step.
Outcome = tuple[str, float | None, bool]  # The kind, score and rightness of a relation from raw text.


def score(model: str, data: Path, counts: dict[str, list[Counts]]) -> list[Outcome]:
    """Adds the held-out documents to the counts, and returns the outcome of each of their relations."""
    parser = load_pipeline(model)
    golds = sentences_of(read_corpus(data).splits["test"])
    segmented = [each.sentence for each in parser.model.decode([gold.unanalysed() for gold in golds])]
    counts["Segmentation"] += Scorer(golds, segmented).counts("segmentation")
    golds = [gold for gold in golds if gold.tree]
    trees = Scorer(golds, [each.sentence for each in parser.model.decode(golds)])
    for metric in PARSEVAL:
        counts[metric.capitalize()] += trees.counts(metric)
    outcomes = []
    for document in Document.read_all(data / "test"):
        parsed = parser.parse(document.text, scope="document")
        pair = Pair(document, parsed)
        counts["Document Full"].append(pair.counts("original_full"))
        for node, is_right in pair.outcomes():
            is_link = parsed.edus[node.start].sentence != parsed.edus[node.end - 1].sentence
            outcomes.append(("Links" if is_link else "In a sentence", node.score, is_right))
    return outcomes


def honesty(outcomes: list[Outcome]) -> Table:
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
    arguments.add_argument("--model", default="default", help="a bundled model's name, or a folder")
    arguments.add_argument("--recipe", help="the one that made the model (default: that of the same name)")
    arguments.add_argument("--work_dir", type=Path, required=True)
    arguments.add_argument("--folds", type=int, default=4)
    arguments.add_argument("--epochs", type=int, default=40, help="from the backbone")
    arguments.add_argument("--set", nargs="+", default=[], metavar="NAME=VALUE", help="for fine-tuning")
    args = arguments.parse_args()
    from_backbone = ["--recipe", args.recipe or args.model, "--set", *FROM_BACKBONE, SMALL_BATCHES]
    runs = {
        "From the backbone": [*from_backbone, f"base.epochs={args.epochs}"],
        "Fine-tuned": ["--model", args.model, *(f"--set={setting}" for setting in args.set)],
    }
    files = sorted(args.folder.glob("*.rs3"))
    systems: dict[str, dict[str, list[Counts]]] = defaultdict(lambda: defaultdict(list))
    outcomes: dict[str, list[Outcome]] = defaultdict(list)
    for fold in range(args.folds):
        data = args.work_dir / f"fold-{fold}"
        for index, path in enumerate(files):
            split = data / ("test" if index % args.folds == fold else "train")
            split.mkdir(parents=True, exist_ok=True)
            shutil.copy(path, split)
        score(args.model, data, systems["Unchanged"])
        for name, options in runs.items():
            output = str(args.work_dir / f"{Path(args.model).name}-{name.split()[-1].lower()}-{fold}")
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
