import json
import pickle
import shutil
import subprocess
import sys

import pytest
import spacy
from spacy.tokens import Doc, DocBin

from lmgc_hf import Document
from tests.results import HARD_TEXTS, assert_same_parse, assert_well_formed

TEXT = "We left early  because they waited.\n\nIf it rained, we stayed home. "
pytestmark = pytest.mark.filterwarnings("ignore:.*seem to be English")


@pytest.fixture(scope="module")
def nlp(tiny_model_dir):
    nlp = spacy.blank("en")
    nlp.add_pipe("lmgc", config={"model": str(tiny_model_dir)})
    return nlp


def edus(doc):
    return [span.text for span in doc.spans["edus"]]


def test_it_gives_what_the_pipeline_gives(nlp, tiny_parser):
    doc = nlp(TEXT)
    assert doc._.rst == Document.from_dict(tiny_parser(TEXT))
    assert edus(doc) == [edu.text for edu in doc._.rst.edus] and len(edus(doc)) == 4
    assert nlp.make_doc(TEXT)._.rst is None


def test_every_token_but_whitespace_is_in_one_edu(nlp):
    for doc in nlp.pipe([TEXT, "", " \n ", "a.b/c(d)e--f", *HARD_TEXTS], batch_size=3):
        covered = [token.i for span in doc.spans["edus"] for token in span if not token.is_space]
        assert covered == [token.i for token in doc if not token.is_space]
        assert_well_formed(doc._.rst.to_dict())


def test_the_doc_s_own_tokens_and_sentences_decide(nlp):
    words = ["We", "left", "early because", "they", "waited", ".", "They", "waited", "\n", "we", "left"]
    doc = nlp(Doc(nlp.vocab, words, sent_starts=[index in (0, 8) for index in range(len(words))]))
    assert edus(doc)[:2] == ["We left", "early because they waited ."]
    assert [doc.text[start:end] for start, end in doc._.rst.sentences][1:] == ["we left"]
    assert_well_formed(doc._.rst.to_dict())


@pytest.mark.parametrize("store_user_data", [False, True])
def test_it_survives_docbin(nlp, store_user_data):
    doc = nlp(TEXT)
    stored = DocBin(docs=[doc], store_user_data=store_user_data).to_bytes()
    [loaded] = DocBin().from_bytes(stored).get_docs(spacy.blank("en").vocab)
    assert edus(loaded) == edus(doc) and loaded._.rst.to_dict() == doc._.rst.to_dict()


def test_the_pipeline_can_be_saved_and_pickled(nlp, tmp_path):
    nlp.to_disk(tmp_path)
    for other in (spacy.load(tmp_path), pickle.loads(pickle.dumps(nlp))):
        assert other(TEXT)._.rst == nlp(TEXT)._.rst


@pytest.mark.slow
def test_it_is_found_without_an_import_and_runs_in_several_processes(tiny_model_dir, tmp_path):
    (tmp_path / "script.py").write_text(f"""
import spacy, torch
if __name__ == "__main__":
    torch.set_num_threads(2)
    nlp = spacy.blank("en")
    nlp.add_pipe("lmgc", config={{"model": {str(tiny_model_dir)!r}}})
    texts = [{TEXT!r} * number for number in range(40)]
    alone = [doc._.rst for doc in nlp.pipe(texts)]
    print(alone == [doc._.rst for doc in nlp.pipe(texts, n_process=2, batch_size=8)], len(alone[1].edus))
""")
    done = subprocess.run(
        [sys.executable, tmp_path / "script.py"], capture_output=True, text=True, timeout=300
    )
    assert done.stdout == "True 4\n", done.stderr


def test_the_trees_survive_json_and_joining(nlp):
    docs = list(nlp.pipe([TEXT, "", "They said that we waited."]))
    for doc in docs:
        again = Doc(spacy.blank("en").vocab).from_json(json.loads(json.dumps(doc.to_json())))
        assert_same_parse(again._.rst.to_dict(), doc._.rst.to_dict())
    joined = Doc.from_docs(docs)
    assert_well_formed(joined._.rst.to_dict())
    nodes = [[(node.text, node.role, node.label) for node in doc._.rst.nodes()] for doc in (joined, *docs)]
    assert joined._.rst.text == joined.text and nodes[0] == nodes[1] + nodes[3]


def test_a_doc_that_fails_goes_to_the_error_handler_alone(tiny_model_dir, monkeypatch):
    monkeypatch.setattr("lmgc_hf.limits.MAX_DOCUMENT_CHARACTERS", 20)
    nlp, failed = spacy.blank("en"), []
    nlp.add_pipe("lmgc", config={"model": str(tiny_model_dir)})
    texts = ["We left.", TEXT, "They waited."]
    with pytest.raises(ValueError, match="limit"):
        list(nlp.pipe(texts))
    nlp.set_error_handler(
        lambda name, component, docs, error: failed.extend((name, doc.text) for doc in docs)
    )
    assert [edus(doc) for doc in nlp.pipe(texts)] == [["We left."], ["They waited."]]
    assert failed == [("lmgc", TEXT)]


def test_a_saved_pipeline_does_not_need_the_models_folder(nlp, tiny_model_dir, tmp_path):
    own = spacy.blank("en")
    own.add_pipe("lmgc", config={"model": str(shutil.copytree(tiny_model_dir, tmp_path / "model"))})
    own.to_disk(tmp_path / "saved")
    shutil.rmtree(tmp_path / "model")
    assert spacy.load(tmp_path / "saved")(TEXT)._.rst == nlp(TEXT)._.rst


def test_a_forked_worker_does_not_use_its_parents_gpu(nlp, tiny_model_dir):
    forked = spacy.blank("en")
    component = forked.add_pipe("lmgc", config={"model": str(tiny_model_dir), "options": {"device": "meta"}})
    assert component._loaded().device.type == "meta"
    component._process = -1
    assert forked(TEXT)._.rst == nlp(TEXT)._.rst
