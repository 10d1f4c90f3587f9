"""The service's other work, in small collections and in large ones."""

from __future__ import annotations

import argparse
import json
import re
import subprocess
import time
from base64 import b64encode
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

from galleries import MILLION, bits, template, write_lines
from peers import Bits
from service import BINARY, KEY, Service, median_ms, print_table, running, seconds

VERIFIED_SUBJECTS = 1000


def verifies_a_second(service: Service, key: str, gallery: Bits, scratch: Path) -> float:
    """From 32 connections, each call for the next subject."""
    bodies = ", ".join(f"'{json.dumps(template(face))}'" for face in gallery[:VERIFIED_SUBJECTS])
    script = scratch / "verify.lua"
    script.write_text(
        f"""bodies, n = {{{bodies}}}, 0
        function request()
          n = (n + 1) % #bodies
          return wrk.format('POST', '/v1/collections/default/subjects/s' .. n .. '/verify', nil, bodies[n + 1])
        end"""
    )
    command = ["wrk", "-t1", "-c32", "-d3s", "-s", str(script), "-H", f"Authorization: Bearer {key}"]
    report = subprocess.check_output([*command, f"http://{service.address}"], text=True)
    assert "Non-2xx" not in report, report
    [rate] = re.findall(r"Requests/sec: +(\S+)", report)
    return float(rate)


def verifies(options: argparse.Namespace, scratch: Path) -> None:
    gallery = bits(options, "neural", "gallery")[:100_000]
    lines = write_lines(scratch / "lines.jsonl", gallery)
    binaries = {"This build": BINARY} | ({"The other": options.other_build} if options.other_build else {})
    with ExitStack() as stack:
        doors = {}
        for number, (name, binary) in enumerate(binaries.items()):
            service = stack.enter_context(running(scratch / str(number), binary, models=options.models))
            service.command("import", lines)
            doors[name] = service, service.door_key()
        turns = [{name: verifies_a_second(*door, gallery, scratch) for name, door in doors.items()} for _ in range(5)]
    rows = [[name, f"{median(turn[name] for turn in turns):,.0f}"] for name in binaries]
    print_table(["Verify by template, with a `match` key", "A second"], rows)


def calls_at(service: Service, size: int, gallery: Bits, scratch: Path) -> dict[str, float]:
    name, spare = f"of{size}", np.random.default_rng(0).integers(0, 256, (40, 240), dtype=np.uint8)
    service.command("import", write_lines(scratch / "lines.jsonl", gallery[:size]), "--collection", name)

    def ms(method: str, path: str, body: Any = lambda _: b"", runs: int = 20) -> float:
        return median_ms(lambda n: service.raw(method, f"{name}{path.format(n=n)}", body(n)), range(runs))

    renamings = [(name, "renamed"), ("renamed", name)] * 5
    ms("POST", "/identify", lambda n: template(spare[n]))
    return {
        "Read the collection": ms("GET", ""),
        "List 100 subjects": ms("GET", "/subjects"),
        "Search names for the first time": ms("GET", "/subjects?search=nobody", runs=1),
        "Search names, finding none": ms("GET", "/subjects?search=nobody"),
        "Search names, finding most": ms("GET", "/subjects?search=1"),
        "Verify a template": ms("POST", "/subjects/s{n}/verify", lambda n: template(gallery[n])),
        "Enroll": ms("POST", "/subjects/new{n}/faces", lambda n: template(spare[n])),
        "Enroll with `unique`": ms("POST", "/subjects/one{n}/faces?unique=true", lambda n: template(spare[20 + n])),
        "Rename": ms("PATCH", "/subjects/new{n}", lambda n: {"name": f"renamed{n}"}),
        "Merge": ms("PATCH", "/subjects/renamed{n}", lambda n: {"name": f"one{n}", "merge": True}),
        "Delete a subject": ms("DELETE", "/subjects/one{n}"),
        "A page of duplicates": ms("GET", "/duplicates", runs=1),
        "Export": seconds(lambda: service.command("export", scratch / "lines.jsonl", "--collection", name)) * 1000,
        "Rename the collection": median_ms(lambda pair: service.call("PATCH", pair[0], {"name": pair[1]}), renamings),
        "Delete the collection": ms("DELETE", "", runs=1),
    }


