"""A small Hub on 127.0.0.1 that the real huggingface_hub client can publish to and download from."""

import base64
import hashlib
import json
import re
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from fnmatch import fnmatch
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path, PurePosixPath
from urllib.parse import parse_qsl, quote, unquote, urlencode, urlsplit

import yaml

TOKEN = "hf_loopback"
VISITOR = "hf_visitor"  # another account's: it reads public repos, and may open pull requests
USER = "tester"
REPO = r"(?P<repo_id>[\w.-]+/[\w.-]+)"
API, FILES = f"/api/(?:models|(?P<space>spaces|datasets))/{REPO}", f"(?:/(?P<space>spaces|datasets))?/{REPO}"


class Refusal(Exception):
    """An error reply. A hook may raise it too."""

    def __init__(self, status, code=None, message="refused by the loopback Hub"):
        self.status, self.message = status, message
        self.headers = {"X-Error-Message": message} | ({"X-Error-Code": code} if code else {})

    @property
    def reply(self):
        if self.status >= 500:  # it comes from a gateway
            return Reply(b"<html>Something went wrong</html>", {"Content-Type": "text/html"}, self.status)
        headers = self.headers | {"Content-Type": "application/json"}
        return Reply(json.dumps({"error": self.message}).encode(), headers, self.status)


@dataclass
class Request:
    body: bytes
    query: dict[str, str]
    token: str | None


@dataclass
class Repo:
    private: bool = False
    gated: bool = False  # then anyone may list its files, and only the owner read them
    commits: dict[str, dict[str, bytes]] = field(default_factory=dict)
    branches: dict[str, str] = field(default_factory=dict)  # with each pull request, as refs/pr/N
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
    return name.endswith((".safetensors", ".bin", ".png", ".onnx"))


def tree_entry(name, content):
    """A large file has three ids, and only the one under "lfs" is its SHA-256."""
    entry = {"type": "file", "path": name, "size": len(content), "oid": oid(name, content)}
    if not is_lfs(name):
        return entry
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{entry['oid']}\nsize {len(content)}\n"
    lfs = {"oid": entry["oid"], "size": len(content), "pointerSize": len(pointer)}
    return entry | {"oid": oid("", pointer.encode()), "lfs": lfs, "xetHash": entry["oid"][::-1]}


def oid(name, content):
    if is_lfs(name):
        return hashlib.sha256(content).hexdigest()
    return hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest()


def require_writer(sent):
    if sent.token != TOKEN and "create_pr" not in sent.query:
        raise Refusal(403, message="Forbidden: pass `create_pr=1` as a query parameter to create a Pull Request")


def card_faults(front_matter):
    """A few of the Hub's rules."""
    try:
        stated = yaml.safe_load(front_matter) or {}
    except yaml.YAMLError:
        yield "Invalid YAML in README.md"
        return
    if not re.fullmatch(r"[a-z0-9.-]*", str(stated.get("license") or "")):
        yield '"license" must be one of the known ids'
    if str(stated.get("base_model")).startswith(("/", ".")):
        yield '"base_model" is not a valid model id'


