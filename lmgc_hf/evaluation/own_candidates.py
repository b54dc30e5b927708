"""Reranks the candidates of another parser."""

from collections.abc import Sequence

from lmgc_hf.data.candidates import read_candidates
from lmgc_hf.data.rows import is_in_task
from lmgc_hf.document.sentence import Candidate, Sentence
from lmgc_hf.errors import FormatError
from lmgc_hf.files import StrPath
from lmgc_hf.models.rst import RSTModel
from lmgc_hf.reranking import Mixing, rerank


class CandidateFile:
    """The segmentations, or the trees, in a candidate file. All checks come before any model runs."""

    def __init__(self, path: StrPath, k: int | None = None) -> None:
        self.path = path
        self.groups = {
            sentence_id: sorted(group, key=lambda candidate: -candidate.base_score)[:k]
            for sentence_id, group in read_candidates(path).items()
        }
        if not self.groups:
            raise FormatError(path, None, "holds no sentences")
        self.has_trees = any(each.sentence.tree for group in self.groups.values() for each in group)
        for sentence_id, group in self.groups.items():
            if cause := self._fault(group):
                raise FormatError(path, None, f"sentence {sentence_id!r}: {cause}")

    def task_for(self, golds: Sequence[Sentence]) -> str:
        """Task a for segmentations, b for trees that are all over the gold EDUs, and otherwise c."""
        given = [(gold, self.groups[gold.id][0].sentence) for gold in golds if gold.id in self.groups]
        for gold, first in given:
            if first.text != gold.text:
                cause = f"sentence {gold.id!r} reads {first.text!r}, but {gold.text!r} in the corpus"
                raise FormatError(self.path, None, cause)
        has_gold_edus = all(first.edu_spans == gold.edu_spans for gold, first in given)
        task = "a" if not self.has_trees else "b" if has_gold_edus else "c"
        needed = [gold.id for gold in golds if is_in_task(gold, task)]
        if missing := [sentence_id for sentence_id in needed if sentence_id not in self.groups]:
            cause = (
                f"lacks {len(missing)} of the {len(needed)} sentences of task {task}, such as {missing[0]!r}"
            )
            raise FormatError(self.path, None, cause)
        if not needed:
            raise FormatError(self.path, None, f"cannot be scored: no chosen sentence belongs to task {task}")
        return task

    def rerank(self, model: RSTModel, ids: Sequence[str]) -> dict[str, list[Candidate]]:
        """These sentences' candidates with the winner first, by the model's rerankers and its rule."""
        kind = "tree" if self.has_trees else "segmentation"
        rerankers = list(getattr(model, f"{kind}_rerankers"))
        if not rerankers:
            raise FormatError(self.path, None, f"holds {kind}s, and the model has no {kind} reranker")
        # Scores that an earlier run left in the file must not outlive it.
        groups = [[Candidate(each.sentence, each.base_score) for each in self.groups[key]] for key in ids]
        mixing = Mixing(**getattr(model.config, f"{kind}_mixing"))
        return dict(zip(ids, rerank(rerankers, groups, mixing, model.runtime()), strict=True))

    def _fault(self, group: Sequence[Candidate]) -> str | None:
        sentences = [candidate.sentence for candidate in group]
        if len({sentence.words for sentence in sentences}) > 1:
            return "its candidates must have the same words"
        if self.has_trees and len({sentence.edu_starts for sentence in sentences}) > 1:
            return "its trees must be over the same EDUs; rerank segmentations first, in a file of their own"
        is_lone_edu = len(sentences) == len(sentences[0].edu_spans) == 1
        if self.has_trees and not is_lone_edu and any(sentence.tree is None for sentence in sentences):
            return "a candidate has no 'relations', although the file holds trees"
        return None
