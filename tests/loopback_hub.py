"""A small Hub on 127.0.0.1 that the real huggingface_hub client can publish to and download from."""

import base64
import hashlib
import json
import re
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote, urlsplit

import yaml

TOKEN = "hf_loopback"
USER = "tester"
REPO = r"(?P<repo_id>[\w.-]+/[\w.-]+)"


class Refusal(Exception):
    """An error reply. A hook may raise it too."""

    def __init__(self, status, code=None, message="refused by the loopback Hub"):
        self.status, self.message = status, message
        self.headers = {"X-Error-Message": message} | ({"X-Error-Code": code} if code else {})


@dataclass
class Repo:
    private: bool = False
    commits: dict[str, dict[str, bytes]] = field(default_factory=dict)
    branches: dict[str, str] = field(default_factory=dict)
    tags: dict[str, str] = field(default_factory=dict)

    def resolve(self, revision):
        commit = self.branches.get(revision) or self.tags.get(revision) or revision
        if commit not in self.commits:
            raise Refusal(404, "RevisionNotFound")
        return commit


@dataclass
class Hook:
    pattern: str
    action: Callable[[], object]
    times: float


def is_lfs(name):
    return name.endswith((".safetensors", ".bin", ".png"))


def oid(name, content):
    if is_lfs(name):
        return hashlib.sha256(content).hexdigest()
    return hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest()


