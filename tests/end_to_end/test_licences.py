"""A licence that a card names itself, under `license: other`, reaches the new card and the bill of materials."""

import pytest
from huggingface_hub import ModelCard

import system_one
from hub_audit import bom, seal
from tests.hub_audit.libraries import save_language_model

REPO = "someone/model"
TERMS = "https://example.org/terms"


def licensed(folder, link):
    card = f"---\nlicense: other\nlicense_name: research-only\nlicense_link: {link}\n---\n"
    (save_language_model(folder) / "README.md").write_text(card)
    return folder


@pytest.mark.parametrize("link", [TERMS, "LICENSE"])
def test_a_wrapped_model_keeps_it(hub, tmp_path, link):
    commit = hub.put(REPO, licensed(tmp_path / "backbone", link))
    url = {TERMS: TERMS, "LICENSE": f"https://huggingface.co/{REPO}/blob/{commit}/LICENSE"}[link]

    system_one.wrap(REPO, tmp_path / "out")

    card = ModelCard.load(tmp_path / "out/README.md")
    assert (card.data.license, card.data.license_name, card.data.license_link) == ("other", "research-only", url)
    assert "`research-only`" in card.text
    licences = bom(tmp_path / "out")["metadata"]["component"]["licenses"]
    assert licences == [{"license": {"name": "research-only", "url": url}}]


def test_a_sealed_folder_keeps_it_but_no_local_path(tmp_path):
    seal(licensed(tmp_path, "/home/me/terms.txt"))
    assert bom(tmp_path)["metadata"]["component"]["licenses"] == [{"license": {"name": "research-only"}}]
    assert "/home/me" not in (tmp_path / "inference_metadata.json").read_text()
