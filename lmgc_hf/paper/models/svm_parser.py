"""The paper's base parser: shift-reduce actions, then relations, by linear SVMs (Wang et al., 2017)."""

from collections.abc import Sequence
from dataclasses import replace
from hashlib import blake2b
from heapq import nlargest
from itertools import accumulate

import torch
from torch import Tensor, nn

from lmgc_hf.document.sentence import Candidate, Sentence
from lmgc_hf.document.trees import Tree, in_tree_order
from lmgc_hf.models.part import Part, RelationInventory
from lmgc_hf.paper.models.configuration import SVMParserConfig
from lmgc_hf.paper.models.shift_reduce import SHIFT, State, best_labellings, best_structures
from lmgc_hf.paper.models.svm_features import SentenceFeatures, Vector, read_tokens
from lmgc_hf.runtime.encoders import DEFAULT_RUNTIME, Runtime

_NARROWEST_BEAM = 5  # The paper's. Asking for fewer trees should not make the first one worse.


def feature_key(name: str) -> str:
    """What a checkpoint stores for a feature. Names contain the corpus's words, which may be licensed."""
    return blake2b(name.encode(errors="surrogatepass"), digest_size=8).hexdigest()


class LinearScorer(nn.Module):
    """A fitted linear classifier. Row 0 of ``weight`` is its intercept, and the rest follow ``features``."""

    def __init__(self, features: Sequence[str], classes: int) -> None:
        super().__init__()
        self.rows = {feature: row for row, feature in enumerate(features, 1)}
        self.weight = nn.Parameter(torch.zeros(len(features) + 1, classes))

    def forward(self, vectors: Sequence[Vector]) -> Tensor:
        """``[vectors, classes]``: the margins."""
        bags = [
            [(0, 1.0), *((row, x) for name, x in vector.items() if (row := self.rows.get(feature_key(name))))]
            for vector in vectors
        ]
        rows, values = zip(*(entry for bag in bags for entry in bag), strict=True)
        starts = list(accumulate(map(len, bags[:-1]), initial=0))
        device = self.weight.device
        return nn.functional.embedding_bag(
            torch.tensor(rows, device=device),
            self.weight,
            torch.tensor(starts, device=device),
            mode="sum",
            per_sample_weights=self.weight.new_tensor(values),
        ).float()


class TwoStageSVMParser(RelationInventory, Part):
    """A tree's ``base_score`` sums the log-softmax of the SVMs' margins over all its decisions."""

    config_class = SVMParserConfig
    needs_tokenizer = shares_encoder = False

    def __init__(self, config: SVMParserConfig) -> None:
        super().__init__(config)
        self.action_scorer = LinearScorer(config.action_features, len(self.actions))
        self.relation_scorer = LinearScorer(config.relation_features, len(self.labels))
        self.post_init()

    @property
    def actions(self) -> list[str]:
        return sorted({SHIFT, *(nuclearity for nuclearity, _ in self.config.relations)})

    @torch.no_grad()
    def propose(
        self,
        sentences: Sequence[Sentence],
        k: int,
        runtime: Runtime = DEFAULT_RUNTIME,
        states: Sequence[Tensor] | None = None,
    ) -> list[list[Candidate]]:
        """The best ``k`` trees that the beams find over each sentence's EDUs, best first."""
        return [
            [
                Candidate(replace(sentence, tree=tree), score)
                for score, tree in self._search(SentenceFeatures(tokens), k)
            ]
            for sentence, tokens in zip(
                sentences, read_tokens(sentences, self.config.spacy_model), strict=True
            )
        ]

    def _search(self, features: SentenceFeatures, k: int) -> list[tuple[float, Tree]]:
        if features.size == 1:
            return [(0.0, ())]
        width = max(k, _NARROWEST_BEAM)
        structures = best_structures(
            features.size,
            lambda states: self._score_actions(features, states),
            self.config.structure_beam or width,
        )
        nodes = list(dict.fromkeys(node for _, structure in structures for node in structure))
        rows = self.relation_scorer([features.of_relation(node) for node in nodes]).log_softmax(-1).tolist()
        allowed, labels = set(map(tuple, self.config.relations)), self.labels
        # Not normalised again: that would favour the nuclearity with the fewest labels.
        options = {
            node: {
                label: p for label, p in zip(labels, row, strict=True) if (node.nuclearity, label) in allowed
            }
            for node, row in zip(nodes, rows, strict=True)
        }
        labelled = [
            (structure_score + label_score, structure, chosen)
            for structure_score, structure in structures
            for label_score, chosen in best_labellings(
                [options[node] for node in structure], self.config.relation_beam or width
            )
        ]
        # All trees of a sentence take as many decisions, so this is also their order by perplexity.
        return [
            (
                score,
                in_tree_order(replace(n, label=label) for n, label in zip(structure, chosen, strict=True)),
            )
            for score, structure, chosen in nlargest(k, labelled, key=lambda tree: tree[0])
        ]

    def _score_actions(self, features: SentenceFeatures, states: Sequence[State]) -> list[dict[str, float]]:
        actions = self.actions
        margins = self.action_scorer([features.of_state(state) for state in states])
        legal = torch.tensor([[state.allows(action) for action in actions] for state in states])
        rows = margins.cpu().masked_fill(~legal, -torch.inf).log_softmax(-1).tolist()
        return [
            {action: score for action, score in zip(actions, row, strict=True) if state.allows(action)}
            for state, row in zip(states, rows, strict=True)
        ]
