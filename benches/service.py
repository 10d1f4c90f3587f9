"""Runs the release build of Likeness for a measurement, and talks to it over one kept-alive connection."""

from __future__ import annotations

import json
import os
import subprocess
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from http.client import HTTPConnection
from pathlib import Path
from statistics import median
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
BINARY = ROOT / "target/release/likeness"
KEY = "the-admin-key-of-the-benchmarks"

Body = bytes | dict[str, Any] | Iterable[bytes]


class Refused(Exception):
    """The service answered with a problem document."""


class Service:
    def __init__(self, process: subprocess.Popen[str], address: str) -> None:
        self.process, self.address = process, address
        self.connection = HTTPConnection(address)
        self.last_call = time.monotonic()

    def raw(self, method: str, path: str, body: Body = b"", key: str = KEY) -> bytes:
        """`path` is under /v1/collections/, unless it starts with a slash."""
        # The service hangs up on a connection that has been idle for 75 s.
        if time.monotonic() - self.last_call > 60:
            self.connection.close()
        url = path if path.startswith("/") else f"/v1/collections/{path}"
        data = json.dumps(body).encode() if isinstance(body, dict) else body
        self.connection.request(method, url, data, {"Authorization": f"Bearer {key}"})
        response = self.connection.getresponse()
        reply = response.read()
        self.last_call = time.monotonic()
        if response.status >= 400:
            raise Refused(reply.decode())
        return reply

    def call(self, method: str, path: str, body: Body = b"", key: str = KEY) -> Any:
        return json.loads(self.raw(method, path, body, key) or "null")

    def door_key(self) -> str:
        return str(self.call("POST", "/v1/keys", {"role": "match"})["key"])

    def resident_bytes(self) -> int:
        return int(subprocess.check_output(["ps", "-o", "rss=", "-p", str(self.process.pid)])) * 1024

    def command(self, *arguments: str | Path) -> None:
        target = ["--url", f"http://{self.address}", "--key", KEY]
        subprocess.run([BINARY, *arguments, *target], check=True, capture_output=True)


@contextmanager
def running(data_dir: Path, binary: Path = BINARY, **settings: object) -> Iterator[Service]:
    """Enters once the service is ready."""
    variables = {f"LIKENESS_{name.upper()}": str(value) for name, value in settings.items() if value is not None}
    environment = {"PATH": os.environ["PATH"], "HF_HUB_OFFLINE": "1"}
    environment |= {"LIKENESS_ADMIN_KEY": KEY, "LIKENESS_LOG": "warn", **variables}
    command = [str(binary), "--data-dir", str(data_dir), "--listen", "127.0.0.1:0"]
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout
            service = Service(process, process.stdout.readline().split("//")[1].strip())
            while not is_ready(service):
                time.sleep(0.01)
            yield service
        finally:
            process.terminate()


def is_ready(service: Service) -> bool:
    try:
        return bool(service.raw("GET", "/readyz"))
    except Refused:
        return False


def seconds(job: Callable[[], object]) -> float:
    started = time.perf_counter()
    job()
    return time.perf_counter() - started


def median_ms(job: Callable[[Any], object], inputs: Iterable[Any]) -> float:
    return median(seconds(partial(job, each)) for each in inputs) * 1000


def print_table(heading: list[str], rows: Iterable[list[str]]) -> None:
    for row in [heading, ["---"] * len(heading), *rows]:
        print("|", " | ".join(row), "|", flush=True)
    print()


def ratio(ours: float, peer: float) -> list[str]:
    return [f"{ours:,.1f} ms", f"{peer:,.1f} ms", f"{peer / ours:.2f}x"]
