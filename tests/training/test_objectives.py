"""The losses against their equations, the examples that they see, and that Eq. 3 teaches ranking."""

import math
import random
from collections import Counter
from dataclasses import replace
from itertools import accumulate

import pytest
import torch

from lmgc_hf.document.sentence import Candidate
from lmgc_hf.models.rerankers.mpnet import MPNetForPLLReranking
from lmgc_hf.paper.models.gpt2 import infinilog_loss
from lmgc_hf.training.examples import RerankingExample
from lmgc_hf.training.pll_objective import PermutedExamples, gold_and_negatives
from lmgc_hf.training.token_budget import LMGCTrainingArguments
from lmgc_hf.training.trainer import GenerativeClassifierTrainer, generative_classifier_loss
from tests.rerankers import analysed

# The synthetic language: a cue word starts the second EDU, and decides its relation.
CUES = {"because": ("NS", "cause"), "if": ("NS", "condition"), "and": ("NN", "joint")}
LABELS = [label for _, label in CUES.values()]
CLAUSES = [
    f"{subject} {verb}"
    for subject in ("we", "they", "it", "the cook", "the pilot")
    for verb in ("left", "waited", "stayed home")
]


def synthetic_examples(scheme):
    """Every sentence of the language, shuffled. A wrong candidate always comes first."""
    rng, examples = random.Random(0), []
    for first, cue, second in ((a, cue, b) for a in CLAUSES for cue in CUES for b in CLAUSES):
        gold = analysed((*CUES[cue], first, f"{cue} {second}"))
        if scheme == "e":
            places = rng.sample([n for n in range(1, len(gold.words)) if n != gold.edu_starts[1]], 2)
            wrong = [replace(gold, edu_starts=(0, place), tree=None) for place in places]
        else:
            wrong = [
                analysed((*pair, first, f"{cue} {second}")) for pair in CUES.values() if pair != CUES[cue]
            ]
        examples.append(RerankingExample(gold, [Candidate(each, 0.0) for each in (*wrong, gold)]))
    return rng.sample(examples, len(examples))


def new_reranker(backbone, scheme, label_embedding="live_average"):
    reranker = MPNetForPLLReranking.from_pretrained(
        backbone, hidden_dropout_prob=0.0, attention_probs_dropout_prob=0.0
    )
    descriptions = {"[edu]": "closed", "span": "door", "cause": "boat", "condition": "shop", "joint": "new"}
    reranker.add_labels(scheme, LABELS, label_embedding=label_embedding, descriptions=descriptions)
    return reranker


def test_eq_3_rewards_gold_tokens_and_penalises_the_others():
    logits = torch.tensor([[0.2, 0.3, 0.5]] * 2).log()
    terms = generative_classifier_loss(logits, torch.tensor([1, 1]), torch.tensor([True, False]))
    assert terms.tolist() == pytest.approx([-math.log(0.3), -math.log(0.7)])


def test_eq_3_stays_exact_for_a_certain_wrong_token():
    logits = torch.tensor([[60.0, 0.0]], requires_grad=True)
    loss = generative_classifier_loss(logits, torch.tensor([0]), torch.tensor([False]))
    loss.backward()
    assert [loss.item(), *logits.grad[0].tolist()] == pytest.approx([60, 1, -1])


def test_eq_6_is_computed_for_each_sentence():
    losses = infinilog_loss(torch.tensor([0.1, 0.2, 0.1, 0.9, 0.3, 0.1]).log(), [3, 1, 2])
    expected = [-math.log(0.25) + math.log(1.75), 0, -math.log(0.75) + math.log(1.25)]
    assert losses.tolist() == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(("scheme", "filtered", "unfiltered"), [("r", 3, 4), ("u", 2, 4), ("s", 1, 4)])
def test_negatives_written_like_gold_are_kept_only_on_request(tiny_backbone, scheme, filtered, unfiltered):
    reranker = new_reranker(tiny_backbone, scheme)
    gold, *wrong = (analysed((*pair, "we left", "because it rained")) for pair in CUES.values())
    examples = [RerankingExample(gold, [Candidate(each, 0.0) for each in (gold, *wrong)])]
    for wanted, count in ((True, filtered), (False, unfiltered)):
        pool = PermutedExamples(reranker, gold_and_negatives(reranker, examples, wanted))
        assert [is_gold for _, is_gold in pool.rows] == [True] + [False] * (count - 1)
        assert pool.rows[0][0] == reranker.sequences([gold])[0]


