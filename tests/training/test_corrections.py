"""Training from results in JSON, whole or by their checked relations."""

import json
import math
from dataclasses import replace

import pytest
import torch
from transformers import pipeline

from lmgc_hf import Document
from lmgc_hf.data.corpus import sentences_of
from lmgc_hf.data.reading import read_corpus
from lmgc_hf.document.trees import Relation
from lmgc_hf.errors import FormatError
from lmgc_hf.training.link_objective import Targets
from lmgc_hf.training.sentences import without_guesses
from tests.corpora import PREDICATES, invent_document, to_dis, write
from tests.training.test_fine_tuning import fine_tune

pytestmark = pytest.mark.slow


def text_of(predicate):
    return f"# The cook\n\nWe **{predicate}** because they waited. If we waited, they {predicate}."


@pytest.fixture
def corrected(tiny_parser, tmp_path):
    """Causes are corrected to conditions. Conditions are made attributions, but not checked."""
    results = tiny_parser(list(map(text_of, PREDICATES)), scope="document")
    for relation in (relation for result in results for relation in result["relations"]):
        if relation["label"] == "causal-cause":
            relation |= {"label": "contingency-condition", "checked": True, "score": None}
        elif relation["label"] == "contingency-condition":
            relation["label"] = "attribution-positive"
    write(tmp_path / "own" / "all.jsonl", "".join(json.dumps(result) + "\n" for result in results))
    write(tmp_path / "own" / "notes.json", '{"edus": 3}')
    return tmp_path / "own"


def test_results_are_read_as_they_were_parsed(corrected):
    corpus = read_corpus(corrected)
    assert sorted(each.text for each in corpus.documents("all")) == sorted(map(text_of, PREDICATES))
    assert not any(set("#*") & set(each.text) for each in sentences_of(corpus.documents("all")))
    assert not any(each.checked or each.score for one in corpus.documents("all") for each in one.relations())
    assert "6 relation(s) are checked, and 18 are a parser's own" in " ".join(corpus.notes)


def test_a_parser_s_output_beside_annotations_is_not_learned(tiny_parser, tmp_path):
    write(tmp_path / "gold.dis", to_dis(invent_document(0)[1]))
    Document.from_dict(tiny_parser(text_of("waited"))).write(tmp_path / "parsed.json")
    corpus = read_corpus(tmp_path, needed=())
    assert [each.id for each in corpus.documents("all")] == ["gold"]
    assert "nobody has checked" in " ".join(corpus.notes)


def test_a_damaged_result_is_named(corrected):
    write(corrected / "cut.json", '\n{"text": "a", "edus": [], "relations": [')
    with pytest.raises(FormatError, match=r"cut\.json"):
        read_corpus(corrected)


def test_the_loss_of_a_partly_known_tree_sums_over_the_trees_that_agree(tiny_parser):
    model = tiny_parser.model
    result = tiny_parser({"edus": [["If we waited,", "they left early", "and", "we stayed home."]]})
    [sentence] = Document.from_dict(result).sentence_views()
    known, states = Relation(1, 2, 4, "NN", "joint-list"), model.segmenter.encode([sentence])
    every = model.parser.propose([sentence], 5 * len(model.parser.relations) ** 3, states=states)[0]
    agreeing = [each for each in every if known in each.sentence.tree]
    tree = tuple(each if each == known else replace(each, score=0.5) for each in agreeing[-1].sentence.tree)
    loss = model.parser([without_guesses(replace(sentence, tree=tree))], states)["loss"]
    assert loss.item() == pytest.approx(-math.log(sum(math.exp(e.base_score) for e in agreeing)), abs=1e-3)


def test_a_guessed_link_is_no_target():
    links = (Relation(0, 1, 3, "NN", "a", 0.5), Relation(1, 2, 3, "NN", "b"))
    targets = Targets.of(links, [["NN", "a"], ["NN", "b"]])
    assert torch.equal(targets.edges, torch.tensor([[1], [2], [3]])) and not len(targets.attachments)


@pytest.mark.parametrize(
    ("checked_only", "second"), [("true", "contingency-condition"), ("false", "attribution-positive")]
)
def test_corrections_teach_the_model(tiny_model_dir, tiny_parser, corrected, tmp_path, checked_only, second):
    settings = [f"checked_only={checked_only}", "fine_tuning.epochs=15", "fine_tuning.linker_epochs=1"]
    printed = fine_tune(tiny_model_dir, corrected, tmp_path / "out", *settings)
    tuned = pipeline("rst-parsing", model=str(tmp_path / "out"))
    assert [each["label"] for each in tuned(text_of("waited"))["relations"]] == [
        "contingency-condition",
        second,
    ]
    assert set(tuned.model.parser.labels) == set(tiny_parser.model.parser.labels)
    assert ("Found from their EDUs" in printed) == (checked_only == "true")
