"""Write the card of each bundled model from its folder: python hub_cards/render.py [--score_test GUM]"""

from __future__ import annotations

import argparse
import json
from pathlib import Path

import lmgc_hf
from lmgc_hf.files import write_atomically
from lmgc_hf.hub.cards import bundled_card


def bundled_cards() -> dict[str, str]:
    """Each card by its file's name."""
    cards = {}
    for name, folder in lmgc_hf.BUNDLED_MODELS.items():
        constant = f"{name.upper()}_MODEL"
        expression = constant if hasattr(lmgc_hf, constant) else f'BUNDLED_MODELS["{name}"]'
        cards[f"{name}.md"] = bundled_card(Path(folder), name, f"lmgc_hf.{expression}")
    return cards


def record_test_scores(folder: Path, data_dir: str, recipe: str = "default") -> None:
    """Training never scores the test split, so that nothing is chosen by it."""
    from lmgc_hf.checkpoints.layout import REPORT_FILE
    from lmgc_hf.data.corpus import sentences_of
    from lmgc_hf.evaluation.documents import TreeScores
    from lmgc_hf.evaluation.summary import summarize, summarize_in_detail
    from lmgc_hf.pipelines.pipeline import load_pipeline
    from lmgc_hf.training.corpora import read_training_corpus
    from lmgc_hf.training.recipe import load_recipe

    report = json.loads((folder / REPORT_FILE).read_bytes())
    corpus, model = read_training_corpus(load_recipe(recipe), Path(data_dir)), load_pipeline(folder).model
    golds, members = corpus.splits["test"], corpus.members
    report["test"] = (
        summarize(model, sentences_of(golds), members) if members else summarize_in_detail(model, golds)
    )
    if model.linker:
        report.setdefault("document_trees", {})["test"] = TreeScores(model, golds).summary(corpora=members)
    write_atomically(folder / REPORT_FILE, json.dumps(report, indent=2) + "\n")


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("--score_test", metavar="DIR", help="first score the models on this corpus's test")
    names = list(lmgc_hf.BUNDLED_MODELS)
    models_help = "the models to score (default: the English ones)"
    arguments.add_argument(
        "--models", nargs="+", choices=names, default=["default", "fast", "large"], help=models_help
    )
    args = arguments.parse_args()
    for name in args.models if args.score_test else ():
        record_test_scores(Path(lmgc_hf.BUNDLED_MODELS[name]), args.score_test, recipe=name)
    for file_name, card in bundled_cards().items():
        write_atomically(Path(__file__).with_name(file_name), card)
        print(Path(__file__).with_name(file_name))


if __name__ == "__main__":
    main()
