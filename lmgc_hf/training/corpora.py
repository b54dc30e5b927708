"""The corpus of a run, which may be a mixture of several, and what the recipe takes from it."""

import logging
import random
from collections.abc import Mapping, Sequence
from functools import cached_property, partial
from itertools import accumulate
from pathlib import Path

from lmgc_hf.data.conditions import sample, short
from lmgc_hf.data.corpus import Corpus, from_member, mix_corpora, sentences_of
from lmgc_hf.data.reading import read_corpus
from lmgc_hf.data.rstdt import RST_DT
from lmgc_hf.data.signals import with_annotated_signals
from lmgc_hf.document import Document
from lmgc_hf.document.sentence import Sentence
from lmgc_hf.models.configuration import LinkerConfig
from lmgc_hf.text.languages import main_languages
from lmgc_hf.training.link_examples import sentence_links
from lmgc_hf.training.sentences import beside_known_relations, passages
from lmgc_hf.training.settings import Recipe, TrainingSettings

logger = logging.getLogger(__name__)


def read_training_corpus(
    recipe: Recipe, data_dir: Path, earlier_splits: Mapping[str, str] | None = None
) -> Corpus:
    """The corpus in ``data_dir``, or the recipe's ``corpora`` below it."""
    read = partial(
        read_corpus,
        skip_bad_files=recipe.skip_bad_files,
        earlier_splits=earlier_splits,
        checked_only=recipe.checked_only,
    )
    if not recipe.corpora:
        return read(data_dir, recipe.sentence_file, recipe.ptb_dir, detokenize=recipe.detokenize)
    return mix_corpora(
        {
            name: read(
                data_dir / Path(member.path).expanduser(), detokenize=recipe.detokenize or member.detokenize
            )
            for name, member in recipe.corpora.items()
        }
    )


class TrainingData:
    """A corpus within a recipe's limits. One that a parser cannot learn from is refused.

    Attributes:
        name: What reports and cards call it.
        splits: All the sentences of each split, of which ``train``, ``validation`` and ``test`` are some.
        validated: The validation sentences that rerankers and the whole model are scored on.
        link_train, link_validation: The linker's documents. Without any to train on, there is no linker.
        signal_train, signal_validation: The same for the signal head.
    """

    def __init__(self, recipe: Recipe, corpus: Corpus, data_dir: Path) -> None:
        self.recipe, self.corpus = recipe, corpus
        is_named = recipe.corpora or corpus.name in ("GUM", "GCDT", RST_DT)
        self.name = corpus.name if is_named else data_dir.resolve().name
        self.splits = {split: sentences_of(documents) for split, documents in corpus.splits.items()}
        kept = {split: short(sentences, recipe.max_words) for split, sentences in self.splits.items()}
        held_out = corpus.splits["validation"]
        if self.has_guesses:  # Nothing can be chosen or calibrated by trees that are partly a parser's.
            kept["train"], kept["validation"], held_out = beside_known_relations(kept["train"]), [], []
        self.train = sample(kept["train"], recipe.max_train_sentences)
        self.validation = sample(kept["validation"], recipe.max_validation_sentences)
        self.test = kept["test"]
        longest = recipe.candidates.max_validation_words if recipe.rerankers else None
        self.validated = short(self.for_rerankers(self.validation), longest)
        self._check_has_trees(data_dir)
        self.link_train = self._documents_with_links() if recipe.linker else []
        drawn = _sample_documents(held_out, recipe.max_validation_sentences)
        self.link_validation = whole_trees(drawn) if self.link_train else []
        self.signal_train = self._documents_with_signals() if recipe.signals else []
        self.signal_validation = with_annotated_signals(drawn) if self.signal_train else []

    @cached_property
    def has_guesses(self) -> bool:
        """Whether some relations are a parser's own, and not to be learned."""
        return any(node.score is not None for each in self.corpus.documents("all") for node in each.nodes())

    def train_for(self, *sections: TrainingSettings | None) -> list[Sentence]:
        """The training sentences, and their passages if one of these sections of the recipe takes them."""
        takes_passages = any(section and section.passages for section in sections)
        return self.train + self._passages if takes_passages else self.train

    def for_rerankers(self, sentences: Sequence[Sentence]) -> list[Sentence]:
        """Those that are short enough for rerankers to train on or to be validated on."""
        return short(sentences, self.recipe.candidates.max_words if self.recipe.rerankers else None)

    def weighted(self, sentences: list[Sentence]) -> list[Sentence]:
        """One epoch: each corpus as many times as its weight. A fraction is a fixed sample of it."""
        if not self.recipe.corpora:
            return sentences
        epoch: list[Sentence] = []
        for name, member in self.recipe.corpora.items():
            own = from_member(name, sentences)
            epoch += own * int(member.weight) + sample(own, round(len(own) * (member.weight % 1)))
        return epoch

    def languages(self) -> set[str]:
        """The codes of the languages of the training documents, as guessed from their text."""
        documents = self.corpus.splits["train"]
        members = [from_member(name, documents) for name in self.corpus.members] or [documents]
        return {code for own in members for code in main_languages([each.text for each in own])}

    @cached_property
    def _passages(self) -> list[Sentence]:
        return short(passages(self.train), self.recipe.max_words)

    def _check_has_trees(self, data_dir: Path) -> None:
        if self.has_guesses and not any(sentence.tree for sentence in self.train):
            raise ValueError(
                f"{data_dir}: no sentence with several EDUs in the training documents has a checked relation "
                "in or beside it; check more, or leave out checked_only"
            )
        if not any(sentence.tree for sentence in self.splits["train"]):
            raise ValueError(
                f"{data_dir}: no relation in the training documents lies inside a sentence, so the parser "
                "has nothing to learn from; add documents whose sentences have several EDUs"
            )
        if not any(sentence.tree for sentence in self.for_rerankers(self.train)):
            raise ValueError(
                f"{data_dir}: the recipe's limits leave no training sentence with a tree; raise max_words, "
                "candidates.max_words or max_train_sentences"
            )

    def _documents_with_links(self) -> list[Document]:
        documents = _sample_documents(self.corpus.splits["train"], self.recipe.max_train_sentences)
        if any(any(sentence_links(document, LinkerConfig().max_sentences)) for document in documents):
            return documents
        cause = "no relation in the training documents joins two sentences"
        if self.recipe.linker and self.recipe.linker.model:
            raise ValueError(f"a linker cannot be trained: {cause}")
        logger.warning("the model gets no linker: %s", cause)
        return []

    def _documents_with_signals(self) -> list[Document]:
        documents = with_annotated_signals(self.corpus.splits["train"])
        if not documents and self.recipe.signals and self.recipe.signals.model:
            raise ValueError(
                "a signal head cannot be trained: no training document has signals, as rs4 files do"
            )
        return _sample_documents(documents, self.recipe.max_train_sentences)


def whole_trees(documents: Sequence[Document]) -> list[Document]:
    """Those that are annotated as one tree, which is what links are scored against."""
    return [document for document in documents if len(document.roots) == 1]


def _sample_documents(documents: list[Document], sentences: int | None) -> list[Document]:
    """Whole documents, drawn until they have that many sentences."""
    if sentences is None:
        return documents
    drawn = random.Random(0).sample(documents, len(documents))
    before = accumulate((len(document.sentences) for document in drawn), initial=0)
    return [document for document, count in zip(drawn, before, strict=False) if count < sentences]
