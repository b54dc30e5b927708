"""A reranker's validation F1 against the tokens that it has trained on, as a table and a figure.

    python benchmarks/learning_curve.py --data_dir GUM --model out --figure curve.svg

The run's recipe must set ``snapshots`` for the reranker.
"""

from __future__ import annotations

from pathlib import Path

import matplotlib
from matplotlib.figure import Figure
from reranking import Comparison, model_and_sentences, shared_arguments

from lmgc_hf.models.roles import load_part
from lmgc_hf.training.examples import KINDS
from lmgc_hf.training.run import WORK_FOLDER
from lmgc_hf.training.stages.rerankers import SNAPSHOTS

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
    model, sentences = model_and_sentences(args)
    kinds = [kind for kind in KINDS if getattr(model, f"{kind}_rerankers")]
    found = [folder for kind in kinds for folder in work.glob(f"{kind}_reranker-*/{SNAPSHOTS}")]
    if len(found) != 1:
        arguments.error(f"{work} must have snapshots of one of the model's rerankers, and has {len(found)}")
    kind = found[0].parent.name.partition("_")[0]
    comparison = Comparison(model, kind, sentences, args.bf16)
    curve: dict[int, dict[str, float]] = {}
    for tokens in sorted(int(path.name) for path in found[0].iterdir()):
        reranker = load_part(found[0] / str(tokens), dtype="float32").to(model.device).eval()
        scorers = comparison.scorers([reranker])
        curve[tokens] = {name: scorer.total(comparison.metric).f1 for name, scorer in scorers.items()}
        print(
            f"{tokens:,} tokens:",
            ", ".join(f"{name} {f1:.2f}" for name, f1 in curve[tokens].items()),
            flush=True,
        )
    measure = f"{comparison.metric.capitalize()} F1 on {len(comparison.examples):,} sentences"
    draw(curve, measure, args.figure)


if __name__ == "__main__":
    main()
