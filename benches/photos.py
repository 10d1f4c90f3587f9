"""Photos and a camera's frames, through HTTP, beside OpenCV and dlib."""

from __future__ import annotations

import argparse
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import cv2
import numpy as np

import peers
from galleries import ENGINES
from service import Refused, Service, print_table, ratio, running, seconds

Pipeline = Callable[[bytes], Any]
FRAME = (1920, 1080)
# In an LFW photo, about.
FACE_WIDTH = 95
PHOTOS_PER_TURN = 10


def in_turns(pipelines: dict[str, Pipeline], photos: list[bytes]) -> dict[str, float]:
    """Each one's median in milliseconds. They take turns, so that all meet the same state of the machine."""
    times: dict[str, list[float]] = {name: [] for name in pipelines}
    for start in range(0, len(photos), PHOTOS_PER_TURN):
        for name, pipeline in pipelines.items():
            times[name] += [seconds(partial(pipeline, photo)) for photo in photos[start : start + PHOTOS_PER_TURN]]
    return {name: median(each) * 1000 for name, each in times.items()}


def frame(scene: Any, photo: bytes, face_width: int, place: int) -> Any:
    """The scene, with the middle of an LFW photo on it."""
    picture = scene.copy()
    middle = cv2.imdecode(np.frombuffer(photo, np.uint8), cv2.IMREAD_COLOR)[30:220, 55:195]
    scale = face_width / FACE_WIDTH
    head = cv2.resize(middle, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA if scale < 1 else None)
    top, left = 100 + place * 37 % 400, 300 + place * 101 % 900
    picture[top : top + head.shape[0], left : left + head.shape[1]] = head
    return picture


def jpeg(picture: Any) -> bytes:
    return bytes(cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, 85])[1])


def enroll_a_thousand(service: Service, engine: str, files: list[bytes]) -> None:
    service.call("PUT", engine, {"engine": engine})
    for number, photo in enumerate(files):
        if number < 1000 or service.call("GET", engine)["faces"] < 1000:
            with suppress(Refused):
                service.call("POST", f"{engine}/subjects/s{number}/faces?face=main", photo)


def photos(options: argparse.Namespace, scratch: Path) -> None:
    files = [path.read_bytes() for path in sorted(options.faces.glob("*/*"))]
    scenes = [cv2.imread(str(path)) for path in sorted(options.scenes.iterdir())]
    scenes = [cv2.resize(scene, FRAME, interpolation=cv2.INTER_AREA) for scene in scenes]

    def frames(face_width: int) -> list[Any]:
        return [frame(scenes[n % len(scenes)], files[n * 7], face_width, n) for n in range(100)]

    from_a_phone = [jpeg(cv2.resize(each, (4800, 2700))) for each in frames(200)[:10]]
    opencv, shrinking = peers.opencv(options.models, scratch), peers.opencv(options.models, scratch, 640)
    with running(scratch / "photos", workers=1, models=options.models) as service:
        for engine in ENGINES:
            enroll_a_thousand(service, engine, files[200:])
        ours: dict[str, Pipeline] = {f"`{name}`": partial(service.raw, "POST", f"{name}/identify") for name in ENGINES}
        door = {
            "`neural`, `face=main&min_face=120`": partial(service.raw, "POST", "neural/identify?face=main&min_face=120")
        }
        rows = []
        for what, inputs, contenders, others in [
            ("An LFW photo", files[:200], ours, {"OpenCV": opencv, "dlib": peers.dlib_pipeline()}),
            ("A 1080p frame with a face", list(map(jpeg, frames(200))), ours | door, {"OpenCV": shrinking}),
            ("A 1080p frame with none", list(map(jpeg, scenes)) * 5, ours | door, {"OpenCV": shrinking}),
            ("A 13 megapixel JPEG", from_a_phone, ours, {"OpenCV": shrinking}),
        ]:
            ms = in_turns(contenders | others, inputs)
            rows += [[what, name, peer, *ratio(ms[name], ms[peer])] for peer in others for name in contenders]
        print_table(["One thread each", "Likeness with", "Peer", "Likeness", "The peer", "Ratio"], rows)

        def found(pictures: list[Any]) -> list[str]:
            inputs = list(map(jpeg, pictures))
            by_us = [
                sum(bool(service.call("POST", f"{name}/identify", each)["faces"]) for each in inputs)
                for name in ENGINES
            ]
            return [str(count) for count in [*by_us, sum(bool(shrinking(each)) for each in inputs)]]

        print_table(
            ["Of 100 frames, those in which a face is found", *ENGINES, "OpenCV"],
            [
                ["A face of 48 pixels", *found(frames(48))],
                ["A face of 200 pixels", *found(frames(200))],
                ["A face of 140 pixels, on its side", *found([np.rot90(each) for each in frames(140)])],
            ],
        )
