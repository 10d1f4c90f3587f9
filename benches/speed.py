"""Likeness beside its peers, in one run. Prints the tables of docs/speed.md."""

from __future__ import annotations

import argparse
import json
import re
import subprocess
import tempfile
import time
from base64 import b64encode
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import product
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

import peers
from peers import Bits
from service import KEY, ROOT, Refused, Service, median_ms, print_table, running, seconds

MILLION = 1_000_000
RATIOS = ["One thread each", "Likeness", "Peer", "Ratio"]


def library(*arguments: str | Path) -> Any:
    command = ["cargo", "bench", "--quiet", "--bench", "search", "--", *map(str, arguments)]
    return json.loads(subprocess.check_output(command, cwd=ROOT))


def bits(options: argparse.Namespace, name: str) -> Bits:
    if not (options.cache / "gallery.bin").exists():
        library("prepare", options.faces, options.cache, str(MILLION))
    return np.fromfile(options.cache / f"{name}.bin", np.uint8).reshape(-1, 240)


def template(face: Bits) -> dict[str, Any]:
    return {"template": {"norm": 1, "bits": b64encode(face.tobytes()).decode()}}


def write_lines(file: Path, gallery: Bits, first: int = 0) -> Path:
    with file.open("w") as out:
        out.writelines(
            json.dumps({"subject": f"s{n}", **template(face)}) + "\n" for n, face in enumerate(gallery, first)
        )
    return file


def ratio(what: str, ours: float, peer: float) -> list[str]:
    return [what, f"{ours:.1f} ms", f"{peer:.1f} ms", f"{peer / ours:.2f}x"]


def scans(options: argparse.Namespace, _: Path) -> None:
    gallery, probes = bits(options, "gallery"), bits(options, "probes")
    kernels = {each["kernel"]: each["ms"] for each in library("time", options.cache)}
    name, ours = next(iter(kernels.items()))
    one, batch = peers.faiss_ms(gallery, probes)
    rows = [
        ratio(f"One probe, 1M faces ({name}), against faiss", ours["one"], one),
        ratio("The same with nothing skipped", ours["one_exact"], one),
        ratio("64 probes at once, against faiss's batch", ours["batch"], batch),
    ]
    if "avx2" in kernels:
        held = peers.faiss_ms(gallery, probes, "AVX2")[0]
        rows.append(ratio("One probe, both held to AVX2", kernels["avx2"]["one"], held))
    print_table(RATIOS, rows)
    agreement = library("agree", options.cache)
    print(f"Another winner than the exact scan's: {agreement['other_winner']} of {agreement['probes']} probes.")
    print(f"Candidates 2 to 5 of the exact scan that were found: {agreement['lower_found']:.2%}.\n")


def photos(options: argparse.Namespace, scratch: Path) -> None:
    files = [path.read_bytes() for path in sorted(options.faces.glob("*/*"))]
    pipelines = {"OpenCV": peers.opencv(options.models, scratch), "dlib": peers.dlib_pipeline()}
    with running(scratch / "photos", workers=1, models=options.models) as service:
        for engine in ["gabor", "neural"]:
            service.call("PUT", engine, {"engine": engine})
            for number, photo in enumerate(files[200:]):
                if number < 1000 or service.call("GET", engine)["faces"] < 1000:
                    with suppress(Refused):
                        service.call("POST", f"{engine}/subjects/s{number}/faces?face=main", photo)
            pipelines[engine] = partial(service.raw, "POST", f"{engine}/identify")
        # In turns of 20 photos, so that all four meet the same state of the machine.
        times: dict[str, list[float]] = {name: [] for name in pipelines}
        for start, name in product(range(0, 200, 20), pipelines):
            times[name] += [seconds(partial(pipelines[name], photo)) for photo in files[start : start + 20]]
        ms = {name: median(each) * 1000 for name, each in times.items()}
        what = "Identify an LFW photo among 1,000 through HTTP: `{}` against {}"
        pairs = [(engine, peer) for engine in ["gabor", "neural"] for peer in ["OpenCV", "dlib"]]
        rows = [ratio(what.format(engine, peer), ms[engine], ms[peer]) for engine, peer in pairs]
        if options.large_photo:
            large = options.large_photo.read_bytes()
            alone = library("decode", options.large_photo)
            for name, runs in [("gabor", 25), ("neural", 7), ("OpenCV", 3)]:
                ms[name] = median_ms(pipelines[name], [large] * runs)
            rows += [
                ratio(f"A 13 MP JPEG: `{engine}` against OpenCV", ms[engine], ms["OpenCV"])
                for engine in ["gabor", "neural"]
            ]
            for kind, decoding in alone.items():
                rows.append(ratio(f"A 13 MP JPEG: `gabor` against only decoding it to {kind}", ms["gabor"], decoding))
    print_table(RATIOS, rows)