def read_folder(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def read_artifact(folder):
    """Without what a training run leaves beside it, which holds timings."""
    files = read_folder(folder).items()
    return {name: content for name, content in files if not {"checkpoints", "logs"} & set(name.split("/"))}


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
        self.page_size = 1000
        self.names_absent_files = True  # a mirror may answer with a bare 404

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

    def answer(self, method, path, sent):
        request, token = f"{method} {path}", sent.token
        self.requests.append(request)
        for hook in self.hooks:
            if hook.times > 0 and re.search(hook.pattern, request):
                hook.times -= 1
                hook.action()
        if token not in (None, TOKEN, VISITOR):
            raise Refusal(401, message="Invalid credentials in Authorization header")
        if method == "POST" and token is None:
            raise Refusal(401)
        for pattern, route in ROUTES.items():
            if match := re.fullmatch(pattern, request):
                arguments = {name: unquote(value) for name, value in match.groupdict().items() if value}
                if "space" in arguments:
                    arguments["repo_id"] = f"{arguments['space']}/{arguments['repo_id']}"
                arguments.pop("space", None)
                if "repo_id" in arguments:
                    repo = self.repos.get(arguments["repo_id"])
                    if repo is None or (repo.private and token != TOKEN):
                        raise Refusal(404 if token else 401, "RepoNotFound")
                return route(self, sent, **arguments)
        raise Refusal(404)

    def _create(self, sent):
        require_writer(sent)
        request = json.loads(sent.body)
        repo_id = f"{request['organization'] or USER}/{request['name']}"
        if request.get("type") == "space":
            repo_id = f"spaces/{repo_id}"  # as its URLs have it
        reply = {"url": f"{self.url}/{repo_id}"}
        if repo_id in self.repos:
            return Reply(json.dumps(reply).encode(), status=409)
        self.put(repo_id, {".gitattributes": b"*.bin filter=lfs diff=lfs merge=lfs -text\n"})
        self.repos[repo_id].private = request.get("visibility") == "private" or bool(request.get("private"))
        return reply

    def _validate_card(self, sent):
        front_matter = re.match(r"---\r?\n(.*?)\n---", json.loads(sent.body)["content"], re.DOTALL)
        errors = [{"message": message} for message in card_faults(front_matter[1] if front_matter else "")]
        content = json.dumps({"errors": errors, "warnings": []}).encode()
        return Reply(content, {"Content-Type": "application/json"}, 400 if errors else 200)

    def _preupload(self, sent, repo_id, revision):
        require_writer(sent)
        stored = self.files(repo_id, revision)
        rules = (json.loads(sent.body).get("gitIgnore") or stored.get(".gitignore", b"").decode()).split()
        return {
            "files": [
                {"path": name, "uploadMode": "lfs" if is_lfs(name) else "regular"}
                | {"shouldIgnore": any(fnmatch(name, rule) for rule in rules)}
                | ({"oid": oid(name, stored[name])} if name in stored else {})
                for name in (file["path"] for file in json.loads(sent.body)["files"])
            ]
        }

    def _batch(self, sent, repo_id):
        def actions(sha256):
            return {} if sha256 in self.large_files else {"actions": {"upload": {"href": f"{self.url}/lfs/{sha256}"}}}

        return {"objects": [entry | actions(entry["oid"]) for entry in json.loads(sent.body)["objects"]]}

    def _upload(self, sent, sha256):
        if hashlib.sha256(sent.body).hexdigest() != sha256:
            raise Refusal(400)
        self.large_files[sha256] = sent.body
        return {}

    def _commit(self, sent, repo_id, revision):
        require_writer(sent)
        files = dict(self.files(repo_id, revision))
        for line in sent.body.splitlines():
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
        pull_request = {}
        if "create_pr" in sent.query:
            number = 1 + sum(name.startswith("refs/pr/") for name in self.repos[repo_id].branches)
            revision = f"refs/pr/{number}"
            pull_request = {"pullRequestUrl": f"{self.url}/{repo_id}/discussions/{number}"}
        commit = self.put(repo_id, files, revision)
        return {"commitUrl": f"{self.url}/{repo_id}/commit/{commit}", "commitOid": commit} | pull_request

    def _tag(self, sent, repo_id, revision):
        require_writer(sent)
        repo, tag = self.repos[repo_id], json.loads(sent.body)["tag"]
        if tag in repo.tags:
            raise Refusal(409)
        repo.tags[tag] = repo.resolve(revision)
        return {}

    def _branch(self, sent, repo_id, branch):
        require_writer(sent)
        repo = self.repos[repo_id]
        if branch in repo.branches:
            raise Refusal(409)
        repo.branches[branch] = repo.resolve(json.loads(sent.body or "{}").get("startingPoint", "main"))
        return {}

    def _refs(self, sent, repo_id):
        def refs(kind, commits):
            return [{"name": name, "ref": f"refs/{kind}/{name}", "targetCommit": commits[name]} for name in commits]

        repo = self.repos[repo_id]
        branches = {name: commit for name, commit in repo.branches.items() if not name.startswith("refs/pr/")}
        return {"branches": refs("heads", branches), "tags": refs("tags", repo.tags), "converts": []}

    def _info(self, sent, repo_id, revision="main"):
        repo = self.repos[repo_id]
        siblings = [{"rfilename": name} for name in self.files(repo_id, revision)]
        facts = {"sha": repo.resolve(revision), "private": repo.private, "siblings": siblings}
        return {"id": repo_id.removeprefix("spaces/")} | facts

    def _tree(self, sent, repo_id, revision, folder=""):
        files = self.files(repo_id, revision)
        folders = {str(parent) for name in files for parent in PurePosixPath(name).parents[:-1]}
        entries = [{"type": "directory", "path": name, "size": 0, "oid": "0" * 40} for name in sorted(folders)]
        entries += [tree_entry(name, content) for name, content in files.items()]
        prefix = f"{folder}/" if folder else ""
        entries = [entry for entry in entries if entry["path"].startswith(prefix)]
        if sent.query.get("recursive", "").lower() != "true":
            entries = [entry for entry in entries if "/" not in entry["path"].removeprefix(prefix)]
        if not entries:
            raise Refusal(404, "EntryNotFound")
        start = int(sent.query.get("cursor", 0))
        end, headers = start + self.page_size, {"Content-Type": "application/json"}
        if end < len(entries):
            place = f"{self.url}/api/models/{repo_id}/tree/{quote(revision, safe='')}/{folder}"
            headers["Link"] = f'<{place}?{urlencode(sent.query | {"cursor": end})}>; rel="next"'
        return Reply(json.dumps(entries[start:end]).encode(), headers)

    def _paths(self, sent, repo_id, revision):
        wanted = [path for name, path in parse_qsl(sent.body.decode()) if name == "paths"]
        listed = self._tree(Request(b"", {"recursive": "true"}, sent.token), repo_id, revision)
        return [entry for entry in json.loads(listed.content) if entry["path"] in wanted]

    def _download(self, sent, repo_id, revision, name):
        if self.repos[repo_id].gated and sent.token != TOKEN:
            raise Refusal(403 if sent.token else 401, "GatedRepo")
        commit = self.repos[repo_id].resolve(revision)
        content, headers = self.files(repo_id, commit).get(name), {"X-Repo-Commit": commit}
        if content is None and not self.names_absent_files:
            raise Refusal(404)
        if content is None:
            return Reply(b"", headers | {"X-Error-Code": "EntryNotFound"}, 404)
        entry = tree_entry(name, content)
        if "lfs" in entry:
            headers |= {"X-Linked-Etag": f'"{entry["lfs"]["oid"]}"', "X-Linked-Size": len(content)}
        return Reply(content, headers | {"ETag": f'"{entry.get("xetHash", entry["oid"])}"'})


ROUTES = {
    "POST /api/repos/create": LoopbackHub._create,
    "POST /api/validate-yaml": LoopbackHub._validate_card,
    f"POST {API}/preupload/(?P<revision>.+)": LoopbackHub._preupload,
    f"POST {FILES}.git/info/lfs/objects/batch": LoopbackHub._batch,
    "PUT /lfs/(?P<sha256>.+)": LoopbackHub._upload,
    f"POST {API}/commit/(?P<revision>.+)": LoopbackHub._commit,
    f"POST {API}/tag/(?P<revision>.+)": LoopbackHub._tag,
    f"POST {API}/branch/(?P<branch>.+)": LoopbackHub._branch,
    f"POST {API}/paths-info/(?P<revision>.+)": LoopbackHub._paths,
    f"GET {API}/refs": LoopbackHub._refs,
    f"GET {API}(?:/revision/(?P<revision>.+))?": LoopbackHub._info,
    f"GET {API}/tree/(?P<revision>[^/]+)(?:/(?P<folder>.*))?": LoopbackHub._tree,
    f"(?:GET|HEAD) {FILES}/resolve/(?P<revision>[^/]+)/(?P<name>.+)": LoopbackHub._download,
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
        url = urlsplit(self.path)
        try:
            with self.server.hub.lock:
                reply = self.server.hub.answer(self.command, url.path, Request(body, dict(parse_qsl(url.query)), token))
        except Refusal as refusal:
            reply = refusal.reply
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
