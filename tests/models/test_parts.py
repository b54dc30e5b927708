"""Each of the four parts overfits a few sentences, saves, reloads and predicts the same."""

import random
from dataclasses import replace

import pytest
import torch
from transformers import AutoModel, AutoTokenizer, MPNetConfig

from lmgc_hf import (
    ChartParser,
    CRFSegmenter,
    GenerativeClassifierTrainer,
    LMGCTrainingArguments,
    MPNetForPLLReranking,
    RerankingExample,
    load_corpus,
)
from lmgc_hf.data.rows import row_to_sentence, task_rows
from lmgc_hf.document.sentence import Candidate
from lmgc_hf.models.configuration import ChartParserConfig, CRFSegmenterConfig
from lmgc_hf.training.label_objective import BoundaryExamples, BracketExamples
from lmgc_hf.training.sentences import relation_inventory


@pytest.fixture(scope="module")
def golds(tiny_gum):
    return [row_to_sentence(row) for row in task_rows(load_corpus(tiny_gum)["train"], "b")[:7]]


def new_base(kind, backbone, golds):
    torch.manual_seed(0)
    sizes = {"encoder": MPNetConfig.from_pretrained(backbone).to_dict(), "word_size": 32, "head_size": 32}
    if kind == "e":
        part = CRFSegmenter(CRFSegmenterConfig(**sizes))
    else:
        part = ChartParser(ChartParserConfig(relations=relation_inventory(golds), **sizes))
    part.tokenizer = AutoTokenizer.from_pretrained(backbone)
    return part.eval()


def targets(kind, golds):
    return [replace(gold, tree=None) for gold in golds] if kind == "e" else golds


def reranking_examples(kind, backbone, golds):
    """An untrained base model's candidates, with gold last among them."""
    examples = []
    for gold, proposed in zip(
        targets(kind, golds), new_base(kind, backbone, golds).propose(golds, 6), strict=True
    ):
        wrong = [candidate for candidate in proposed if candidate.sentence != gold]
        examples.append(RerankingExample(gold, [*wrong, replace(wrong[-1], sentence=gold)]))
    return examples


def new_reranker(kind, backbone, golds):
    reranker = MPNetForPLLReranking.from_pretrained(backbone)
    reranker.add_labels(kind, [label for _, label in relation_inventory(golds)], scoring="labels")
    return reranker


@pytest.mark.parametrize("kind", ["e", "r"])
def test_a_base_model_overfits_and_reloads(kind, tiny_backbone, golds, tmp_path):
    part = new_base(kind, tiny_backbone, golds)
    assert [best.sentence for [best] in part.propose(golds, 1)] != targets(kind, golds)
    optimizer = torch.optim.Adam(part.parameters(), 5e-3)
    for _ in range(50):
        optimizer.zero_grad()
        part(golds)["loss"].backward()
        optimizer.step()
    proposed = part.propose(golds, 3)
    assert [group[0].sentence for group in proposed] == targets(kind, golds)

    part.save_pretrained(tmp_path)
    assert AutoModel.from_pretrained(tmp_path).propose(golds, 3) == proposed


@pytest.mark.parametrize("kind", ["e", "r"])
def test_a_base_model_s_loss_is_the_negative_of_its_score_for_gold(kind, tiny_backbone, golds):
    part = new_base(kind, tiny_backbone, golds)
    gold = min(targets(kind, golds), key=lambda sentence: len(sentence.words))
    [everything] = part.propose([gold], 2 ** len(gold.words))
    scores = {candidate.sentence: candidate.base_score for candidate in everything}
    assert torch.tensor(list(scores.values())).exp().sum().item() == pytest.approx(1, abs=1e-4)
    assert part([gold])["loss"].item() == pytest.approx(-scores[gold], abs=1e-4)


@pytest.mark.parametrize("kind", ["e", "r"])
def test_a_reranker_overfits_and_reloads(kind, tiny_backbone, golds, tmp_path):
    examples = reranking_examples(kind, tiny_backbone, golds)
    reranker = new_reranker(kind, tiny_backbone, golds)
    arguments = LMGCTrainingArguments(
        tmp_path, max_steps=150, learning_rate=1e-2, save_strategy="no", use_cpu=True, disable_tqdm=True
    )
    trainer = GenerativeClassifierTrainer(reranker, arguments, train_dataset=examples, eval_dataset=examples)
    assert min(trainer.evaluate().values()) < 90
    trainer.train()
    assert min(trainer.evaluate().values()) == 100

    trainer.save_model()
    candidates = [[candidate.sentence for candidate in example.candidates] for example in examples]
    assert MPNetForPLLReranking.from_pretrained(tmp_path).score(candidates) == reranker.score(candidates)