def verifies_a_second(service: Service, face: Bits, key: str, scratch: Path) -> str:
    script = scratch / "verify.lua"
    script.write_text(f"wrk.method = 'POST'\nwrk.body = '{json.dumps(template(face))}'")
    url = f"http://{service.address}/v1/collections/default/subjects/s0/verify"
    command = ["wrk", "-t1", "-c32", "-d5s", "-s", str(script), "-H", f"Authorization: Bearer {key}", url]
    report = subprocess.check_output(command, text=True)
    assert "Non-2xx" not in report, report
    [rate] = re.findall(r"Requests/sec: +(\S+)", report)
    return f"{float(rate):,.0f} a second"


def million(options: argparse.Namespace, scratch: Path) -> None:
    gallery, probes, data_dir = bits(options, "gallery"), bits(options, "probes"), scratch / "million"
    lines = write_lines(scratch / "million.jsonl", gallery)

    def identify_ms(service: Service) -> float:
        return median_ms(lambda probe: service.raw("POST", "default/identify", template(probe)), probes[:64])

    with running(data_dir) as service:
        empty = service.resident_bytes()
        rows = [["Memory with no faces", f"{empty / 1e6:.0f} MB"]]
        rows.append(["Importing 1M templates", f"{seconds(lambda: service.command('import', lines)):.1f} s"])
        identify_ms(service)
        # Freed memory goes back to the system every ten seconds.
        time.sleep(11)
        rows.append(["Memory per face after the import", f"{(service.resident_bytes() - empty) / MILLION:.0f} bytes"])
    started = time.perf_counter()
    with running(data_dir) as service:
        rows.append(["Restart to ready, PostgreSQL's start included", f"{time.perf_counter() - started:.1f} s"])
        rows.append(["Memory per face after the restart", f"{(service.resident_bytes() - empty) / MILLION:.0f} bytes"])
        rows.append(["Identify by template", f"{identify_ms(service):.1f} ms"])
        door = service.call("POST", "/v1/keys", {"role": "match"})["key"]
        rows.append(["Verify by template, `match` key", verifies_a_second(service, gallery[0], door, scratch)])
        rows.append(["Verify by template, admin key", verifies_a_second(service, gallery[0], KEY, scratch)])
    with running(data_dir, workers=1) as service:
        ours, what = identify_ms(service), "Identify by template among 1M through HTTP, against {}"
        others = {"faiss": peers.faiss_ms(gallery, probes)[0], "pgvector": peers.pgvector_ms(data_dir, probes)}
        print_table(RATIOS, [ratio(what.format(name), ours, peer) for name, peer in others.items()])
        service.call("PATCH", "default", {"index": "postgres"})
        found, truth = [], []
        for probe in probes[:32]:
            candidates = service.call("POST", "default/identify", template(probe))["faces"][0]["candidates"]
            found += [round(candidate["distance"] * 1920) for candidate in candidates]
            truth += sorted(np.bitwise_count(gallery.view(np.uint64) ^ probe.view(np.uint64)).sum(axis=1))[:5]
        recall = np.mean(np.equal(found, truth))
        rows.append(["Identify with `index: postgres`", f"{identify_ms(service):.0f} ms, recall at 5 {recall:.0%}"])
    print_table(["1M faces, both cores", ""], rows)


