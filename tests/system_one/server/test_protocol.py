import base64
import gzip
import json
import subprocess
import sys
from io import BytesIO
from pathlib import Path

import httpx2
import pytest
import typesafe_sdk as sdk

from system_one import SystemOneModel
from system_one.server.body import zstd
from tests.compare import assert_same
from tests.system_one.multimodal import noise_picture, seeing_model
from tests.system_one.tiny import EVERY_TYPE, QUESTIONS, STATE, tiny_backbone, tiny_model, tiny_tokenizer

TYPED = {
    "refund": sdk.Noul(instructions=QUESTIONS["refund"]["instructions"]),
    "team": sdk.Choice(instructions=QUESTIONS["team"]["instructions"], criteria=QUESTIONS["team"]["criteria"]),
    "mood": sdk.Score(instructions=QUESTIONS["mood"]["instructions"], criteria=QUESTIONS["mood"]["criteria"]),
}
BODY = {"model": "jev-latest", "state": STATE, "questions": QUESTIONS}
TOOLS = Path(sys.executable).parent


def client(url, key="none", **options):
    return sdk.TypeSafeClient(base_url=url, api_key=key, retry=sdk.RetryPolicy(max_retries=0), timeout=120, **options)


def post(url, **options):
    return httpx2.post(f"{url}/v1/systemone", timeout=120, **options)


def png(seed=0):
    noise_picture(seed).save(file := BytesIO(), "PNG")
    return file.getvalue()


def test_the_official_client_gets_the_models_answers_from_a_compressed_body(serve, model):
    sent, state = [], STATE * 15
    transport = httpx2.Client(event_hooks={"request": [sent.append]}, timeout=120)
    reply = client(serve(model), compression="zstd", http_client=transport).system_one(state, TYPED)

    expected = model.system_one(state, QUESTIONS, score_readout="mean")["answers"]
    assert sent[0].headers["content-encoding"] == "zstd"
    assert reply.nouls["refund"].noul == pytest.approx(expected["refund"]["noul"])
    assert reply.choices["team"].choice == expected["team"]["choice"]
    assert reply.choices["team"].confidence == pytest.approx((3 * expected["team"]["confidence"] - 1) / 2)
    assert reply.scores["mood"].score == pytest.approx(expected["mood"]["score"])


def test_a_picture_arrives_as_multipart_or_base64_and_its_placeholder_does_not_matter(serve):
    model = seeing_model(trained_for=["box"])
    url, picture = serve(model), sdk.Image(png())
    expected = model.system_one("See picture 1.", QUESTIONS, [noise_picture()])["answers"]["refund"]["noul"]

    asked = TYPED | {"where": {"type": "box", "instructions": "Where?"}}
    reply = client(url).system_one(f"See {picture}.", asked, assets={str(picture): picture})
    assets = {"@@": {"type": "image", "format": "png", "data_base64": base64.b64encode(png()).decode()}}
    inline = post(url, json=BODY | {"state": "See @@.", "assets": assets}).json()

    assert [reply.nouls["refund"].noul, inline["answers"]["refund"]["noul"]] == pytest.approx([expected] * 2, abs=1e-5)
    assert reply.answers["where"].box.left < reply.answers["where"].box.right


def test_the_client_raises_its_own_errors_and_sees_the_digest(serve, artifact):
    model = SystemOneModel.from_pretrained(artifact)
    url = serve(model, api_key="secret")

    with pytest.raises(sdk.TypeSafeAuthenticationError):
        client(url, "wrong").system_one(STATE, TYPED)
    with pytest.raises(sdk.TypeSafeUnprocessableEntityError, match="context is 2048") as error:
        client(url, "secret").system_one("x y " * 3000, TYPED)
    assert error.value.request_id
    assert client(url, "secret").models.list().models[0].name == "tiny"
    listed = httpx2.get(f"{url}/v1/models", headers={"Authorization": "Bearer secret"}).json()
    assert listed["models"][0]["x_manifest_sha256"] == model.manifest_sha256
    statuses = [httpx2.get(url + path).status_code for path in ("/health", "/docs", "/v1/models", "/metrics")]
    assert statuses == [200, 200, 401, 401]


def test_the_further_types_are_served_and_set_attention_reads_each_question_alone(serve):
    model = tiny_model(attention="set")
    found = post(serve(model), json=BODY | {"questions": EVERY_TYPE}).json()["answers"]
    expected = model.system_one(STATE, EVERY_TYPE, set_size=1)["answers"]
    for name in ("refund", "who", "paid", "when", "age"):
        assert_same(found[name], expected[name])
    assert found["topics"]["x_choices"] == expected["topics"]["choices"]


