"""The requests that the page makes. test_workbench_page.py drives the page itself."""

import json
import re
from pathlib import Path

import pytest
from fastapi.testclient import TestClient

from lmgc_hf import Document
from lmgc_hf.integrations import workbench
from lmgc_hf.integrations.serve import build_app
from tests.document.examples import document, rain
from tests.integrations.workbench_files import RS4

TEXT = "We left early because they waited. The cook stayed home and the pilot waited."
STATIC = Path(workbench.__file__).with_name("static")


@pytest.fixture(scope="module")
def client(tiny_parser):
    return TestClient(build_app(tiny_parser, 200), base_url="http://127.0.0.1")


def opened(client, name, content):
    return client.post("/workbench/open", params={"name": name, "key": "k"}, content=content)


def edited(client, step, edit, key="k", **values):
    body = {"key": key, "state": step["state"], "options": step["options"], "edit": edit, "values": values}
    return client.post("/workbench/edit", json=body)


def relations(step):
    return Document.from_dict(step["state"]["document"]).relations()


def test_edits_encode_nothing_again_and_visitors_share_no_cache(client, tiny_parser, monkeypatch):
    step = client.post("/workbench/parse", json={"key": "k", "text": TEXT}).json()
    encoded, encode = [], tiny_parser.model.segmenter.encode
    monkeypatch.setattr(
        tiny_parser.model.segmenter, "encode", lambda new, *rest: encoded.extend(new) or encode(new, *rest)
    )
    step = edited(client, step, "split", offset=8).json()
    step = edited(client, step, "relate", start=0, split=1, end=4).json()
    assert encoded == []
    assert relations(edited(client, step, "repair", key="another").json()) == relations(step)
    assert len(encoded) == 2


def test_a_unit_lasts_through_later_edits_and_checks_nothing(client):
    step = client.post("/workbench/parse", json={"key": "k", "text": TEXT}).json()
    step = edited(client, edited(client, step, "unite", start=1, end=3).json(), "split", offset=8).json()
    assert [each.checked for each in relations(step) if (each.start, each.end) == (2, 4)] == [False]


def test_an_annotation_is_checked_and_a_parse_is_not(client):
    assert all(each.checked for each in relations(opened(client, "a.rs3", rain().to_string("rs3")).json()))
    assert not any(
        each.checked for each in relations(opened(client, "a.json", rain().to_string("json")).json())
    )


def test_a_file_of_edus_is_parsed_over_them(client):
    step = opened(client, "a.edus", "We left early because\nthey waited.\n").json()
    assert [edu["text"] for edu in step["state"]["document"]["edus"]] == [
        "We left early because",
        "they waited.",
    ]
    assert len(relations(step)) == 1


def test_trees_of_sentences_stay_apart_after_an_edit(client):
    forest = document([["We left", "as it rained."], ["They waited."]], [(0, 1, 2, "NS", "cause")])
    step = opened(client, "a.rs3", forest.to_string("rs3")).json()
    assert (
        len(relations(edited(client, step, "relate", start=0, split=1, end=2, nuclearity="SN").json())) == 1
    )


def test_a_file_s_own_labels_and_id_are_in_its_downloads(client):
    step = edited(client, opened(client, "a.rs4", RS4).json(), "unite", start=1, end=3).json()
    assert step["notes"] == ["This overruled 3 checked relations and 1 annotated signal. Undo takes it back."]
    body = {"key": "k", "name": "new", "format": "rs3", "state": step["state"]}
    assert '<rel name="series" type="multinuc"/>' in client.post("/workbench/write", json=body).text
    body |= {
        "format": "json",
        "state": opened(client, "a.json", rain(2**63 + 1).to_string("json")).json()["state"],
    }
    assert "id" not in body["state"]["document"]  # JavaScript would round it.
    assert client.post("/workbench/write", json=body).json()["id"] == 2**63 + 1


def test_a_download_names_what_its_format_loses(client):
    body = {"key": "k", "name": "a", "format": "dis", "state": opened(client, "a.rs4", RS4).json()["state"]}
    assert "signal" in " ".join(json.loads(client.post("/workbench/write", json=body).headers["x-notes"]))


def test_another_language_gets_a_note(client):
    step = client.post("/workbench/parse", json={"key": "k", "text": "Мы ушли рано."}).json()
    assert "does not seem to be English" in step["notes"][0]


@pytest.mark.parametrize(
    ("name", "content", "status", "cause"),
    [
        ("a.txt", "a" * 201, 422, "201 characters, and the limit is 200"),
        ("a.txt", "a" * 200_000, 413, "Too Large"),
        ("a.txt", " \n", 422, "there is no text"),
        ("a.jsonl", rain().to_string("json") * 2, 422, "a.jsonl: holds several documents"),
        ("a.pdf", "%PDF-1.4\n%broken", 422, "a.pdf: "),
    ],
    ids=["long", "large", "blank", "several", "damaged"],
)
def test_a_bad_file_is_refused_with_its_cause(client, name, content, status, cause):
    answer = opened(client, name, content)
    assert answer.status_code == status and cause in answer.text


@pytest.mark.parametrize(
    ("edit", "values", "cause"),
    [
        ("of", {}, "there is no edit 'of'"),
        ("join", {"index": 9}, "from 0 to 5"),
        ("join", {"num_candidates": 9}, "num_candidates"),
        ("split", {"offset": "9"}, "not supported"),
        ("relate", {"start": 0, "split": 1, "end": 2, "label": 5}, "expected a string"),
    ],
)
def test_a_bad_edit_is_refused_with_its_cause(client, edit, values, cause):
    answer = edited(client, opened(client, "a.rs4", RS4).json(), edit, **values)
    assert answer.status_code == 422 and cause in answer.text


def test_only_the_page_s_own_files_are_served_and_it_may_load_no_others(client):
    assert client.get("/").headers["content-security-policy"].startswith("default-src 'self'")
    assert client.get("/workbench/static/main.js").headers["content-type"].startswith("text/javascript")
    assert client.get("/workbench/static/..%2Fbench.py").status_code == 404


def test_the_key_explains_each_relation_as_the_manual_does():
    manual = (Path(__file__).parents[2] / "docs/relations.md").read_text("utf-8")
    entries = re.findall(
        r"^### `(.+)`\n\n> \[([NS]) (.+)\] \[([NS]) (.+)\]\n\n((?:.+\n)+)", manual, re.MULTILINE
    )
    key = json.loads((STATIC / "relations.json").read_bytes())
    assert list(key) == [label for label, *_ in entries]
    for label, *example, meaning in entries:
        assert key[label]["example"] == [example[:2], example[2:]]
        sentences = " ".join(re.sub("[*`]", "", meaning).split()).split(". ")
        assert set(key[label]["meaning"].split(". ")) <= set(sentences)