def calls_at(service: Service, size: int, gallery: Bits, scratch: Path) -> dict[str, float]:
    name, spare = f"of{size}", np.random.default_rng(0).integers(0, 256, (40, 240), dtype=np.uint8)
    service.command("import", write_lines(scratch / "lines.jsonl", gallery[:size]), "--collection", name)

    def ms(method: str, path: str, body: Any = lambda _: b"", runs: int = 20) -> float:
        return median_ms(lambda n: service.raw(method, f"{name}{path.format(n=n)}", body(n)), range(runs))

    ms("POST", "/identify", lambda n: template(spare[n]))
    return {
        "Read the collection": ms("GET", ""),
        "List 100 subjects": ms("GET", "/subjects"),
        "Search names, finding none": ms("GET", "/subjects?search=nobody", runs=3),
        "Enroll": ms("POST", "/subjects/new{n}/faces", lambda n: template(spare[n])),
        "Enroll with `unique`": ms("POST", "/subjects/one{n}/faces?unique=true", lambda n: template(spare[20 + n])),
        "Rename": ms("PATCH", "/subjects/new{n}", lambda n: {"name": f"renamed{n}"}),
        "Merge": ms("PATCH", "/subjects/renamed{n}", lambda n: {"name": f"one{n}", "merge": True}),
        "Delete a subject": ms("DELETE", "/subjects/one{n}"),
        "A page of duplicates": ms("GET", "/duplicates", runs=1),
        "Export": seconds(lambda: service.command("export", scratch / "lines.jsonl", "--collection", name)) * 1000,
        "Delete the collection": ms("DELETE", "", runs=1),
    }


def calls(options: argparse.Namespace, scratch: Path) -> None:
    gallery, sizes = bits(options, "gallery"), [1000, 100_000, MILLION]
    with running(scratch / "calls") as service:
        columns = [calls_at(service, size, gallery, scratch) for size in sizes]
    rows = ([call, *(f"{column[call]:,.1f}" for column in columns)] for call in columns[0])
    print_table(["Milliseconds", *(f"{size:,} faces" for size in sizes)], rows)


def renorm(options: argparse.Namespace, scratch: Path) -> None:
    """Of model graphs that are blends of real ones, with enrolling and identifying going on."""
    faces, rng = 100_000, np.random.default_rng(0)
    with running(scratch / "renorm") as service:
        encoded = [
            service.call("POST", "default/encode", path.read_bytes())
            for path in sorted(options.faces.glob("*/*"))[:400]
        ]
        real = np.array([each["faces"][0]["graph"] for each in encoded if each["faces"]]).reshape(-1, 1920)
        model = service.call("GET", "default")["model"]

        def blend() -> Any:
            return real[rng.integers(len(real), size=48), :].reshape(48, 48, 40)[range(48), range(48)]

        def lines() -> Iterator[bytes]:
            for number in range(faces):
                stored = {"model": model, "values": b64encode((blend() * 32767).astype("<i2").tobytes()).decode()}
                yield json.dumps({"subject": f"s{number}", "stored_features": stored}).encode() + b"\n"

        def load(client: Service) -> int:
            """Raises if a call fails or a new face is not found."""
            count = 0
            while client.call("GET", "default")["renorm"] and count < 100_000:
                face = {"graph": blend().tolist()}
                client.call("POST", f"default/subjects/new{count}/faces", face)
                assert client.call("POST", "default/identify", face)["faces"][0]["subject"] == f"new{count}"
                count += 1
            return count

        service.call("POST", "default/import", lines())
        started = time.perf_counter()
        enrolled = load(service)
        took, collection = time.perf_counter() - started, service.call("GET", "default")
        assert (collection["norm"], collection["faces"]) == (2, faces + enrolled)
    print(f"A renorm of {faces:,} faces took {took:.0f} s, with {enrolled} enrollments and as many identifications")
    print("meanwhile; no call failed and no face was lost.\n")


PARTS = {part.__name__: part for part in [scans, photos, million, calls, renorm]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("faces", type=Path, help="LFW photos as <subject>/<image>, at least 1,300")
    parser.add_argument("--models", type=Path, required=True, help="the folder with YuNet and SFace")
    parser.add_argument("--large-photo", type=Path, help="a 13 megapixel JPEG of a face")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--cache", type=Path, default=ROOT / "target/benchmark-gallery")
    options = parser.parse_args()
    options.faces, options.large_photo = options.faces.resolve(), options.large_photo and options.large_photo.resolve()
    for name in options.only:
        with tempfile.TemporaryDirectory() as scratch:
            PARTS[name](options, Path(scratch))


if __name__ == "__main__":
    main()