def read_folder(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


class LoopbackHub:
    def __init__(self):
        self.lock = threading.RLock()
        self.commit_count = 0
        self.reset()
        self.server = Server(("127.0.0.1", 0), Handler)
        self.server.hub = self
        self.url = f"http://127.0.0.1:{self.server.server_port}"
        threading.Thread(target=self.server.serve_forever, daemon=True).start()

    def reset(self):
        self.repos, self.large_files, self.hooks = {}, {}, []
        self.requests = []  # each as "METHOD /path"

    def put(self, repo_id, files, branch="main"):
        """Commit a folder, or a dict of name to bytes, as the repo's whole content. Returns the commit."""
        with self.lock:
            repo = self.repos.setdefault(repo_id, Repo())
            self.commit_count += 1
            commit = hashlib.sha1(f"{self.url} {self.commit_count}".encode()).hexdigest()
            repo.commits[commit] = read_folder(files) if isinstance(files, Path) else dict(files)
            repo.branches[branch] = commit
            return commit

    def head(self, repo_id):
        return self.repos[repo_id].branches["main"]

    def files(self, repo_id, revision="main"):
        return self.repos[repo_id].commits[self.repos[repo_id].resolve(revision)]

    def before(self, pattern, action, times=1):
        """Call `action` before answering the next requests whose "METHOD /path" matches `pattern`."""
        self.hooks.append(Hook(pattern, action, times))

    def fail(self, pattern, status, times=float("inf")):
        def refuse():
            raise Refusal(status)

        self.before(pattern, refuse, times)

    def answer(self, method, path, token, body):
        request = f"{method} {path}"
        self.requests.append(request)
        for hook in self.hooks:
            if hook.times > 0 and re.search(hook.pattern, request):
                hook.times -= 1
                hook.action()
        if token not in (None, TOKEN):
            raise Refusal(401, message="Invalid credentials in Authorization header")
        if method == "POST" and token is None:
            raise Refusal(401)
        for pattern, route in ROUTES.items():
            if match := re.fullmatch(pattern, request):
                arguments = {name: unquote(value) for name, value in match.groupdict().items() if value}
                if "repo_id" in arguments:
                    repo = self.repos.get(arguments["repo_id"])
                    if repo is None or (repo.private and token is None):
                        raise Refusal(404 if token else 401, "RepoNotFound")
                return route(self, body, **arguments)
        raise Refusal(404)

    def _create(self, body):
        request = json.loads(body)
        repo_id = f"{request['organization'] or USER}/{request['name']}"
        reply = {"url": f"{self.url}/{repo_id}"}
        if repo_id in self.repos:
            return Reply(json.dumps(reply).encode(), status=409)
        self.put(repo_id, {".gitattributes": b"*.bin filter=lfs diff=lfs merge=lfs -text\n"})
        self.repos[repo_id].private = request.get("visibility") == "private" or bool(request.get("private"))
        return reply

    def _validate_card(self, body):
        if front_matter := re.match(r"---\r?\n(.*?)\n---", json.loads(body)["content"], re.DOTALL):
            yaml.safe_load(front_matter[1])
        return {"errors": [], "warnings": []}

    def _preupload(self, body, repo_id, revision):
        stored = self.files(repo_id, revision)
        return {
            "files": [
                {"path": name, "uploadMode": "lfs" if is_lfs(name) else "regular", "shouldIgnore": False}
                | ({"oid": oid(name, stored[name])} if name in stored else {})
                for name in (file["path"] for file in json.loads(body)["files"])
            ]
        }

    def _batch(self, body, repo_id):
        def actions(sha256):
            return {} if sha256 in self.large_files else {"actions": {"upload": {"href": f"{self.url}/lfs/{sha256}"}}}

        return {"objects": [entry | actions(entry["oid"]) for entry in json.loads(body)["objects"]]}

    def _upload(self, body, sha256):
        if hashlib.sha256(body).hexdigest() != sha256:
            raise Refusal(400)
        self.large_files[sha256] = body
        return {}

    def _commit(self, body, repo_id, revision):
        files = dict(self.files(repo_id, revision))
        for line in body.splitlines():
            match json.loads(line):
                case {"key": "header", "value": {"parentCommit": parent}}:
                    if parent != self.repos[repo_id].resolve(revision):
                        raise Refusal(412, message="A commit has happened since")
                case {"key": "file", "value": file}:
                    files[file["path"]] = base64.b64decode(file["content"])
                case {"key": "lfsFile", "value": file}:
                    files[file["path"]] = self.large_files[file["oid"]]
                case {"key": "deletedFile", "value": file}:
                    if files.pop(file["path"], None) is None:
                        raise Refusal(404, "EntryNotFound")
        commit = self.put(repo_id, files, revision)
        return {"commitUrl": f"{self.url}/{repo_id}/commit/{commit}", "commitOid": commit}

    def _tag(self, body, repo_id, revision):
        repo, tag = self.repos[repo_id], json.loads(body)["tag"]
        if tag in repo.tags:
            raise Refusal(409)
        repo.tags[tag] = repo.resolve(revision)
        return {}

    def _refs(self, body, repo_id):
        def refs(kind, commits):
            return [{"name": name, "ref": f"refs/{kind}/{name}", "targetCommit": commits[name]} for name in commits]

        repo = self.repos[repo_id]
        return {"branches": refs("heads", repo.branches), "tags": refs("tags", repo.tags), "converts": []}

    def _info(self, body, repo_id, revision="main"):
        repo = self.repos[repo_id]
        siblings = [{"rfilename": name} for name in self.files(repo_id, revision)]
        return {"id": repo_id, "sha": repo.resolve(revision), "private": repo.private, "siblings": siblings}

    def _tree(self, body, repo_id, revision, folder=""):
        entries = [
            {"type": "file", "path": name, "size": len(content), "oid": oid("", content)}
            | ({"lfs": {"oid": oid(name, content), "size": len(content), "pointerSize": 130}} if is_lfs(name) else {})
            for name, content in self.files(repo_id, revision).items()
            if name.startswith(folder)
        ]
        if not entries:
            raise Refusal(404, "EntryNotFound")
        return entries

    def _download(self, body, repo_id, revision, name):
        commit = self.repos[repo_id].resolve(revision)
        content = self.files(repo_id, commit).get(name)
        if content is None:
            return Reply(b"", {"X-Repo-Commit": commit, "X-Error-Code": "EntryNotFound"}, 404)
        return Reply(content, {"X-Repo-Commit": commit, "ETag": f'"{oid(name, content)}"'})


ROUTES = {
    "POST /api/repos/create": LoopbackHub._create,
    "POST /api/validate-yaml": LoopbackHub._validate_card,
    f"POST /api/models/{REPO}/preupload/(?P<revision>.+)": LoopbackHub._preupload,
    f"POST /{REPO}.git/info/lfs/objects/batch": LoopbackHub._batch,
    "PUT /lfs/(?P<sha256>.+)": LoopbackHub._upload,
    f"POST /api/models/{REPO}/commit/(?P<revision>.+)": LoopbackHub._commit,
    f"POST /api/models/{REPO}/tag/(?P<revision>.+)": LoopbackHub._tag,
    f"GET /api/models/{REPO}/refs": LoopbackHub._refs,
    f"GET /api/models/{REPO}(?:/revision/(?P<revision>.+))?": LoopbackHub._info,
    f"GET /api/models/{REPO}/tree/(?P<revision>[^/]+)(?:/(?P<folder>.*))?": LoopbackHub._tree,
    f"(?:GET|HEAD) /{REPO}/resolve/(?P<revision>[^/]+)/(?P<name>.+)": LoopbackHub._download,
}


@dataclass
class Reply:
    content: bytes
    headers: dict[str, str] = field(default_factory=dict)
    status: int = 200


class Server(ThreadingHTTPServer):
    request_queue_size = 128


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def respond(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        token = self.headers.get("Authorization", "").removeprefix("Bearer ") or None
        try:
            with self.server.hub.lock:
                reply = self.server.hub.answer(self.command, urlsplit(self.path).path, token, body)
        except Refusal as refusal:
            reply = Reply(json.dumps({"error": refusal.message}).encode(), refusal.headers, refusal.status)
        if not isinstance(reply, Reply):
            reply = Reply(json.dumps(reply).encode(), {"Content-Type": "application/json"})
        self.send_response(reply.status)
        for name, value in (reply.headers | {"Content-Length": len(reply.content)}).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(reply.content)

    do_GET = do_HEAD = do_POST = do_PUT = respond

    def log_message(self, *arguments):
        pass
