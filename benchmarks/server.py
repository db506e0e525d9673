"""32 loopback clients beside `system_one_batch` on the same requests, then ten times as many for the memory.

python -m benchmarks.server ARTIFACT
"""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any
from urllib.request import Request, urlopen

import typer

from benchmarks.measuring import in_turns, resident_mib
from system_one.wrapping.loading import load_model

CLIENTS = 32
QUESTIONS = {"late": {"type": "noul", "instructions": "Is the parcel late?"}}


def main(artifact: Path, requests: int = 64) -> None:
    states = [f"Parcel {n} was due {n % 9} days ago." for n in range(requests)]
    model, found = load_model(str(artifact)), {}

    def direct() -> None:
        found["direct"] = model.system_one_batch([(state, QUESTIONS) for state in states])

    def ask(state: str) -> Any:
        body = json.dumps({"state": state, "questions": QUESTIONS}).encode()
        with urlopen(Request(f"{url}/v1/systemone", body, {"Content-Type": "application/json"}), timeout=3600) as reply:
            return json.load(reply)

    def served(times: int = 1) -> None:
        with ThreadPoolExecutor(CLIENTS * times) as clients:
            replies = list(clients.map(ask, states * times))
        pairs = zip(replies, found["direct"] * times, strict=True)
        if not all(abs(a["answers"]["late"]["noul"] - b["answers"]["late"]["noul"]) <= 1e-4 for a, b in pairs):
            raise SystemExit("A reply does not match its request.")

    command = [sys.executable, "-m", "system_one", "serve", str(artifact), "--port=0", f"--max-queue={10 * CLIENTS}"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            url = next(line for line in server.stderr or () if line.startswith("Serving")).split()[-1]
            ask(states[0])
            model.system_one(states[0], QUESTIONS)
            batch, clients = in_turns(direct, served, rounds=3)
            print(f"Requests a second: {requests / batch:.2f} in one batch, {requests / clients:.2f} served.")
            print(f"The clients get {batch / clients:.0%} of the batch's throughput, and every reply matches.")
            before = resident_mib("VmHWM", server.pid)
            served(10)
            after = resident_mib("VmHWM", server.pid)
            print(f"Peak memory: {before:.0f} MiB, then {after:.0f} MiB at ten times the load.")
        finally:
            server.terminate()


if __name__ == "__main__":
    typer.run(main)