def with_asset(**asset):
    return {"json": BODY | {"assets": {"@": asset}}}


def encoded(encoding, content):
    return {"content": content, "headers": {"content-encoding": encoding}}


def multipart(content, boundary="; boundary=b"):
    return {"content": content, "headers": {"content-type": f"multipart/form-data{boundary}"}}


BAD_REQUESTS = [
    ({"content": b'{"state": '}, 422, "Invalid JSON"),
    ({"content": b"\xff\xfe"}, 422, "Invalid JSON"),
    ({"content": b"[" * 50_000}, 422, "Invalid JSON"),
    ({"content": json.dumps(BODY | {"state": "\ud800"})}, 422, "Invalid JSON"),
    ({"content": json.dumps(BODY | {"state": [float("nan")]})}, 422, "not a JSON value"),
    ({"json": BODY | {"questions": {"q": QUESTIONS["refund"] | {"typo": 1}}}}, 422, "unknown field 'typo'"),
    ({"json": BODY | {"questions": dict.fromkeys("abcde", QUESTIONS["refund"])}}, 422, "at most 4 questions"),
    ({"json": BODY | {"state": "x y " * 300}}, 422, "the limit is 500"),
    ({"json": BODY | {"state": "x" * 9000}}, 422, "past the limit of 500 tokens"),
    ({"json": BODY | {"state": "x" * 200_000}}, 413, "100,000 bytes"),
    ({"content": iter([b" " * 60_000] * 2)}, 413, "100,000 bytes"),
    (encoded("zstd", zstd.compress(b" " * 10**8)), 413, "100,000 bytes"),
    (encoded("gzip", gzip.compress(b" " * 10**7)), 413, "100,000 bytes"),
    (encoded("zstd", zstd.compress(json.dumps(BODY).encode())[:-5]), 422, "valid zstd"),
    (encoded("gzip", b"plain"), 422, "valid gzip"),
    (encoded("br", b"x"), 415, "zstd or gzip"),
    (multipart(b"junk"), 422, "multipart"),
    (multipart(b"junk", ""), 422, "boundary"),
    (multipart(b"--b\r\n\r\nno headers\r\n--b--\r\n"), 422, "multipart"),
    ({"files": {"other": b"x"}}, 422, "named 'request'"),
    (with_asset(part="absent"), 422, "no part named"),
    (with_asset(path="picture.png"), 422, "paths and URLs are never read"),
    (with_asset(data_base64="not base64!"), 422, "asset cannot be used"),
    (with_asset(data_base64=base64.b64encode(png()[:200]).decode()), 422, "cannot be read as image"),
    (with_asset(type="audio", data_base64="AAAA"), 422, "cannot take audio"),
]


def test_bad_requests_are_refused_with_their_cause(serve):
    url = serve(seeing_model(), body_bytes=100_000, questions=4, tokens=500)
    for request, status, message in BAD_REQUESTS:
        reply = post(url, **request)
        assert (reply.status_code, message in str(reply.json()["detail"])) == (status, True), reply.text
    assert post(url, json=BODY).status_code == 200


def test_instructions_that_look_like_an_audio_file_are_only_text(serve, model):
    instructions = {"type": "audio", "path": "question.wav"}
    found = post(serve(model), json=BODY | {"questions": {"q": {"type": "noul", "instructions": instructions}}}).json()
    expected = model.system_one(STATE, {"q": {"type": "noul", "instructions": json.dumps(instructions)}})
    assert_same(found["answers"], expected["answers"])


def test_jevcompat_passes_every_requirement(serve, tmp_path):
    url = serve(SystemOneModel.from_backbone(tiny_backbone(), tiny_tokenizer()), api_key="secret")
    command = [TOOLS / "jevcompat", "test", url, "--key", "secret", "--json", tmp_path / "report.json"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout
    assert '"fail"' not in (tmp_path / "report.json").read_text()


def test_schemathesis_finds_no_server_error(serve, tmp_path):
    url = serve(seeing_model(trained_for=["box", "boxes"]))
    checks = ["--checks", "not_a_server_error,response_schema_conformance"]
    command = [TOOLS / "schemathesis", "run", f"{url}/openapi.json", "--seed", "0", "--max-examples", "150", *checks]
    result = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
    assert result.returncode == 0, result.stdout[-3000:]
    assert 'system_one_requests_total{status="200"}' in httpx2.get(f"{url}/metrics").text
