"""A stand-in for the Hub on 127.0.0.1: as much of its HTTP interface as the real client needs here."""

import base64
import hashlib
import json
import re
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

USER, TOKEN, READ_TOKEN = "ada", "hf_may_write", "hf_may_read"
_REPO = r"(?P<name>[^/]+/[^/]+)"
_API = rf"/api/models/{_REPO}"


class Refusal(Exception):
    def __init__(self, status, message, code=""):
        self.status, self.message, self.code = status, message, code


@dataclass
class StoredRepo:
    private: bool
    commits: dict = field(default_factory=dict)
    branches: dict = field(default_factory=dict)

    def commit(self, branch, files):
        sha = hashlib.sha1(repr([len(self.commits), id(self)]).encode()).hexdigest()
        self.commits[sha], self.branches[branch] = files, sha
        return sha

    def sha(self, revision):
        if (sha := self.branches.get(revision, revision)) not in self.commits:
            raise Refusal(404, f"no revision {revision}", "RevisionNotFound")
        return sha

    def files(self, revision="main"):
        return self.commits[self.sha(revision)]


class StandInHub(ThreadingHTTPServer):
    """``failures`` maps the name of a route to the status that it answers with instead."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.repos, self.large_files, self.failures, self.requests = {}, {}, {}, []
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def card(self, name, revision="main"):
        return self.repos[name].files(revision)["README.md"].decode()

    def download(self, name, folder, revision="main"):
        for path, content in self.repos[name].files(revision).items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_bytes(content)
        return folder


class _Handler(BaseHTTPRequestHandler):
    ROUTES = (
        ("POST", "/api/repos/create", "create"),
        ("POST", "/api/validate-yaml", "validate"),
        ("POST", rf"{_API}/branch/(?P<branch>[^/]+)", "branch"),
        ("POST", rf"{_API}/preupload/(?P<revision>[^/]+)", "preupload"),
        ("POST", rf"/{_REPO}\.git/info/lfs/objects/batch", "plan_large_files"),
        ("PUT", r"/large/(?P<oid>\w+)", "large_file"),
        ("POST", rf"{_API}/commit/(?P<revision>[^/]+)", "commit"),
        ("GET", rf"{_API}/auth-check/write", "check_access"),
        ("GET", rf"{_API}/tree/(?P<revision>[^/]+)(?:/(?P<folder>.+))?", "tree"),
        ("GET", rf"{_API}(?:/revision/(?P<revision>[^/]+))?", "info"),
        ("GET", rf"/{_REPO}/resolve/(?P<revision>[^/]+)/(?P<path>.+)", "download"),
    )

    def do_GET(self):
        self.body, self.extra = self.rfile.read(int(self.headers.get("Content-Length", 0))), {}
        self.token = self.headers.get("Authorization", "").removeprefix("Bearer ")
        try:
            status, answer = 200, self._route()
        except Refusal as refusal:
            status, answer = refusal.status, {"error": refusal.message}
            self.extra |= {"X-Error-Code": refusal.code, "X-Error-Message": refusal.message}
        if not isinstance(answer, bytes):
            answer, self.extra["Content-Type"] = json.dumps(answer).encode(), "application/json"
        self.send_response(status)
        for name, value in {**self.extra, "Content-Length": len(answer)}.items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(answer)

    do_HEAD = do_POST = do_PUT = do_GET

    def log_message(self, *_):
        pass

    def _route(self):
        for method, pattern, route in self.ROUTES:
            match = re.fullmatch(pattern, urlsplit(self.path).path)
            if match and method == self.command.replace("HEAD", "GET"):
                self.server.requests.append(route)
                if route in self.server.failures:
                    raise Refusal(self.server.failures[route], "the disk is on fire")
                return getattr(self, route)(**{k: unquote(v) for k, v in match.groupdict().items() if v})
        raise Refusal(404, "no such route")

    def _may_write(self, name):
        if self.token not in (TOKEN, READ_TOKEN):
            raise Refusal(401, "Invalid credentials in Authorization header")
        if self.token != TOKEN or not name.startswith(f"{USER}/"):
            raise Refusal(403, f"no right to write to {name}")

    def _repo(self, name, write=False):
        repo = self.server.repos.get(name)
        if repo is None or (repo.private and self.token not in (TOKEN, READ_TOKEN)):
            raise Refusal(404, "Repository not found", "RepoNotFound")
        if write:
            self._may_write(name)
        return repo

    def create(self):
        request = json.loads(self.body)
        name = f"{request['organization'] or USER}/{request['name']}"
        self._may_write(name)
        if name not in self.server.repos:
            self.server.repos[name] = StoredRepo(request.get("visibility") == "private")
            self.server.repos[name].commit("main", {".gitattributes": b"*.safetensors filter=lfs\n"})
        return {"url": f"{self.server.url}/{name}"}

    def validate(self):
        return {}

    def check_access(self, name):
        self._repo(name, write=True)
        return {}

    def branch(self, name, branch):
        repo = self._repo(name, write=True)
        repo.branches.setdefault(branch, repo.sha("main"))
        return {}

    def preupload(self, name, revision):
        self._repo(name, write=True).sha(revision)
        paths = [file["path"] for file in json.loads(self.body)["files"]]
        modes = {path: "lfs" if path.endswith(".safetensors") else "regular" for path in paths}
        return {"files": [{"path": path, "uploadMode": modes[path], "shouldIgnore": False} for path in paths]}

    def plan_large_files(self, name):
        self._repo(name, write=True)
        return {
            "objects": [
                {**file, "actions": {"upload": {"href": f"{self.server.url}/large/{file['oid']}"}}}
                for file in json.loads(self.body)["objects"]
            ]
        }

    def large_file(self, oid):
        if hashlib.sha256(self.body).hexdigest() != oid:
            raise Refusal(400, "the content does not match its digest")
        self.server.large_files[oid] = self.body
        return {}

    def commit(self, name, revision):
        repo = self._repo(name, write=True)
        files = dict(repo.files(revision))
        for line in map(json.loads, self.body.splitlines()):
            kind, value = line["key"], line["value"]
            if kind == "file":
                files[value["path"]] = base64.b64decode(value["content"])
            elif kind == "lfsFile":
                files[value["path"]] = self.server.large_files[value["oid"]]
            elif kind == "deletedFile":
                del files[value["path"]]
        sha = repo.commit("refs/pr/1" if "create_pr=1" in self.path else revision, files)
        url = f"{self.server.url}/{name}"
        return {
            "commitOid": sha,
            "commitUrl": f"{url}/commit/{sha}",
            "pullRequestUrl": f"{url}/discussions/1",
        }

    def info(self, name, revision="main"):
        repo = self._repo(name)
        siblings = [{"rfilename": path} for path in repo.files(revision)]
        return {"id": name, "sha": repo.sha(revision), "private": repo.private, "siblings": siblings}

    def tree(self, name, revision, folder=""):
        return [
            {"type": "file", "path": path, "size": len(content), "oid": hashlib.sha1(content).hexdigest()}
            for path, content in self._repo(name).files(revision).items()
            if path.startswith(folder)
        ]

    def download(self, name, revision, path):
        repo = self._repo(name)
        self.extra["X-Repo-Commit"] = repo.sha(revision)
        if (content := repo.files(revision).get(path)) is None:
            raise Refusal(404, "Entry not found", "EntryNotFound")
        self.extra["ETag"] = f'"{hashlib.sha1(content).hexdigest()}"'
        return content
