"""A reranker's validation F1 against the tokens that it has trained on, as a table and a figure.

    python benchmarks/learning_curve.py --data_dir GUM --model out --figure curve.svg

The run's recipe must set ``snapshots`` for the reranker.
"""

from __future__ import annotations

from pathlib import Path

import matplotlib
from lmgc_hf.scoring.counts import Counts
from lmgc_hf.training.trainers.snapshots import SNAPSHOTS
from matplotlib.figure import Figure
from reranking import Comparison, model_and_rows, shared_arguments

from lmgc_hf.models.roles import load_part
from lmgc_hf.training.examples import KINDS
from lmgc_hf.training.run import WORK_FOLDER

STYLES = {"Base model": "k:", "Reranker alone": "C0o-", "Mixed": "C1s--"}


def draw(curve: dict[int, dict[str, float]], measure: str, path: Path) -> None:
    figure = Figure(figsize=(6, 3.4), layout="constrained")
    axes = figure.subplots()
    for name in next(iter(curve.values())):
        axes.plot(list(curve), [scores[name] for scores in curve.values()], STYLES[name], label=name)
    axes.set(xscale="log", xlabel="Training tokens", ylabel=measure)
    axes.set_xticks(list(curve), [f"{tokens:,}" for tokens in curve])
    axes.minorticks_off()
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "0"}):
        figure.savefig(path)


def main() -> None:
    arguments = shared_arguments(__doc__)
    arguments.add_argument("--figure", type=Path, required=True)
    arguments.add_argument("--work_dir", type=Path, help="the run's, if it is not inside the model")
    args = arguments.parse_args()
    work = args.work_dir or Path(args.model, WORK_FOLDER)
    model, rows = model_and_rows(args)
    kinds = [kind for kind in KINDS if getattr(model, f"{kind}_rerankers")]
    found = [folder for kind in kinds for folder in work.glob(f"{kind}_reranker-*/{SNAPSHOTS}")]
    if len(found) != 1:
        arguments.error(f"{work} must have snapshots of one of the model's rerankers, and has {len(found)}")
    kind = found[0].parent.name.partition("_")[0]
    comparison, curve = Comparison(model, kind, rows, args.bf16), {}
    for tokens in sorted(int(path.name) for path in found[0].iterdir()):
        reranker = load_part(found[0] / str(tokens), dtype="float32").to(model.device).eval()
        curve[tokens] = {name: sum(own, Counts()).f1 for name, own in comparison.counts([reranker]).items()}
        print(
            f"{tokens:,} tokens:",
            ", ".join(f"{name} {f1:.2f}" for name, f1 in curve[tokens].items()),
            flush=True,
        )
    measure = "Segmentation" if kind == "segmentation" else "Relation"
    draw(curve, f"{measure} F1 on {len(comparison.examples):,} sentences", args.figure)


if __name__ == "__main__":
    main()
