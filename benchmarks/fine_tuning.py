"""Fine-tuning against the unchanged model and against the bare backbone, cross-validated over a small folder.

python benchmarks/fine_tuning.py FOLDER --model default --work_dir runs
"""

import argparse
import shutil
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from lmgc_hf import Document, compare
from lmgc_hf.cli.main import main as lmgc
from lmgc_hf.core.analyses import Sentence
from lmgc_hf.core.scoring import Counts, parseval_counts, segmentation_counts
from lmgc_hf.data.corpus import read_corpus
from lmgc_hf.data.rows import row_to_sentence
from lmgc_hf.evaluation.statistics import paired_bootstrap
from lmgc_hf.pipelines.loading import load_pipeline
from lmgc_hf.text.tables import Table
from lmgc_hf.text.words import split_words

# The model's own recipe without its teacher and rerankers, and with enough epochs for a small corpus.
FROM_BACKBONE = ["distillation=null", "segmentation_reranker=null", "tree_reranker=null", "base.epochs=40"]


def score(model: str, data: Path, counts: dict[str, list[Counts]]) -> None:
    parser = load_pipeline(model)
    golds = [row_to_sentence(row) for row in read_corpus(data).rows("test")]
    segmented = parser.model.analyze([Sentence(gold.text, split_words(gold.text)) for gold in golds])
    counts["Segmentation"] += map(segmentation_counts, golds, (each.sentence for each in segmented))
    golds = [gold for gold in golds if gold.tree]
    for gold, parsed in zip(
        golds, parser.model.analyze([replace(gold, tree=None) for gold in golds]), strict=True
    ):
        for name, each in parseval_counts(gold, parsed.sentence).items():
            counts[name.capitalize()].append(each)
    for document in Document.read_all(data / "test"):
        full = compare(document, parser(document.text, scope="document"))["counts"]["full"]
        counts["Document Full"].append(Counts(full["both"], full["b"], full["a"]))


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("folder", type=Path, help="rs3 files, each of another text")
    arguments.add_argument("--model", default="default", choices=["default", "fast"])
    arguments.add_argument("--work_dir", type=Path, required=True)
    arguments.add_argument("--folds", type=int, default=4)
    args = arguments.parse_args()
    files = sorted(args.folder.glob("*.rs3"))
    systems: dict[str, dict[str, list[Counts]]] = defaultdict(lambda: defaultdict(list))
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
            if lmgc(["train", "--data_dir", str(data), "--output_dir", output, *options]):
                raise SystemExit(1)
            score(output, data, systems[name])

    tuned = systems["Fine-tuned"]
    table = Table(f"F1 over all {len(files)} documents, each held out once", ["", *tuned])
    table.rows = [
        [name, *(f"{sum(each, Counts()).f1:.1f}" for each in counts.values())]
        for name, counts in systems.items()
    ]
    for name in ("Unchanged", "From the backbone"):
        p_values = (paired_bootstrap(tuned[metric], systems[name][metric]) for metric in tuned)
        table.rows.append([f"p against {name.lower()}", *(f"{p:.3f}" for p in p_values)])
    print(table.to_text())


if __name__ == "__main__":
    main()
