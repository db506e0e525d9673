"""Training on a data set of the loopback Hub, through the real `datasets`."""

from huggingface_hub import ModelCard

from hf_sedd import load
from tests.hf_sedd.texts import NEW_AND_SMALL, json_lines, letters
from tests.loopback_hub import read_artifact

CARD = """---
configs:
- config_name: first
  data_files: [{split: train, path: a.jsonl}, {split: test, path: b.jsonl}]
- config_name: second
  data_files: [{split: train, path: b.jsonl}]
---
"""
TRAIN = """
    import socket
    from hf_sedd.cli import app
    from tests.commands import runner

    hosts, look_up = set(), socket.getaddrinfo

    def loopback_only(host, *rest, **options):
        hosts.add(host)
        if host != "127.0.0.1":
            raise OSError(host)
        return look_up(host, *rest, **options)

    socket.getaddrinfo = loopback_only
    outcomes = [runner(app)(*command) for command in commands]
    result = {"hosts": sorted(hosts), "codes": [each.exit_code for each in outcomes], "said": outcomes[0].stderr}
"""


def rows(*texts):
    return json_lines({"text": text} for text in texts).encode()


def test_a_subsets_splits_are_read_at_a_revision_and_only_a_public_repo_is_named(hub, stranger, tmp_path):
    files = {"README.md": CARD.encode(), "a.jsonl": rows(letters(200, 0), letters(200, 1)), "b.jsonl": rows("z" * 50)}
    commit = hub.put("datasets/team/letters", files)
    hub.put("datasets/team/letters", files | {"a.jsonl": rows("X" * 50)})
    hub.put("datasets/team/layoffs", {"train.jsonl": files["a.jsonl"]})
    hub.repos["datasets/team/layoffs"].private = True
    choice = ["--subset", "first", "--validation-split", "test"]
    commands = [
        ["train", f"hf://datasets/team/letters@{commit}", tmp_path / "public", *choice, *NEW_AND_SMALL],
        ["train", "hf://datasets/team/layoffs", tmp_path / "private", *NEW_AND_SMALL],
        ["train", "hf://datasets/team/absent", tmp_path / "absent"],
        ["train", "hf://datasets/team/letters", tmp_path / "no-subset"],
    ]

    found = stranger.run(TRAIN, installed=True, commands=commands)

    assert (found["codes"], found["hosts"]) == ([0, 0, 2, 2], ["127.0.0.1"]), found["said"]
    model, card = load(tmp_path / "public"), ModelCard.load(tmp_path / "public/README.md")
    assert "X" not in model.tokenizer.get_vocab()
    assert model.provenance["training"]["data_repo"]["revision"] == commit
    assert (card.data.datasets, "on 50 tokens" in card.text) == (["team/letters"], True)
    assert not any(b"layoffs" in content for content in read_artifact(tmp_path / "private").values())