@pytest.mark.parametrize(("random_share", "expected"), [(0.1, (0.8, 0.1, 0.1)), (0, (0.8, 0, 0.2))])
def test_targets_are_15_percent_and_replaced_8_1_1(tiny_backbone, random_share, expected):
    reranker = new_reranker(tiny_backbone, "e", "concatenate")
    row = (0, *range(150, 188), 2)
    batch = PermutedExamples(reranker, [[row]], random_share=random_share).collate(
        [0] * 1000, random.Random(0)
    )
    order = batch["order"]
    assert batch["input_ids"][0].tolist() == [*row, *reranker.config.label_suffix]
    assert {len(set(places)) for places in order.tolist()} == {6}
    assert set(order.flatten().tolist()) == set(range(40))  # Both ends, and never the description.
    assert torch.equal(batch["term_tokens"], batch["input_ids"].gather(1, order).flatten())
    pairs = zip(batch["corrupted"].flatten().tolist(), batch["term_tokens"].tolist(), strict=True)
    kinds = Counter(
        "mask" if shown == reranker.mask_id else "own" if shown == own else "random" for shown, own in pairs
    )
    assert [kinds[kind] / 6000 for kind in ("mask", "random", "own")] == pytest.approx(expected, abs=0.015)


def disputed_group(reranker):
    """Gold, a candidate that lacks its boundary, and one that has another as well."""
    edus = [
        ("we left early", "because it rained"),
        ("we left early because it rained",),
        ("we", "left early", "because it rained"),
    ]
    sentence = analysed(edus[1][0])
    starts = [tuple(accumulate([0, *(len(edu.split()) for edu in each[:-1])])) for each in edus]
    return reranker.sequences([replace(sentence, edu_starts=each, tree=None) for each in starts])


def test_focus_draws_targets_where_candidates_differ_and_counts_only_those_against_them(tiny_backbone):
    reranker = new_reranker(tiny_backbone, "e")
    pool = PermutedExamples(reranker, [disputed_group(reranker)], 0.01, focus=9, negative_weight=7)
    # <s> we left early [EDU] because it rained [EDU] </s>, then the two wrong ones.
    for row, (disputed, weights) in enumerate(
        [({1, 2, 3, 4, 5}, (1, 1)), ({3, 4}, (7, 0)), ({1, 2, 3}, (7, 0))]
    ):
        batch, places = pool.collate([row] * 3000, random.Random(0)), range(pool.lengths[row])
        drawn = batch["order"].flatten().tolist()
        odds = [9 if place in disputed else 1 for place in places]
        shares = [drawn.count(place) / len(drawn) for place in places]
        assert shares == pytest.approx([each / sum(odds) for each in odds], abs=0.025)
        assert batch["term_weights"].tolist() == [weights[place not in disputed] for place in drawn]


def test_the_negative_weight_multiplies_the_loss_of_a_wrong_sequence_alone(tiny_backbone, tmp_path):
    reranker, losses = new_reranker(tiny_backbone, "e").eval(), []
    for weight in (1, 5):
        trainer = GenerativeClassifierTrainer(
            reranker,
            LMGCTrainingArguments(str(tmp_path), use_cpu=True),
            negative_weight=weight,
            train_dataset=synthetic_examples("e")[:1],
        )
        batches = [trainer.training_examples().collate([row], random.Random(0)) for row in (0, 1)]
        losses.append([trainer.batch_loss(reranker, batch)[0].item() for batch in batches])
    (gold, wrong), weighted = losses
    assert weighted == pytest.approx([gold, 5 * wrong]) and wrong > 0


def test_sentences_that_do_not_fit_are_reported(tiny_backbone, tmp_path, caplog):
    long = RerankingExample(analysed(("NS", "cause", "we " * 510 + "left", "because it rained")), [])
    dataset = [long, RerankingExample(analysed("we left"), [])]
    arguments = LMGCTrainingArguments(str(tmp_path), use_cpu=True)
    trainer = GenerativeClassifierTrainer(new_reranker(tiny_backbone, "e"), arguments, train_dataset=dataset)
    assert trainer.training_examples().lengths == [5]
    assert "1 training sentences do not fit" in caplog.text


@pytest.mark.parametrize("scheme", ["e", "r"])
@pytest.mark.slow
def test_the_exact_objective_learns_to_rank_held_out_gold_first(tiny_backbone, tmp_path, scheme):
    examples, reranker = synthetic_examples(scheme), new_reranker(tiny_backbone, scheme)
    held_out, training = examples[:60], examples[60:]

    def accuracy():
        scores = reranker.eval().score(
            [[each.sentence for each in example.candidates] for example in held_out]
        )
        return sum(gold > max(wrong) for *wrong, gold in scores) / len(scores)

    assert accuracy() < 0.6
    arguments = LMGCTrainingArguments(
        str(tmp_path),
        use_cpu=True,
        max_steps=500,
        batch_tokens=512,
        learning_rate=5e-3,
        warmup_steps=0.08,
        save_strategy="no",
        disable_tqdm=True,
    )
    GenerativeClassifierTrainer(reranker, arguments, train_dataset=training).train()
    assert accuracy() >= 0.9
