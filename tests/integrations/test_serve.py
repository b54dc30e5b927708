"""The server, over HTTP. test_workbench_page.py drives the page in a browser."""

import asyncio
import json
import re
import shlex
import socket
import subprocess
import sys
import threading
from pathlib import Path

import httpx
import pytest
from fastapi.testclient import TestClient

from lmgc_hf.cli.main import main
from lmgc_hf.integrations.serve import build_app, build_page
from lmgc_hf.runtime import batching

FORM = "application/x-www-form-urlencoded"
TEXT = "We left <i>early</i> because they waited."


@pytest.fixture(scope="module")
def client(tiny_parser):
    return TestClient(build_app(tiny_parser, 200, ["127.0.0.1"]), base_url="http://127.0.0.1")


def test_json_and_plain_text_get_the_pipeline_s_result(client, tiny_parser):
    assert client.post("/parse", json={"text": TEXT}).json() == tiny_parser(TEXT)
    answer = client.post("/parse?labels=coarse", content=TEXT.encode("utf-16"))
    assert answer.json() == tiny_parser(TEXT, labels="coarse")


@pytest.mark.parametrize("to", ["rs3", "csv", "html"])
def test_other_formats(client, tiny_parser, to):
    answer = client.post(f"/parse?to={to}", json={"text": TEXT})
    assert answer.text == tiny_parser.parse(TEXT).to_string(to)


@pytest.mark.parametrize(
    ("url", "body", "status", "cause"),
    [
        ("/parse", {"text": "a" * 201}, 422, "201 characters, and the limit is 200"),
        ("/parse", {"text": "a" * 9000}, 413, "Too Large"),
        ("/parse", {"text": 5}, 422, "expected an object"),
        ("/parse", [TEXT], 422, "expected an object"),
        ("/parse", {"text": TEXT, "num_candidates": 10**9}, 422, "no option 'num_candidates'"),
        ("/parse?labels=medium", {"text": TEXT}, 422, "'fine' or 'coarse'"),
        ("/parse?to=pdf", {"text": TEXT}, 422, "to must be one of"),
    ],
)
def test_a_bad_request_is_refused_with_its_cause(client, url, body, status, cause):
    answer = client.post(url, json=body)
    assert answer.status_code == status and cause in answer.text


def test_broken_json_and_another_host_s_name_are_refused(client):
    assert client.post("/parse", content="{", headers={"content-type": "application/json"}).status_code == 422
    assert client.post("/parse", json={"text": TEXT}, headers={"host": "pages.example"}).status_code == 400


@pytest.mark.parametrize(
    ("content_type", "body"),
    [
        ("text/plain; charset=windows-1252", "The café’s shut.".encode("cp1252")),
        ('application/json; charset="cp1252"', '{"text": "The café’s shut."}'.encode("cp1252")),
        ("text/plain", '{"text": "The café’s shut."}'.encode()),
        (FORM, '{"text": "The café’s shut."}'.encode()),
        (FORM, b"labels=fine&text=The+caf%C3%A9%E2%80%99s+shut."),
        (FORM, "The café’s shut.".encode()),
    ],
)
def test_a_body_is_read_as_what_it_is(client, content_type, body):
    assert (
        client.post("/parse", content=body, headers={"content-type": content_type}).json()["text"]
        == "The café’s shut."
    )


@pytest.mark.parametrize(
    ("content_type", "body", "status", "cause"),
    [
        ("application/pdf", b"%PDF-1.4\n", 415, "cannot read application/pdf"),
        ("multipart/form-data; boundary=x", b"--x\r\n", 415, "cannot read multipart"),
        (FORM, b"%PDF-1.4\n%\xe2\xe3", 422, "this is PDF"),
        ("text/plain", b"<!doctype html><p>Go.", 422, "this is HTML"),
        ("text/plain; charset=nonesuch", b"Go.", 422, "unknown encoding"),
    ],
)
def test_what_is_not_prose_is_refused(client, content_type, body, status, cause):
    answer = client.post("/parse", content=body, headers={"content-type": content_type})
    assert answer.status_code == status and cause in answer.text


