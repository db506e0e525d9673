"""A request of the page as a program would make it."""

import json
import shlex
from pprint import pformat
from typing import Any

WIDTH = 88


def as_python(source: str, state: Any, questions: dict[str, Any], picture: bool) -> str:
    media = ', media=[{"type": "image", "path": "picture.png"}]' * picture
    return (
        "from transformers import AutoModel\n\n"
        f"model = AutoModel.from_pretrained({source!r}, trust_remote_code=True)\n"
        f"state = {state!r}\n"
        f"questions = {pformat(questions, width=WIDTH, sort_dicts=False)}\n"
        f'print(model.system_one(state, questions{media})["answers"])\n'
    )


def as_curl(source: str, state: Any, questions: dict[str, Any], picture: bool) -> str:
    assets = {"assets": {"<picture>": {"type": "image", "part": "picture"}}} if picture else {}
    body = shlex.quote(json.dumps({"state": state, "questions": questions, **assets}, indent=2, ensure_ascii=False))
    sent = f"-F picture=@picture.png --form-string request={body}" if picture else f"--json {body}"
    return f"# First: system-one serve {shlex.quote(source)}\ncurl http://127.0.0.1:8000/v1/systemone {sent}\n"
