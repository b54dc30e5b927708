import random
import shutil
from dataclasses import replace
from itertools import pairwise

import pytest
import torch

from lmgc_hf import RSTModel
from lmgc_hf.checkpoints.history import read_record, read_report
from lmgc_hf.data.conditions import marked
from lmgc_hf.data.reading import read_corpus
from lmgc_hf.document.sentence import segmented_sentence
from lmgc_hf.document.trees import Relation, build_forest
from lmgc_hf.errors import FormatError
from lmgc_hf.inputs.values import read_document
from lmgc_hf.models.linker.chart import Passage
from lmgc_hf.models.linker.features import Place
from lmgc_hf.training.corpora import TrainingData
from lmgc_hf.training.link_examples import Example, View, sentence_links
from lmgc_hf.training.link_objective import nuclear_sentences
from lmgc_hf.training.recipe import load_recipe
from lmgc_hf.training.run import Run
from lmgc_hf.training.settings import LinkerSettings
from lmgc_hf.training.stages.linker import new_linker
from tests.corpora import write


def annotated(sizes, *relations):
    document = read_document({"edus": [["word"] * size for size in sizes]})
    return replace(document, roots=build_forest([Relation(*each) for each in relations], sum(sizes)))


def test_a_sentence_that_is_not_a_subtree_goes_with_its_narrower_link():
    # The middle sentence's first EDU belongs with the first sentence, and its second with the last.
    document = annotated(
        [1, 2, 2], (0, 1, 2, "NS", "a"), (0, 2, 5, "NN", "b"), (2, 3, 5, "SN", "c"), (3, 4, 5, "NS", "d")
    )
    [(run, links)] = sentence_links(document, 9)
    assert (run, links) == (range(3), (Relation(0, 2, 3, "SN", "c"), Relation(0, 1, 2, "NS", "a")))
    assert nuclear_sentences(links) == [(0, 2), (0, 1)]


def test_a_forest_and_a_long_tree_give_several_runs():
    low = [(0, 1, 2, "NS", "a"), (3, 4, 5, "SN", "b")]
    runs = [(range(2), (Relation(0, 1, 2, "NS", "a"),)), (range(3, 5), (Relation(0, 1, 2, "SN", "b"),))]
    assert list(sentence_links(annotated([1] * 5, *low), 9)) == runs
    assert (
        list(sentence_links(annotated([1] * 5, *low, (2, 3, 5, "NN", "c"), (0, 2, 5, "NN", "c")), 2)) == runs
    )


def test_gums_markup_becomes_the_markers_that_people_type(tmp_path, tiny_gum):
    folder = shutil.copytree(tiny_gum, tmp_path / "gum")
    path = folder / "dep" / "GUM_news_ferry.conllu"
    first, *rest = path.read_text().split("# newpar\n")
    blocks = ['head rend:::"bold" (1 s)', 'sp who:::"#AnaLee" (4 s) | p (4 s)', "list (2 s) | item (2 s)"]
    write(
        path,
        first + "".join(f"# newpar\n# newpar_block = {b}\n{r}" for b, r in zip(blocks, rest, strict=True)),
    )
    [plain] = read_corpus(folder).splits["validation"]
    typed = marked(plain)
    markers, paragraphs = ("# ", "Ana: ", "- "), plain.text.split("\n\n")
    assert typed.text.split("\n\n") == [a + b for a, b in zip(markers, paragraphs, strict=True)]
    assert " ".join(edu.text for edu in typed.edus) == typed.text.replace("\n\n", " ")
    assert len(plain.roots) == len(typed.roots) == 1


def cued_example(rng):
    """Pairs of sentences, and lone ones, in a list. A word vector tells a satellite and its label."""
    cues, links, starts = [], [], []
    for _ in range(4):
        starts.append(len(cues))
        cues += [0, cue] if (cue := rng.randrange(3)) else [0]
        links += [Relation(starts[-1], len(cues) - 1, len(cues), "NS", "-ab"[cue])] * bool(cue)
    links += [Relation(a, b, len(cues), "NN", "list") for a, b in pairwise(starts)]
    states = [torch.eye(3)[cue].repeat(2, 3) for cue in cues]
    view = View([segmented_sentence("Boats left", [0])] * len(cues), [Place()] * len(cues), states)
    return Example(tuple(sorted(links, key=lambda link: (link.start, -link.end))), view, view)


@pytest.mark.slow
def test_a_linker_learns_shape_and_labels_that_carry_over_to_new_documents():
    rng = random.Random(0)
    settings = LinkerSettings(
        networks=1, hidden_size=32, epochs=6, learning_rate=1e-2, input_dropout=0.1, dropout=0
    )
    linker = new_linker(settings, [cued_example(rng) for _ in range(50)], seed=0)
    for example in (cued_example(rng) for _ in range(10)):
        view = example.plain
        assert linker.link(Passage(view.sentences, view.places, linker.read(view.states)))[0] == example.links


@pytest.mark.slow
@pytest.mark.parametrize("corpus", ["tiny_gum", "rstdt"])
def test_a_linker_is_added_to_a_finished_model_whose_weights_stay(corpus, request, tiny_model_dir, tmp_path):
    settings = {
        "linker.model": str(tiny_model_dir),
        "linker.epochs": "1",
        "linker.hidden_size": "8",
        "threads": "1",
    }
    Run(load_recipe("linker", settings), request.getfixturevalue(corpus), tmp_path).train()
    model = RSTModel.from_pretrained(tmp_path)
    assert model.linker.config.hidden_size == 8
    for weights in (
        path for name in model.parts().keys() - {"linker"} for path in (tmp_path / name).glob("*.safetensors")
    ):
        assert weights.read_bytes() == (tiny_model_dir / weights.relative_to(tmp_path)).read_bytes()
    corpora = [read_record(tmp_path / name)["corpus"] for name in ("parser", "linker")]
    if corpus == "rstdt":
        assert corpora == ["GUM", "RST-DT"] and not read_report(tmp_path)
    else:
        report = read_report(tmp_path)
        assert report["validation"] == read_report(tiny_model_dir)["validation"]
        assert report["recipe"]["linker"]["hidden_size"] == 8 and report["document_trees"]["validation"]


def test_a_corpus_of_lone_sentences_trains_no_linker(tiny_gum, caplog):
    corpus = read_corpus(tiny_gum)
    corpus.splits["train"] = [each.with_analyses(each.sentence_views()) for each in corpus.splits["train"]]
    data = TrainingData(load_recipe("smoke"), corpus, tiny_gum)
    assert data.link_train == data.link_validation == [] and "gets no linker" in caplog.text
    with pytest.raises(ValueError, match="no relation in the training documents joins two sentences"):
        TrainingData(load_recipe("linker"), corpus, tiny_gum)


def test_a_recipe_cannot_both_name_a_model_and_train_its_parts():
    with pytest.raises(FormatError, match=r"base must be null, since linker\.model"):
        load_recipe("smoke", {"linker.model": "fast"})
