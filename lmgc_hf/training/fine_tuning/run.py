"""A fine-tuning run: the source's scores, then each part in turn, then the new model's scores."""

import copy
import logging
import shutil
from collections.abc import Container, Sequence
from dataclasses import asdict, replace
from functools import cache, partial
from pathlib import Path

from lmgc_hf.checkpoints.history import TEXTS
from lmgc_hf.checkpoints.layout import REPORT_FILE, Json, read_json, write_json
from lmgc_hf.data.rows import Row, row_to_sentence
from lmgc_hf.data.whole_documents import rebuild_documents
from lmgc_hf.document.sentence import Sentence
from lmgc_hf.evaluation.references import oracle_segmentation, oracle_tree
from lmgc_hf.evaluation.summary import summarize
from lmgc_hf.models.configuration import RSTConfig
from lmgc_hf.models.linker.part import TopDownLinker
from lmgc_hf.models.parser import ChartParser
from lmgc_hf.models.rerankers.mpnet import MPNetForPLLReranking
from lmgc_hf.models.roles import load_part
from lmgc_hf.models.rst import RSTModel
from lmgc_hf.models.segmenter import CRFSegmenter
from lmgc_hf.reranking import Mixing, score_candidates
from lmgc_hf.training.corpora import languages_of, weighted
from lmgc_hf.training.examples import KINDS, RerankingExample, make_candidates
from lmgc_hf.training.fine_tuning.folds import calibration_folds
from lmgc_hf.training.fine_tuning.parts import PartTuner
from lmgc_hf.training.fine_tuning.relabelling import relabelled_linker, relabelled_parser
from lmgc_hf.training.fine_tuning.verdicts import beats_base, before_and_after, held_out_scores
from lmgc_hf.training.run import Run
from lmgc_hf.training.settings import FineTuningSettings, Recipe
from lmgc_hf.training.stages.calibration import fit_calibration, link_outcomes, relation_outcomes
from lmgc_hf.training.stages.linker import Example, fit_linker, read_examples, train_linker
from lmgc_hf.training.stages.reranker import tune_mixing
from lmgc_hf.training.stages.store import digest_rows, digest_trees, digest_weights, fingerprint

logger = logging.getLogger(__name__)
_OUTCOMES = "outcomes.json"


