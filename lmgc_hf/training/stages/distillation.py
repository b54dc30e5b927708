"""Distillation: a teacher's trees for unlabelled text, and its word vectors to imitate."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file
from tqdm.auto import tqdm

from lmgc_hf.bundled import resolve_model
from lmgc_hf.data.corpus import CorpusSentence, corpus_document, sentences_of
from lmgc_hf.document import Document
from lmgc_hf.document.sentence import Sentence
from lmgc_hf.files import read_text, write_atomically
from lmgc_hf.models.linker.features import places_of
from lmgc_hf.models.options import Options
from lmgc_hf.models.rst import RSTModel
from lmgc_hf.models.segmenter import CRFSegmenter
from lmgc_hf.training.imitation import Imitation
from lmgc_hf.training.job import Job, digest_sentences, fingerprint
from lmgc_hf.training.settings import Recipe

_MOST_WORDS = 80  # Longer sentences are mostly tables and lists.
_USUAL_SENTENCES = 60  # A file is cut at the first paragraph after so many, or else after twice as many.
_DOCUMENTS_AT_ONCE = 20


def unlabelled_documents(folder: Path) -> list[Document]:
    """The prose of the .txt files under ``folder``, in pieces of a usual document's size."""
    pieces = [piece for path in sorted(folder.rglob("*.txt")) for piece in _pieces(read_text(path))]
    if not pieces:
        raise ValueError(f"distillation.text_dir: {folder} has no .txt files with sentences in them")
    return [corpus_document(f"teacher-{number}", "", piece, ()) for number, piece in enumerate(pieces)]


def _pieces(text: str) -> Iterator[list[CorpusSentence]]:
    document, piece = Document(text=text).with_sentences(), list[CorpusSentence]()
    for view, place in zip(document.sentence_views(), places_of(document), strict=True):
        if len(piece) >= _USUAL_SENTENCES * (1 if place.opens else 2):
            yield piece
            piece = []
        if view.edu_starts is None and len(view.words) <= _MOST_WORDS:  # Code and tables come segmented.
            piece.append(CorpusSentence(" ".join(view.text.split()), (), starts_paragraph=place.opens))
    if piece:
        yield piece


def distil(job: Job, golds: list[Sentence]) -> tuple[list[Sentence], Imitation | None, Path | None]:
    """The sentences that the base models train on, the word vectors that they imitate, and its stage."""
    settings = job.recipe.distillation
    if settings is None:
        return golds, None, None
    teacher, imitates = resolve_model(settings.teacher), settings.imitation_weight > 0
    documents = unlabelled_documents(Path(settings.text_dir))
    model = RSTModel.from_pretrained(teacher)
    _check_teacher(model, job.recipe, job.data.corpus.splits["train"])
    if not settings.rerank:
        model.segmentation_rerankers = model.tree_rerankers = model.link_rerankers = []
    consulted = [
        model.segmenter,
        *model.segmentation_rerankers,
        model.parser,
        *model.tree_rerankers,
        model.linker,
        *model.link_rerankers,
    ]
    inputs = [
        [part.origin.digest for part in consulted if part],
        fingerprint([each.text for each in documents]),
    ]
    if imitates:
        documents += {each.document.id: each.document for each in golds}.values()
        inputs.append(digest_sentences(golds))

    def work(folder: Path) -> None:
        consult_teacher(model.to(job.environment.state.device), documents, folder, vectors=imitates)

    folder = job.solo_stage("distillation", inputs, work)
    epoch = golds * settings.gold_copies + sentences_of(read_parses(folder))
    vectors = {
        name: own for path in sorted(folder.glob("*.safetensors")) for name, own in load_file(path).items()
    }
    return (
        epoch,
        Imitation(folder.name, teacher, vectors, settings.imitation_weight) if imitates else None,
        folder,
    )


def _check_teacher(teacher: RSTModel, recipe: Recipe, golds: Sequence[Document]) -> None:
    labels = {*teacher.parser.labels, *(teacher.linker.labels if teacher.linker else ())}
    if unknown := labels - {relation.label for gold in golds for relation in gold.relations()}:
        raise ValueError(f"the teacher uses labels that the training corpus lacks, such as {min(unknown)!r}")
    if recipe.distillation and recipe.distillation.reranker and "reranker" not in teacher.parts():
        raise ValueError(
            "distillation.reranker must be null, since the teacher has no reranker for both EDUs and trees"
        )
    if not (recipe.distillation and recipe.distillation.imitation_weight):
        return
    if not isinstance(teacher.segmenter, CRFSegmenter):
        raise ValueError(
            "distillation.imitation_weight must be 0, since the teacher has no neural base models"
        )
    size = teacher.segmenter.config.word_size
    if recipe.base is None or recipe.base.word_size != size:
        raise ValueError(f"with distillation.imitation_weight, base.word_size must be the teacher's, {size}")


@torch.no_grad()
def consult_teacher(teacher: RSTModel, documents: Sequence[Document], folder: Path, vectors: bool) -> None:
    """Save the trees of the documents that lack EDUs and, if asked, everyone's word vectors.

    Every few documents get files of their own, so an interrupted run goes on where it stopped.
    """
    options = Options(scope="document" if teacher.linker else "sentence")
    for start in tqdm(range(0, len(documents), _DOCUMENTS_AT_ONCE), "teacher", unit_scale=_DOCUMENTS_AT_ONCE):
        if (parse_file := folder / f"{start:09}.jsonl").exists():
            continue
        stored, lines = {}, []
        for document in documents[start : start + _DOCUMENTS_AT_ONCE]:
            views = document.sentence_views()
            states = teacher.segmenter.encode(views, teacher.runtime())
            stored[document.id] = torch.cat(states).half()
            if not document.edus:
                analyses = teacher.run_heads(views, dict(enumerate(states)), options)
                lines.append(json.dumps(teacher.annotate([document], analyses, options)[0].to_dict()) + "\n")
        if vectors:
            save_file(stored, parse_file.with_suffix(".safetensors"))
        write_atomically(parse_file, "".join(lines))


def read_parses(folder: Path) -> list[Document]:
    """The teacher's trees, as documents of a corpus."""
    lines = (line for path in sorted(folder.glob("*.jsonl")) for line in path.read_bytes().splitlines())
    documents = [Document.from_dict(json.loads(line)) for line in lines]
    for node in (node for document in documents for node in document.nodes()):
        node.score = None
    return documents