@pytest.mark.filterwarnings("error:.*seem to be English")
def test_an_english_model_tells_the_client_about_another_language(client):
    answers = [client.post("/parse", json={"text": text}) for text in (TEXT, "Мы ушли рано.")]
    assert ["English" in answer.headers.get("x-warning", "") for answer in answers] == [False, True]


def test_an_abandoned_request_is_not_parsed_to_its_end(tiny_parser, monkeypatch):
    started, encode, answers = threading.Event(), tiny_parser.model.segmenter.encode, []

    def once_abandoned(*arguments):
        started.set()
        assert batching._abandoned.get().wait(60)
        return encode(*arguments)

    messages = [{"type": "http.request", "body": TEXT.encode()}]

    async def receive():
        return (
            messages.pop()
            if messages
            else await asyncio.to_thread(started.wait) and {"type": "http.disconnect"}
        )

    async def send(message):
        answers.append(message.get("status"))

    monkeypatch.setattr(tiny_parser.model.segmenter, "encode", once_abandoned)
    scope = {"type": "http", "method": "POST", "path": "/parse", "headers": [], "query_string": b""}
    asyncio.run(build_app(tiny_parser)(scope, receive, send))
    assert answers[0] == 499


@pytest.mark.slow
def test_a_space_has_the_same_limits_and_honours_gradio_s_login(tiny_parser):
    space = build_page(tiny_parser, 200)
    _, url, _ = space.launch(
        server_name="127.0.0.1", auth=("ana", "word"), prevent_thread_lock=True, quiet=True
    )
    try:
        with httpx.Client(base_url=url, timeout=60) as visitor:

            def parse(text):
                return visitor.post("/workbench/parse", json={"key": "k", "text": text}).status_code

            assert parse(TEXT) in (404, 405) and "main.js" not in visitor.get("/").text
            visitor.post("/login", data={"username": "ana", "password": "word"})
            assert "workbench/static/main.js" in visitor.get("/").text
            assert [parse(text) for text in (TEXT, "a" * 201, "a" * 200_000)] == [200, 422, 413]
    finally:
        space.close()


def test_the_command_listens_on_ipv6_loopback(tiny_model_dir, monkeypatch, capsys):
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        pytest.skip("this machine has no IPv6")
    statuses = []

    def serve(server, listeners):
        assert listeners[0].getsockname()[0] == "::1"
        for host in ("[::1]:7860", "pages.example"):
            statuses.append(
                TestClient(server.config.app).post("/parse", content=TEXT, headers={"host": host}).status_code
            )

    monkeypatch.setattr("uvicorn.Server.run", serve)
    assert main(["serve", "--host", "::1", "--port", "0", "--model", str(tiny_model_dir)]) == 0
    assert statuses == [200, 400] and "http://[::1]:" in capsys.readouterr().err


@pytest.mark.slow
def test_the_command_serves_the_page_and_the_manual_s_request(tiny_model_dir):
    manual = (Path(__file__).parents[2] / "docs/integrations.md").read_text("utf-8")
    *_, body, url = shlex.split(re.search(r"^curl .*$", manual, re.MULTILINE)[0])
    command = [sys.executable, "-m", "lmgc_hf", "serve", "--port", "0", "--model", tiny_model_dir]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            address = next(
                found[0] for line in server.stderr if (found := re.search(r"http://[\d.:]+", line))
            )
            assert address.startswith("http://127.0.0.1:")
            answer = httpx.post(
                url.replace("http://127.0.0.1:7860", address), json=json.loads(body), timeout=60
            )
            assert answer.json()["relations"]
            assert "<title>RST workbench</title>" in httpx.get(address).text
        finally:
            server.terminate()