class FineTuningRun(Run):
    """Like any run, it goes on where it stopped. It ends by printing the scores before and after."""

    def __init__(self, recipe: Recipe, data_dir: Path, output_dir: Path, overwrite: bool = False) -> None:
        super().__init__(recipe, data_dir, output_dir, overwrite)
        assert recipe.fine_tuning and self.source_folder
        self.settings = recipe.fine_tuning
        self.source = source = RSTModel.from_pretrained(self.source_folder).to(self.environment.state.device)
        if not (isinstance(source.segmenter, CRFSegmenter) and isinstance(source.parser, ChartParser)):
            raise ValueError(
                f"{self.settings.model} has the paper's base models; only the neural ones can be fine-tuned"
            )
        self.tuner = PartTuner(self.settings, recipe.seed, self.environment)
        self.source_calibration = source.config.calibration
        self.source_link_calibration = source.linker and source.linker.config.calibration
        self.source_digest = digest_weights(source)
        kept = (
            {key: each[key] for key in ("corpus", "recipe", TEXTS) if key in each}
            for each in self.source_records
        )
        self.ancestors = list({fingerprint(each): each for each in kept if each}.values())
        self.test_rows = self._subset(self.corpus.splits["test"], None)

    def _train(self) -> None:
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
        settings = replace(self.settings, model="", calibration_folds=FineTuningSettings.calibration_folds)
        base = self.stages.run("base", [settings, *data], partial(self._base_models, self.train_rows))
        parts = {"segmenter": [base / "segmenter"], "parser": [base / "parser"]}
        tuned = self._load_base(base)
        config = self._config()
        config.languages = sorted({*self.source.config.languages, *languages_of(self.corpus)})
        for kind in KINDS:
            parts[f"{kind}_rerankers"], mixing = self._rerankers(kind, tuned, base.name)
            setattr(config, f"{kind}_mixing", asdict(mixing) if mixing else {})
        trees = digest_trees(self.corpus)
        if self.linking and self.source.linker is None:
            parts["linker"] = [self.linking.run(base / "segmenter", config.quantize, self.stages)]
        elif self.linking:
            inputs = [self.linking.settings, base.name, trees]
            parts["linker"] = [self.stages.run("linker", inputs, partial(self._linker, tuned)) / "linker"]
        del tuned
        folds = calibration_folds(
            self.train_rows, self.validation_rows, self.settings.calibration_folds, bool(self.linking)
        )
        held_out = [
            self.stages.run(
                "fold", [base.name, self.recipe.linker, trees, digest_rows(fold)], partial(self._fold, fold)
            )
            for fold in folds
        ]
        del self.source
        if self.environment.state.is_main_process:
            with self.output.draft(self.inputs) as folder:
                model = self._gather(parts, config, folder)
                links = self._calibrate(model, [read_json(each / _OUTCOMES) for each in held_out], folder)
                self._report(model, read_json(before / "scores.json"), links, folder)

    def _config(self) -> RSTConfig:
        return RSTConfig(
            num_candidates=self.source.config.num_candidates, quantize=self.source.config.quantize
        )

    def _scores(self, model: RSTModel) -> Json:
        documents = rebuild_documents(self.corpus.splits["test"], self.corpus.trees)
        whole = [each for each in documents if len(each.roots) == 1]
        return held_out_scores(model, self.test_rows, whole, self.corpus.members)

    def _score_source(self, folder: Path) -> None:
        if self.environment.state.is_main_process:
            write_json(
                folder / "scores.json", {**self._scores(self.source), "labels": self.source.parser.labels}
            )

    def _starting_point(self, rows: Sequence[Row]) -> RSTModel:
        parser = relabelled_parser(self.source, list(map(row_to_sentence, rows)))
        return RSTModel(self._config(), self.source.segmenter, parser)

    def _base_models(self, rows: list[Row], folder: Path) -> None:
        model = copy.deepcopy(self._starting_point(rows))
        self.tuner.base_models(model, weighted(self.recipe, rows), self.validation_rows, folder)

    def _load_base(self, folder: Path) -> RSTModel:
        parts = (load_part(folder / name, dtype="float32") for name in ("segmenter", "parser"))
        return RSTModel(self._config(), *parts).to(self.environment.state.device).eval()

    def _fold(self, held_out: Sequence[Row], folder: Path) -> None:
        """Train without these rows, and keep only how that model fares on them."""
        names = {row["document"] for row in held_out}
        self._base_models([row for row in self.train_rows if row["document"] not in names], folder)
        if not self.environment.state.is_main_process:
            return
        model = self._load_base(folder)
        outcomes = {"relations": relation_outcomes(model, _subtrees(held_out))}
        if self.linking and (examples := self._link_examples(model, names)):
            model.linker = self._tuned_linker(examples).to(model.device)
            whole = [each for each in self.linking.plain if each.id in names and len(each.roots) == 1]
            outcomes["links"] = link_outcomes(model, whole)
        write_json(folder / _OUTCOMES, outcomes)
        for name in ("segmenter", "parser"):
            shutil.rmtree(folder / name)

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
                self._starting_point(self.train_rows),
                self.train_rows,
                kind,
                self.recipe.candidates.num_candidates or 1,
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
        if self.environment.state.is_main_process:
            self._tuned_linker(self._link_examples(tuned)).half().save_pretrained(folder / "linker")

    def _link_examples(self, tuned: RSTModel, left_out: Container[str] = ()) -> list[Example]:
        assert self.linking
        views = (
            [each for each in view if each.id not in left_out]
            for view in (self.linking.plain, self.linking.marked)
        )
        return read_examples(tuned.segmenter, tuned.runtime(), *views)

    def _tuned_linker(self, examples: Sequence[Example]) -> TopDownLinker:
        assert self.linking
        if self.source.linker is None:
            return train_linker(self.linking.settings, examples, self.recipe.seed)
        settings = replace(self.linking.settings, epochs=self.settings.linker_epochs)
        return fit_linker(
            relabelled_linker(self.source.linker.cpu(), examples), settings, examples, self.recipe.seed
        )

    def _calibrate(self, model: RSTModel, folds: Sequence[Json], folder: Path) -> Json:
        """Returns the validation scores of the links."""
        validation = relation_outcomes(model, _subtrees(self.validation_rows))
        model.config.calibration = fit_calibration(
            [validation, *(fold["relations"] for fold in folds)], self.source_calibration
        )
        links = [fold["links"] for fold in folds if "links" in fold]
        return self.linking.finish(model, folder, links, self.source_link_calibration) if self.linking else {}

    def _report(self, model: RSTModel, before: Json, links: Json, folder: Path) -> None:
        rows = self.validation_rows
        after = self._scores(model)
        report = self._record() | {"ancestors": self.ancestors, "before": before, "test": after["sentences"]}
        report |= {"validation": summarize(model, rows, self.corpus.members)} if rows else {}
        if trees := {
            split: scores
            for split, scores in (("validation", links), ("test", after.get("documents")))
            if scores
        }:
            report["document_trees"] = trees
        write_json(folder / REPORT_FILE, report)
        model.config.save_pretrained(folder)

        count = len({row["document"] for row in self.test_rows})
        title = f"F1 on the test split: {count:,} document(s), {len(self.test_rows):,} sentences"
        note = "Sentences are scored by RST-Parseval, and whole documents by original Parseval."
        if new := set(model.parser.labels) - set(before["labels"]):
            note += (
                f" Before, the model lacked {len(new)} of the corpus's {len(model.parser.labels)} relations."
            )
        if not model.config.calibration:
            note += " Too few relations were held out to calibrate by, so the model gives no scores."
        print(before_and_after(before, after, title, note).to_text())


def _subtrees(rows: Sequence[Row]) -> list[Sentence]:
    return [row_to_sentence(row) for row in rows if row["is_subtree"]]
