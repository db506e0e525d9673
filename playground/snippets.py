"""A request of the page as a program would make it."""

import json
import shlex
from dataclasses import dataclass
from pprint import pformat
from typing import Any

WIDTH = 88
SERVED_TOKENS = 65_536  # what `serve` reads for one request, unless it is told more


@dataclass(frozen=True)
class Call:
    source: str
    commit: str | None
    state: Any
    questions: dict[str, Any]
    picture: str | None = None
    """Its file's name."""
    tokens: int = 0

    @property
    def python(self) -> str:
        pin = f", revision={self.commit!r}" if self.commit else ""
        media = f", media={[{'type': 'image', 'path': self.picture}]}" if self.picture else ""
        return (
            "from transformers import AutoModel\n\n"
            f"model = AutoModel.from_pretrained({self.source!r}{pin}, trust_remote_code=True)\n"
            f"state = {self.state!r}\n"
            f"questions = {pformat(self.questions, width=WIDTH, sort_dicts=False)}\n"
            f'print(model.system_one(state, questions{media}, windows=True)["answers"])\n'
        )

    @property
    def curl(self) -> str:
        """The body goes through standard input, since a long text is past what one argument may hold."""
        serve = ["system-one", "serve", self.source]
        if self.commit:
            serve += ["--revision", self.commit]
        if 2 * self.tokens > SERVED_TOKENS:  # a question's first use is counted too
            serve += ["--max-tokens", str(2 * self.tokens)]
        body, sent = {"state": self.state, "questions": self.questions, "x_windows": True}, "--json @-"
        if self.picture:
            body["assets"] = {"<picture>": {"type": "image", "part": "picture"}}
            name = json.dumps(self.picture, ensure_ascii=False)
            sent = f"-F {shlex.quote(f'picture=@{name}')} -F 'request=<-'"
        return (
            f"# First: {shlex.join(serve)}\n"
            f"curl http://127.0.0.1:8000/v1/systemone {sent} <<'JSON'\n"
            f"{json.dumps(body, indent=2, ensure_ascii=False)}\nJSON\n"
        )