def test_a_wrong_candidate_is_penalised_only_where_it_differs(tiny_backbone, golds):
    gold = next(gold for gold in golds if [node.label for node in gold.tree] == ["causal-cause"])
    wrong = replace(gold, tree=(replace(gold.tree[0], label="elaboration-attribute"),))
    [[proposed]] = new_base("r", tiny_backbone, golds).propose([gold], 1)
    example = RerankingExample(gold, [replace(proposed, sentence=wrong), replace(proposed, sentence=gold)])
    reranker = new_reranker("r", tiny_backbone, golds)
    batch = BracketExamples(reranker, [example]).collate([0], random.Random(0))

    names = list(reranker.label_columns)
    terms = zip(
        batch["term_targets"].tolist(), batch["term_tokens"], batch["term_is_gold"].tolist(), strict=True
    )
    assert [(slot, names[token], is_gold) for slot, token, is_gold in terms] == [
        (0, "(span", True),
        (1, ")span", True),
        (2, "(causal-cause", True),
        (3, ")causal-cause", True),
        (2, "(elaboration-attribute", False),
        (3, ")elaboration-attribute", False),
    ]
    assert (batch["input_ids"][tuple(batch["targets"].T)] == reranker.tokenizer.mask_token_id).all()


def test_label_scores_are_the_stock_model_s_log_probabilities(tiny_backbone, golds):
    from transformers import MPNetForMaskedLM

    gold = next(gold for gold in golds if [node.label for node in gold.tree] == ["causal-cause"])
    reranker = new_reranker("r", tiny_backbone, golds)
    stock = MPNetForMaskedLM.from_pretrained(tiny_backbone)
    stock.load_state_dict(reranker.state_dict())
    nucleus, satellite = (gold.text[start:end] for start, end in gold.edu_spans)
    ids = reranker.tokenizer(
        f"<mask> {nucleus} <mask> <mask> {satellite} <mask>", return_tensors="pt"
    ).input_ids
    label_ids = reranker.config.label_tokens
    logits = stock(ids).logits[ids == reranker.tokenizer.mask_token_id]
    chosen = logits[
        range(4), [label_ids[token] for token in ("(span", ")span", "(causal-cause", ")causal-cause")]
    ]
    expected = (chosen - logits[:, list(label_ids.values())].logsumexp(-1)).mean().item()
    assert reranker.score([[gold]]) == [[pytest.approx(expected, abs=1e-5)]]


def test_a_label_starts_as_the_mean_of_its_description(tiny_backbone):
    reranker = MPNetForPLLReranking.from_pretrained(tiny_backbone)
    reranker.add_labels("r", ["cause"], descriptions={"cause": "because it rained"})
    words = reranker.tokenizer("the start of because it rained", add_special_tokens=False).input_ids
    expected = reranker.get_input_embeddings().weight[words].mean(0)
    label = reranker.config.label_tokens["(cause"]
    torch.testing.assert_close(reranker.get_input_embeddings().weight[label], expected)
    torch.testing.assert_close(reranker.get_output_embeddings().weight[label], expected)


def test_sampled_boundaries_weigh_as_much_as_showing_them_all(tiny_backbone, golds):
    gold = next(gold for gold in golds if len(gold.edu_starts) == 2)
    wrong = [replace(gold, edu_starts=(0, start)) for start in range(1, len(gold.words))]
    candidates = [Candidate(gold, 0.0), *(Candidate(sentence, -20.0) for sentence in wrong)]
    examples = BoundaryExamples(new_reranker("e", tiny_backbone, golds), [RerankingExample(gold, candidates)])
    batch = examples.collate([0] * 400, random.Random(0))
    is_boundary = batch["term_tokens"] == examples.reranker.label_columns["[EDU]"]
    assert is_boundary.sum() == 400
    assert (~is_boundary).sum().item() / 400 == pytest.approx(len(wrong) - 1, rel=0.1)
    assert len(batch["targets"]) < 400 * len(wrong) / 2
