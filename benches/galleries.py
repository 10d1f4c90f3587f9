"""The galleries that `benches/search` makes, and how they are sent to the service."""

from __future__ import annotations

import argparse
import json
import subprocess
from base64 import b64encode
from pathlib import Path
from typing import Any

import numpy as np

from peers import SFACE, YUNET, Bits
from service import ROOT

MILLION = 1_000_000
ENGINES = ["neural", "gabor"]


def library(*arguments: str | Path) -> Any:
    command = ["cargo", "bench", "--quiet", "--bench", "search", "--", *map(str, arguments)]
    return json.loads(subprocess.check_output(command, cwd=ROOT))


def prepared(options: argparse.Namespace, engine: str) -> Path:
    folder: Path = options.cache / engine
    if not (folder / "gallery.bin").exists():
        networks = [options.models / YUNET, options.models / SFACE] if engine == "neural" else []
        library("prepare", options.faces, folder, str(MILLION), *networks)
    return folder


def bits(options: argparse.Namespace, engine: str, name: str) -> Bits:
    return np.fromfile(prepared(options, engine) / f"{name}.bin", np.uint8).reshape(-1, 240)


def template(face: Bits) -> dict[str, Any]:
    return {"template": {"norm": 1, "bits": b64encode(face.tobytes()).decode()}}


def write_lines(file: Path, gallery: Bits) -> Path:
    with file.open("w") as out:
        out.writelines(json.dumps({"subject": f"s{n}", **template(face)}) + "\n" for n, face in enumerate(gallery))
    return file
