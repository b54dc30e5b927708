"""A fine-tuning run: the source's scores, then each part in turn, then the new model's scores."""

import copy
import logging
from dataclasses import asdict, replace
from functools import cache, cached_property, partial
from pathlib import Path

from lmgc_hf.bundled import resolve_model
from lmgc_hf.checkpoints.backbones import checkpoint_folder
from lmgc_hf.checkpoints.layout import REPORT_FILE, Json, read_json, write_json
from lmgc_hf.core.analyses import Sentence
from lmgc_hf.core.mixing import Mixing
from lmgc_hf.data.rows import row_to_sentence
from lmgc_hf.data.whole_documents import rebuild_documents
from lmgc_hf.evaluation.references import oracle_segmentation, oracle_tree
from lmgc_hf.evaluation.summary import summarize
from lmgc_hf.models.configuration import RSTConfig
from lmgc_hf.models.parser import ChartParser
from lmgc_hf.models.rerankers.mpnet import MPNetForPLLReranking
from lmgc_hf.models.reranking import score_candidates
from lmgc_hf.models.roles import load_part
from lmgc_hf.models.rst import RSTModel
from lmgc_hf.models.segmenter import CRFSegmenter
from lmgc_hf.training.corpora import languages_of, weighted
from lmgc_hf.training.examples import KINDS, RerankingExample, make_candidates
from lmgc_hf.training.fine_tuning.parts import PartTuner
from lmgc_hf.training.fine_tuning.relabelling import relabelled_linker, relabelled_parser
from lmgc_hf.training.fine_tuning.verdicts import beats_base, before_and_after, held_out_scores
from lmgc_hf.training.run import Run
from lmgc_hf.training.settings import Recipe
from lmgc_hf.training.stages.calibration import fit_calibration
from lmgc_hf.training.stages.linker import fit_linker, read_examples
from lmgc_hf.training.stages.reranker import tune_mixing
from lmgc_hf.training.stages.store import digest_rows, digest_weights, fingerprint

logger = logging.getLogger(__name__)


