"""What does a sentence lose without its neighbours?

python benchmarks/context.py --data_dir GUM --model default fast

The validation sentences are scored inside their documents, and then each as a text of its own.
"""

import argparse
from dataclasses import replace

from pipeline import SCORE_COLUMNS, score_cells

from lmgc_hf.data.corpus import sentences_of
from lmgc_hf.data.reading import read_corpus
from lmgc_hf.evaluation.summary import summarize
from lmgc_hf.pipelines.pipeline import load_pipeline
from lmgc_hf.text.printing import table


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    arguments.add_argument("--data_dir", required=True)
    arguments.add_argument("--model", nargs="+", default=["default"])
    args = arguments.parse_args()
    golds = sentences_of(read_corpus(args.data_dir).splits["validation"])
    conditions = {"in context": golds, "alone": [replace(each, context=None) for each in golds]}
    rows = []
    for name in args.model:
        model = load_pipeline(name).model
        for condition, sentences in conditions.items():
            rows.append([name, condition, *score_cells(summarize(model, sentences)["reranked"])])
    print(table(["Model", "Sentences", *SCORE_COLUMNS], rows))


if __name__ == "__main__":
    main()
