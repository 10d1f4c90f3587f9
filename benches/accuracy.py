"""Accuracy through HTTP, with the service's own finder and landmarks. Prints the first table of docs/accuracy.md."""

from __future__ import annotations

import argparse
import csv
import tempfile
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from random import Random
from typing import Any

import numpy as np

from service import Refused, Service, print_table, running


def subject_faces(service: Service, engine: str, folder: Path) -> tuple[dict[Path, Any], list[str]]:
    """Each photo's first face, if it lies on the subject of `landmarks.csv`, and the figures for finding it."""
    with (folder / "landmarks.csv").open() as file:
        truth = {folder / row[0]: np.array(row[1:], float).reshape(48, 2) for row in list(csv.reader(file))[1:]}
    truth = {path: points for path, points in truth.items() if path.exists()}
    found, errors = {}, []
    for path, points in truth.items():
        for face in service.call("POST", f"{engine}/encode", path.read_bytes())["faces"][:1]:
            box, (nose_x, nose_y) = face["box"], points[16]
            if 0 < nose_x - box["x"] < box["width"] and 0 < nose_y - box["y"] < box["height"]:
                found[path] = {"graph": face["graph"], "features": face["features"]}
                if engine == "gabor":
                    misses = np.linalg.norm(np.array(face["landmarks"]) - points, axis=1)[:24]
                    errors.append(misses.mean() / np.linalg.norm(points[6] - points[12]))
    return found, [f"{len(found)} of {len(truth)}", f"{np.mean(errors):.1%}" if errors else ""]


def decisions(service: Service, engine: str, faces: dict[Path, Any], draws: int) -> list[str]:
    """With one photo of each person enrolled: rank-1, and verify's accepts of the right person."""
    people = defaultdict(list)
    for path in faces:
        people[path.parent.name].append(path)
    nearest, accepted = [], []
    for draw in range(draws):
        service.call("PUT", "draw", {"engine": engine})
        rng = Random(draw)
        enrolled = {name: rng.choice(paths) for name, paths in people.items()}
        for name, path in enrolled.items():
            service.call("POST", f"draw/subjects/{name}/faces", faces[path])
        for path in faces.keys() - enrolled.values():
            name = path.parent.name
            nearest.append(
                service.call("POST", "draw/identify", faces[path])["faces"][0]["candidates"][0]["subject"] == name
            )
            accepted.append(service.call("POST", f"draw/subjects/{name}/verify", faces[path])["match"])
        service.call("DELETE", "draw")
    return [f"{np.mean(nearest):.1%}", f"{np.mean(accepted):.1%}"]


def refusals(service: Service, engine: str, faces: dict[Path, Any]) -> str:
    stored = 0
    service.call("PUT", "guards", {"engine": engine, "keep_features": False})
    for path in faces:
        with suppress(Refused):
            stored += bool(
                service.call("POST", f"guards/subjects/{path.parent.name}/faces?face=main", path.read_bytes())
            )
    service.call("DELETE", "guards")
    return str(len(faces) - stored)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+", help="<subject>/<image> with a landmarks.csv")
    parser.add_argument("--models", type=Path, help="the folder with YuNet and SFace")
    options = parser.parse_args()
    rows = []
    with tempfile.TemporaryDirectory() as scratch, running(Path(scratch), models=options.models) as service:
        for engine in ["gabor", "neural"] if options.models else ["gabor"]:
            service.call("PUT", engine, {"engine": engine})
            for folder in options.folders:
                faces, finding = subject_faces(service, engine, folder)
                deciding = decisions(service, engine, faces, draws=max(1, min(20, 4000 // len(faces))))
                rows.append([f"`{engine}`", folder.name, *finding, refusals(service, engine, faces), *deciding])
    print_table(
        ["Engine", "Set", "Found", "Landmark error", "Refused to enroll", "Rank-1", "Right person accepted"], rows
    )


if __name__ == "__main__":
    main()
