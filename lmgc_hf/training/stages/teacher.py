"""What a teacher model makes of each sentence: its word vectors, and its parse of unlabelled text."""

from collections.abc import Sequence
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor
from tqdm.auto import tqdm

from lmgc_hf.data.candidates import read_candidates, write_candidates
from lmgc_hf.document.sentence import Candidate, Sentence
from lmgc_hf.models.rst import RSTModel

_SENTENCES_AT_ONCE = 1000


def consult_teacher(teacher: RSTModel, sentences: Sequence[Sentence], folder: Path, vectors: bool) -> None:
    """Save the parses of the sentences that lack EDUs and, if asked, everyone's word vectors.

    Each thousand sentences get files of their own, so an interrupted run goes on where it stopped.
    """
    for start in tqdm(range(0, len(sentences), _SENTENCES_AT_ONCE), "teacher", unit_scale=_SENTENCES_AT_ONCE):
        group, parse_file = sentences[start : start + _SENTENCES_AT_ONCE], folder / f"{start:09}.jsonl"
        if parse_file.exists():
            continue
        unlabelled = [index for index, sentence in enumerate(group) if sentence.edu_starts is None]
        sentences = [group[index] for index in unlabelled]
        if vectors:
            with torch.no_grad():
                states = teacher.segmenter.encode(group, teacher.runtime())
            stored = {"vectors": torch.cat(states).half(), "lengths": torch.tensor(list(map(len, states)))}
            save_file(stored, parse_file.with_suffix(".safetensors"))
            analyses = teacher.run_heads(sentences, dict(enumerate(states[index] for index in unlabelled)))
        else:
            analyses = teacher.decode(sentences)
        names = [f"teacher-{start + index}" for index in unlabelled]
        write_candidates(parse_file, names, [[Candidate(analysis.sentence, 0.0)] for analysis in analyses])


def read_parses(folder: Path) -> dict[str, Sentence]:
    """The teacher's parses by name."""
    files = [path for path in sorted(folder.glob("*.jsonl")) if path.stat().st_size]
    return {name: parse.sentence for path in files for name, [parse] in read_candidates(path).items()}


def read_vectors(folder: Path) -> list[Tensor]:
    """``[words, word_size]`` for each sentence, in the order that the teacher read them."""
    files = map(load_file, sorted(folder.glob("*.safetensors")))
    return [vectors for stored in files for vectors in stored["vectors"].split(stored["lengths"].tolist())]
