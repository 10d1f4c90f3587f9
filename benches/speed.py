"""Likeness beside its peers, in one run. Prints the tables of docs/speed.md."""

from __future__ import annotations

import argparse
import tempfile
from pathlib import Path

from photos import photos
from scale import calls, large, verifies
from searches import indexes, scans
from service import ROOT

PARTS = {part.__name__: part for part in [photos, scans, indexes, verifies, calls, large]}


def absolute(path: str) -> Path:
    return Path(path).resolve()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("faces", type=absolute, help="LFW photos as <subject>/<image>, at least 1,300")
    parser.add_argument("--models", type=absolute, required=True, help="the folder with YuNet and SFace")
    parser.add_argument("--scenes", type=absolute, required=True, help="a folder of large photos that show no one")
    parser.add_argument("--other-build", type=absolute, help="a binary of another version, to verify beside")
    parser.add_argument("--large", type=int, default=10, metavar="MILLIONS", help="the faces of the part `large`")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--cache", type=absolute, default=ROOT / "target/benchmark-gallery")
    options = parser.parse_args()
    for name in options.only:
        with tempfile.TemporaryDirectory() as scratch:
            PARTS[name](options, Path(scratch))


if __name__ == "__main__":
    main()
