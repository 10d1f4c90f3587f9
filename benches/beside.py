"""How long one collection's verify takes beside each kind of load on others. Prints a table of docs/speed.md."""

from __future__ import annotations

import argparse
import json
import random
import struct
import tempfile
import time
import zlib
from base64 import b64encode
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from service import BINARY, Refused, Service, print_table, running, seconds

SECONDS_PER_LOAD = 6


@dataclass
class Load:
    """Each of `callers` makes its call again and again. The call is given the caller's number."""

    name: str
    callers: int
    call: Callable[[Service, int], object]


def blank_png(width: int, height: int) -> bytes:
    def chunk(kind: bytes, data: bytes) -> bytes:
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    header = struct.pack(">IIBBBBB", width, height, 8, 0, 0, 0, 0)
    rows = zlib.compress(bytes((width + 1) * height))
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", rows) + chunk(b"IEND", b"")


def lines(objects: Iterable[object]) -> bytes:
    return "".join(json.dumps(each) + "\n" for each in objects).encode()


def random_template() -> dict[str, object]:
    return {"template": {"norm": 1, "bits": b64encode(random.randbytes(240)).decode()}}


def loads(service: Service, photo: bytes) -> list[Load]:
    for number in range(16):
        service.call("PUT", f"busy{number}", {})
    service.call("PUT", "crowded", {})
    subjects = ["Ann"] * 25_000 + [f"s{number}" for number in range(25_000)]
    service.call("POST", "crowded/import", lines({"subject": name, **random_template()} for name in subjects))

    def post(path: str, body: bytes) -> Callable[[Service, int], object]:
        return lambda client, caller: client.raw("POST", path.format(caller % 16), body)

    photos = lines({"subject": f"s{number}", "image": b64encode(photo).decode()} for number in range(150))
    templates = lines({"subject": f"s{number}", **random_template()} for number in range(50_000))
    return [
        Load("Nothing", 0, post("", b"")),
        Load("4 callers with a blank PNG of 120 megapixels", 4, post("busy0/identify", blank_png(10_950, 10_950))),
        Load("4 with a PNG of 65,535x1", 4, post("busy0/identify", blank_png(65_535, 1))),
        Load("200 with an LFW photo", 200, post("busy0/identify", photo)),
        Load("128 with an LFW photo, over 16 collections", 128, post("busy{}/identify", photo)),
        Load("24 with a body of 32 MiB", 24, post("busy0/identify", bytes(32 << 20))),
        Load("2 imports of photos", 2, post("busy0/import", photos)),
        Load("8 imports of templates, into 8 collections", 8, post("busy{}/import", templates)),
        Load(
            "64 that verify a subject with 25,000 faces",
            64,
            post("crowded/subjects/Ann/verify", json.dumps(random_template()).encode()),
        ),
        Load("4 that list its duplicates", 4, lambda client, _: client.raw("GET", "crowded/duplicates")),
    ]


def verify_seconds(service: Service, photo: bytes, load: Load) -> list[float]:
    end = time.monotonic() + SECONDS_PER_LOAD

    def keep_calling(caller: int) -> None:
        while time.monotonic() < end:
            with suppress(Refused, ConnectionError):
                load.call(Service(service.process, service.address), caller)
                continue
            time.sleep(0.2)

    times = []
    with ThreadPoolExecutor(load.callers + 1) as callers:
        calling = callers.map(keep_calling, range(load.callers))
        while time.monotonic() < end:
            time.sleep(0.05)
            times.append(seconds(lambda: service.raw("POST", "default/subjects/Ann/verify", photo)))
        list(calling)
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photo", type=Path, help="an LFW photo of one person")
    parser.add_argument("--models", type=Path, required=True, help="the folder with YuNet and SFace")
    parser.add_argument("--binary", type=Path, default=BINARY)
    options = parser.parse_args()
    photo = options.photo.read_bytes()
    rows = []
    with (
        tempfile.TemporaryDirectory() as folder,
        running(Path(folder), options.binary, models=options.models) as service,
    ):
        service.call("POST", "default/subjects/Ann/faces", photo)
        for load in loads(service, photo):
            times = verify_seconds(service, photo, load)
            rows.append([load.name, f"{median(times) * 1000:.0f} ms", f"{max(times) * 1000:.0f} ms"])
    print_table(["Beside", "Median", "Longest"], rows)


if __name__ == "__main__":
    main()