class FineTuningRun(Run):
    """Like any run, it goes on where it stopped. It ends by printing the scores before and after."""

    def __init__(self, recipe: Recipe, data_dir: Path, output_dir: Path) -> None:
        assert recipe.fine_tuning
        self.settings = recipe.fine_tuning
        self.source_folder = checkpoint_folder(resolve_model(self.settings.model))
        if self.source_folder.resolve() == output_dir.resolve():
            raise ValueError(f"{output_dir} is the model to be fine-tuned; give --output_dir a new folder")
        super().__init__(recipe, data_dir, output_dir)
        self.source = source = RSTModel.from_pretrained(self.source_folder).to(self.environment.state.device)
        if not (isinstance(source.segmenter, CRFSegmenter) and isinstance(source.parser, ChartParser)):
            raise ValueError(
                f"{self.settings.model} has the paper's base models; only the neural ones can be fine-tuned"
            )
        self.tuner = PartTuner(self.settings, recipe.seed, self.environment)
        origins = [part.origin for part in source.parts().values()]
        self.source_digest = digest_weights(source)
        records = [
            each for origin in origins for each in (origin.record, *origin.record.get("ancestors", ()))
        ]
        kept = ({key: each[key] for key in ("corpus", "recipe") if key in each} for each in records)
        self.ancestors = list({fingerprint(each): each for each in kept if each}.values())
        self.test_rows = self._subset(self.corpus.splits["test"], None)

    def train(self) -> None:
        """Train, assemble the model in ``output_dir``, and print its scores beside those of the source."""
        data = [
            self.source_digest,
            self.recipe.seed,
            digest_rows(weighted(self.recipe, self.train_rows)),
            digest_rows(self.validation_rows),
        ]
        before = self.stages.run(
            "scores_before", [self.source_digest, digest_rows(self.test_rows)], self._score_source
        )
        base = self.stages.run("base", [replace(self.settings, model=""), *data], self._base_models)
        parts = {"segmenter": [base / "segmenter"], "parser": [base / "parser"]}
        tuned = RSTModel(self._config(), *(load_part(base / name, dtype="float32") for name in parts))
        tuned.to(self.environment.state.device)
        config = self._config()
        config.languages = sorted({*self.source.config.languages, *languages_of(self.corpus)})
        for kind in KINDS:
            parts[f"{kind}_rerankers"], mixing = self._rerankers(kind, tuned, base.name)
            setattr(config, f"{kind}_mixing", asdict(mixing) if mixing else {})
        if self.linking and self.source.linker is None:
            parts["linker"] = [self.linking.run(base / "segmenter", config.quantize, self.stages)]
        elif self.linking:
            inputs = [
                self.linking.settings,
                base.name,
                fingerprint([asdict(n) for t in self.corpus.trees.values() for n in t]),
            ]
            parts["linker"] = [self.stages.run("linker", inputs, partial(self._linker, tuned)) / "linker"]
        del tuned, self.source
        if self.environment.state.is_main_process:
            self._finish(self._gather(parts, config), read_json(before / "scores.json"))
        self.environment.state.wait_for_everyone()

    def _config(self) -> RSTConfig:
        return RSTConfig(
            num_candidates=self.source.config.num_candidates, quantize=self.source.config.quantize
        )

    @cached_property
    def _golds(self) -> list[Sentence]:
        return [row_to_sentence(row) for row in self.train_rows]

    def _scores(self, model: RSTModel) -> Json:
        documents = rebuild_documents(self.corpus.splits["test"], self.corpus.trees)
        whole = [each for each in documents if len(each.roots) == 1]
        return held_out_scores(model, self.test_rows, whole, self.corpus.members)

    def _score_source(self, folder: Path) -> None:
        if self.environment.state.is_main_process:
            write_json(
                folder / "scores.json", {**self._scores(self.source), "labels": self.source.parser.labels}
            )

    def _starting_point(self) -> RSTModel:
        return RSTModel(self._config(), self.source.segmenter, relabelled_parser(self.source, self._golds))

    def _base_models(self, folder: Path) -> None:
        model = copy.deepcopy(self._starting_point())
        self.tuner.base_models(model, weighted(self.recipe, self.train_rows), self.validation_rows, folder)

    def _rerankers(self, kind: str, tuned: RSTModel, base: str) -> tuple[list[Path], Mixing | None]:
        """The fine-tuned rerankers of this kind and their mixing, if validation shows that they help."""
        sources = [
            each
            for each in getattr(self.source, f"{kind}_rerankers")
            if isinstance(each, MPNetForPLLReranking)
        ]
        if not (sources and self.settings.reranker_epochs):
            return [], None
        margin = getattr(self.source.config, f"{kind}_mixing").get("margin")
        mixing, oracle = Mixing(1.0, 1.0, margin), oracle_tree if kind == "tree" else oracle_segmentation
        validation = make_candidates(tuned, self.validation_rows, kind, tuned.config.num_candidates)
        best = [
            oracle(each.gold, [one.sentence for one in mixing.contenders(each.candidates)])
            for each in validation
        ]
        if not beats_base(validation, best, kind):
            logger.info(
                "no %s reranker: on so few validation sentences, not even a perfect one would show a gain",
                kind,
            )
            return [], None

        @cache
        def train() -> list[RerankingExample]:
            # The tuned base models know these sentences by heart. The source's mistakes are real ones.
            return make_candidates(
                self._starting_point(), self.train_rows, kind, self.recipe.candidates.num_candidates or 1
            )

        def work(source: MPNetForPLLReranking, folder: Path) -> None:
            self.tuner.reranker(
                source, tuned.parser.labels, self.descriptions, mixing, train(), validation, folder
            )

        inputs = [base, fingerprint(self.descriptions), self.recipe.candidates.num_candidates]
        folders = [
            self.stages.run(f"{kind}_reranker", [*inputs, number], partial(work, source)) / "reranker"
            for number, source in enumerate(sources)
        ]
        rerankers = [load_part(folder, dtype="float32").to(tuned.device) for folder in folders]
        scored = score_candidates(
            rerankers, [each.candidates for each in validation], mixing, tuned.runtime()
        )
        mixing = tune_mixing(sources[0].config.scheme, margin, validation, scored, sources[0].config.scoring)
        helps = beats_base(validation, [mixing.order(group)[0].sentence for group in scored], kind)
        logger.info(
            "the %s reranker %s", kind, "helps, and is kept" if helps else "shows no gain, and is left out"
        )
        return (folders, mixing) if helps else ([], None)

    def _linker(self, tuned: RSTModel, folder: Path) -> None:
        if self.linking and self.environment.state.is_main_process:
            examples = read_examples(
                tuned.segmenter, tuned.runtime(), self.linking.plain, self.linking.marked
            )
            settings = replace(self.linking.settings, epochs=self.settings.linker_epochs)
            linker = relabelled_linker(self.source.linker.cpu(), examples)
            fit_linker(linker, settings, examples, self.recipe.seed).half().save_pretrained(folder / "linker")

    def _finish(self, model: RSTModel, before: Json) -> None:
        rows = self.validation_rows
        model.config.calibration = fit_calibration(
            model, [row_to_sentence(row) for row in rows if row["is_subtree"]]
        )
        links = self.linking.finish(model, self.output_dir) if self.linking else {}
        after = self._scores(model)
        report = self._record() | {"ancestors": self.ancestors, "before": before, "test": after["sentences"]}
        report |= {"validation": summarize(model, rows, self.corpus.members)} if rows else {}
        if trees := {
            split: scores
            for split, scores in (("validation", links), ("test", after.get("documents")))
            if scores
        }:
            report["document_trees"] = trees
        write_json(self.output_dir / REPORT_FILE, report)
        model.config.save_pretrained(self.output_dir)

        count = len({row["document"] for row in self.test_rows})
        title = f"F1 on the test split: {count:,} document(s), {len(self.test_rows):,} sentences"
        note = "Sentences are scored by RST-Parseval, and whole documents by original Parseval."
        if new := set(model.parser.labels) - set(before["labels"]):
            note += (
                f" Before, the model lacked {len(new)} of the corpus's {len(model.parser.labels)} relations."
            )
        print(before_and_after(before, after, title, note).to_text())
