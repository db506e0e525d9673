import json
import re
import signal
import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx2
import pytest
import typesafe_sdk as sdk
from prometheus_client.parser import text_string_to_metric_families

from tests.system_one.server.test_protocol import BODY, TYPED, client, post
from tests.system_one.tiny import QUESTIONS, tiny_model


def metric(url, name):
    families = text_string_to_metric_families(httpx2.get(f"{url}/metrics").text)
    return sum(sample.value for family in families for sample in family.samples if sample.name == f"system_one_{name}")


class Gate:
    """Holds a model inside its first batch, and fails any batch with the state "poison"."""

    def __init__(self):
        self.model, self.entered, self.opened, self.states = (
            tiny_model(content_free=False),
            *(threading.Event() for _ in "ab"),
            [],
        )
        backend = self.model.engine.backend
        self.read, backend.read = backend.read, self

    def __call__(self, jobs):
        self.entered.set()
        assert self.opened.wait(120)
        self.states += [job.state.text for job in jobs]
        if any(job.state.text == "poison" for job in jobs):
            raise RuntimeError("out of memory")
        self.read(jobs)


@pytest.fixture
def gate():
    gate = Gate()
    yield gate
    gate.opened.set()


@pytest.fixture
def send():
    with ThreadPoolExecutor(16) as pool:
        yield lambda url, state: pool.submit(post, url, json=BODY | {"state": state})


def raw_request(url, state):
    body = json.dumps(BODY | {"state": state}).encode()
    connection = socket.create_connection(("127.0.0.1", httpx2.URL(url).port))
    return connection, b"POST /v1/systemone HTTP/1.1\r\nHost: x\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body)


@pytest.mark.parametrize(
    ("bad", "status"), [("x y " * 3000, 422), ("poison", 500)], ids=["too long", "fails in the model"]
)
def test_waiting_requests_share_a_batch_and_a_bad_one_fails_alone(serve, send, gate, model, wait_until, bad, status):
    url, states = serve(gate.model), [f"state {n}" for n in range(6)]
    send(url, "first")
    gate.entered.wait(120)
    futures = [send(url, state) for state in (*states[:3], bad, *states[3:])]
    wait_until(lambda: metric(url, "requests_admitted") == 8)
    gate.opened.set()

    assert futures.pop(3).result().status_code == status
    found = [future.result().json()["answers"]["refund"]["noul"] for future in futures]
    assert metric(url, "batch_requests_count") == 2
    assert found == pytest.approx(
        [gate.model.system_one(s, QUESTIONS)["answers"]["refund"]["noul"] for s in states], abs=1e-5
    )


def test_a_full_queue_answers_429_with_retry_after(serve, send, gate, wait_until):
    url = serve(gate.model, queue=2)
    accepted = [send(url, "a"), send(url, "b")]
    wait_until(lambda: metric(url, "requests_admitted") == 2)

    with pytest.raises(sdk.TypeSafeRateLimitError) as error:
        client(url).system_one("c", TYPED)

    assert error.value.headers["retry-after"] == "1"
    gate.opened.set()
    assert [future.result().status_code for future in accepted] == [200, 200]
    assert post(url, json=BODY).status_code == 200


def test_work_whose_client_has_gone_is_dropped(serve, send, gate, wait_until):
    url = serve(gate.model)
    send(url, "first")
    gate.entered.wait(120)
    connection, request = raw_request(url, "abandoned")
    connection.sendall(request)
    wait_until(lambda: metric(url, "requests_admitted") == 2)
    connection.close()
    wait_until(lambda: metric(url, "requests_admitted") == 1)
    gate.opened.set()

    assert send(url, "last").result().status_code == 200
    assert set(gate.states) == {"first", "last"}


def test_a_body_that_never_arrives_gives_up_its_place(serve, model):
    connection, request = raw_request(serve(model, upload_seconds=1), "slow")
    with connection:
        connection.sendall(request[:-1])
        assert connection.recv(100).startswith(b"HTTP/1.1 408")


def test_the_command_binds_loopback_and_sigterm_finishes_what_was_accepted(artifact, stranger, wait_until):
    with stranger.start("-m", "system_one", "serve", artifact, "--port", "0") as server:
        wait_until(lambda: re.search("Serving.*\n", server.stderr))
        url = re.search("Serving.*", server.stderr)[0].split()[-1]
        assert url.startswith("http://127.0.0.1:")
        connection, request = raw_request(url, "accepted")
        connection.sendall(request[:-1])
        wait_until(lambda: metric(url, "requests_admitted") == 1)

        server.send_signal(signal.SIGTERM)
        wait_until(lambda: refuses_connections(url))
        connection.sendall(request[-1:])

        assert connection.recv(100).startswith(b"HTTP/1.1 200")
        connection.close()
        server.wait(120)


def refuses_connections(url):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", httpx2.URL(url).port)) != 0


def test_a_port_in_use_is_named(cli, artifact):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = cli("serve", artifact, "--port", taken.getsockname()[1])
    assert (result.exit_code, "Choose another --port" in result.stderr) == (2, True)