def calls(options: argparse.Namespace, scratch: Path) -> None:
    gallery, sizes = bits(options, "neural", "gallery"), [1000, 100_000, MILLION]
    with running(scratch / "calls", models=options.models) as service:
        columns = [calls_at(service, size, gallery, scratch) for size in sizes]
    rows = ([call, *(f"{column[call]:,.1f}" for column in columns)] for call in columns[0])
    print_table(["Milliseconds", *(f"{size:,} faces" for size in sizes)], rows)


def large(options: argparse.Namespace, scratch: Path) -> None:
    """Of `neural` features from the Gaussian of real ones, one face for each subject."""
    faces, rng = options.large * MILLION, np.random.default_rng(0)
    with running(scratch / "large", models=options.models) as service:
        empty = service.resident_bytes()
        photos = sorted(options.faces.glob("*/*"))
        encoded = [service.call("POST", "default/encode", path.read_bytes())["faces"] for path in photos]
        real = np.array([each[0]["features"] for each in encoded if each])
        model = service.call("GET", "default")["model"]

        def made_up(count: int) -> Any:
            drawn = rng.multivariate_normal(real.mean(axis=0), np.cov(real.T), count, method="cholesky")
            return drawn / np.linalg.norm(drawn, axis=1, keepdims=True)

        def lines() -> Iterator[str]:
            for first in range(0, faces, 10_000):
                for number, values in enumerate((made_up(10_000) * 32767).astype("<i2"), first):
                    stored = {"model": model, "values": b64encode(values.tobytes()).decode()}
                    yield json.dumps({"subject": f"s{number}", "stored_features": stored}) + "\n"

        file = scratch / "large.jsonl"
        with file.open("w") as out:
            out.writelines(lines())
        rows = [["Memory with no faces", f"{empty / 1e6:.0f} MB"]]
        rows.append(["Import", f"{seconds(lambda: service.command('import', file)):.0f} s"])
        started, enrolled = time.perf_counter(), 0
        while service.call("GET", "default")["renorm"]:
            face = {"features": made_up(1)[0].tolist()}
            service.call("POST", f"default/subjects/new{enrolled}/faces", face)
            assert service.call("POST", "default/identify", face)["faces"][0]["subject"] == f"new{enrolled}"
            enrolled += 1
            time.sleep(1)
        took, collection = time.perf_counter() - started, service.call("GET", "default")
        assert (collection["norm"], collection["faces"]) == (2, faces + enrolled)
        rows.append([f"Renorm, with {enrolled} faces enrolled and found meanwhile", f"{took:.0f} s"])
    started = time.perf_counter()
    with running(scratch / "large", models=options.models) as service:
        rows.append(["Restart to ready, PostgreSQL's start included", f"{time.perf_counter() - started:.1f} s"])
        rows.append(["Further memory for each face", f"{(service.resident_bytes() - empty) / faces:.0f} bytes"])
        probes = [{"features": each.tolist()} for each in real[:32]]
        for what, key in [("the decision", service.door_key()), ("five candidates", KEY)]:
            ms = median_ms(partial(service.raw, "POST", "default/identify", key=key), probes)
            rows.append([f"Identify, for {what}", f"{ms:.1f} ms"])
        searches = [seconds(lambda: service.raw("GET", "default/subjects?search=nobody")) for _ in range(2)]
        rows.append(["Search names: the first time, and again", f"{searches[0]:.1f} s, {searches[1] * 1000:.0f} ms"])
    print_table([f"{faces:,} faces, on all cores", ""], rows)
