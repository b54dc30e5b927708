"""What do signals cost, and how well are markers found on trees whose labels the model does not know?

python benchmarks/signals.py --data_dir GUM --model fast

Each dev document is parsed without and with signals in turn, so that both meet the same machine.
"""

from __future__ import annotations

import argparse
from dataclasses import replace
from functools import partial

from measuring import cpu_seconds

from lmgc_hf.data.reading import read_corpus
from lmgc_hf.data.signals import with_annotated_signals
from lmgc_hf.document import Document
from lmgc_hf.document.trees import build_forest
from lmgc_hf.evaluation.signals import summary_of
from lmgc_hf.pipelines.pipeline import load_pipeline
from lmgc_hf.scoring.signals import SignalPair


def renamed(gold: Document) -> Document:
    relations = [replace(each, label=f"own {each.label}", signals=None) for each in gold.relations()]
    return replace(gold, roots=build_forest(relations, len(gold.edus)))


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    arguments.add_argument("--data_dir", required=True)
    arguments.add_argument("--model", default="default")
    arguments.add_argument("--timed_documents", type=int, default=10)
    args = arguments.parse_args()
    golds = with_annotated_signals(read_corpus(args.data_dir).splits["validation"])
    parser = load_pipeline(args.model)
    parser(golds[0].text, scope="document", signals=True)
    for scope in ("sentence", "document"):
        seconds = {False: 0.0, True: 0.0}
        for number, gold in enumerate(golds[: args.timed_documents]):
            for signals in (False, True) if number % 2 else (True, False):  # The second finds warm caches.
                seconds[signals] += cpu_seconds(partial(parser, gold.text, scope=scope, signals=signals))
        print(f"scope={scope}: signals take {100 * (seconds[True] / seconds[False] - 1):.1f}% more time")
    found = parser.parse(list(map(renamed, golds)), keep="all", signals=True)
    scores = summary_of(list(map(SignalPair, golds, found)))
    markers, subtypes = (scores[metric]["f1"] for metric in ("markers", "subtypes"))
    print(f"F1 on gold trees with unknown labels: markers {markers}, subtypes {subtypes}")


if __name__ == "__main__":
    main()
