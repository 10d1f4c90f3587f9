"""Spoils one photo of each person with recipes that share no code with training's.

    python3 benches/spoil.py FACES OUT

It needs NumPy and Pillow, and writes OUT/<set>-<recipe>-<strength>/<person>.jpg, which
`benches/decisions` reads.
"""

import io
import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageEnhance, ImageFilter, ImageOps

Recipe = Callable[[Image.Image, int], Image.Image]
STRENGTHS = [1, 2, 3]
# For each set: every how many people are held out of training, and a hundredth of a face's width
# and the eyes' height, both as shares of the picture's height.
SETS = {"london": (2, 0.0042, 0.47), "orl": (1, 0.0075, 0.46)}
rng = np.random.default_rng(0)


def recipes(unit: float, eyes: float) -> dict[str, Recipe]:
    def pixels(photo: Image.Image, hundredths: float) -> float:
        return hundredths * unit * photo.height

    def from_values(values: np.ndarray) -> Image.Image:
        return Image.fromarray(values.clip(0, 255).astype(np.uint8))

    def shaken(photo: Image.Image, strength: int) -> Image.Image:
        steps = range(round(pixels(photo, 3.5 * strength)) + 1)
        copies = [np.roll(np.asarray(photo), (step, step), axis=(0, 1)) for step in steps]
        return from_values(np.mean(copies, axis=0))

    def mosaic(photo: Image.Image, strength: int) -> Image.Image:
        small = photo.reduce(max(2, round(pixels(photo, 1.5 + 1.5 * strength))))
        return small.resize(photo.size, Image.Resampling.NEAREST)

    def speckled(photo: Image.Image, strength: int) -> Image.Image:
        values = np.array(photo)
        hit = rng.random(values.shape[:2]) < 0.06 * strength
        values[hit] = 255 * rng.integers(0, 2, (hit.sum(), 1))
        return from_values(values)

    def night(photo: Image.Image, strength: int) -> Image.Image:
        photons = rng.poisson(np.asarray(photo.convert("L")) / (6 * strength**2))
        return from_values(photons * 2.0 * strength**2).convert("RGB")

    def recompressed(photo: Image.Image, strength: int) -> Image.Image:
        file = io.BytesIO()
        small = photo.reduce(max(1, round(pixels(photo, 1.2))))
        small.save(file, "WEBP", quality=[20, 5, 0][strength - 1])
        return Image.open(file).resize(photo.size)

    def posterised(photo: Image.Image, strength: int) -> Image.Image:
        return ImageOps.posterize(photo, 4 - strength)

    def painted(photo: Image.Image, strength: int) -> Image.Image:
        return photo.filter(ImageFilter.MedianFilter(2 * round(pixels(photo, 1.3 * strength)) + 1))

    def striped(photo: Image.Image, strength: int) -> Image.Image:
        waves = np.sin(np.arange(photo.height) / pixels(photo, 1.2))
        return from_values(np.asarray(photo) * (1 + 0.12 * strength * waves[:, None, None]))

    def burnt(photo: Image.Image, strength: int) -> Image.Image:
        return ImageEnhance.Brightness(photo).enhance(1.2 + 0.4 * strength)

    def squeezed(photo: Image.Image, strength: int) -> Image.Image:
        return photo.resize((round(photo.width * (1 - 0.11 * strength)), photo.height))

    def bandaged(photo: Image.Image, strength: int) -> Image.Image:
        covered = photo.copy()
        middle = eyes * photo.height + pixels(photo, 20)
        half = pixels(photo, 2.5 * strength)
        box = (0.35 * photo.width, middle - half, 0.65 * photo.width, middle + half)
        ImageDraw.Draw(covered).rectangle(box, (240, 235, 225))
        return covered

    def scratched(photo: Image.Image, strength: int) -> Image.Image:
        covered = photo.copy()
        for ends in np.random.default_rng(1).random((4 * strength, 4)) * (photo.size * 2):
            ImageDraw.Draw(covered).line(list(ends), (20, 20, 20), round(pixels(photo, 1.2)))
        return covered

    def meshed(photo: Image.Image, strength: int) -> Image.Image:
        y, x = np.indices((photo.height, photo.width))
        is_wire = np.minimum((x + y) % pixels(photo, 22), (x - y) % pixels(photo, 22)) < 1.5
        return from_values(np.asarray(photo) * (1 - 0.2 * strength * is_wire[..., None]))

    def bulging(photo: Image.Image, strength: int) -> Image.Image:
        middle = np.array([photo.height, photo.width])[:, None, None] / 2
        offsets = np.indices((photo.height, photo.width)) - middle
        nearness = np.exp(-(offsets**2).sum(axis=0) / pixels(photo, 45) ** 2)
        y, x = (middle + offsets * (1 - 0.1 * strength * nearness)).astype(int)
        return from_values(np.asarray(photo)[y, x])

    def dithered(photo: Image.Image, strength: int) -> Image.Image:
        small = photo.reduce(max(1, round(pixels(photo, 0.6 * strength))))
        return small.convert("1").convert("RGB").resize(photo.size)

    def ghosted(photo: Image.Image, strength: int) -> Image.Image:
        ghost = np.roll(np.asarray(photo), round(pixels(photo, 5 * strength)), axis=1)
        return from_values(0.65 * np.asarray(photo) + 0.35 * ghost)

    def scarfed(photo: Image.Image, strength: int) -> Image.Image:
        covered = photo.copy()
        top = eyes * photo.height + pixels(photo, 58 - 13 * strength)
        ImageDraw.Draw(covered).rectangle((0, top, photo.width, photo.height), (70, 90, 150))
        return covered

    def capped(photo: Image.Image, strength: int) -> Image.Image:
        covered = photo.copy()
        bottom = eyes * photo.height - pixels(photo, 26 - 8 * strength)
        ImageDraw.Draw(covered).rectangle((0, 0, photo.width, bottom), (30, 30, 30))
        return covered

    every = [shaken, mosaic, speckled, night, recompressed, posterised, painted, striped, burnt]
    every += [squeezed, bandaged, scratched, meshed, bulging, scarfed, capped, dithered, ghosted]
    return {recipe.__name__: recipe for recipe in every}


def main(faces: Path, out: Path) -> None:
    for name, (step, unit, eyes) in SETS.items():
        people = sorted(folder for folder in (faces / name).iterdir() if folder.is_dir())
        for person in people[step - 1 :: step]:
            photo = Image.open(min(person.iterdir())).convert("RGB")
            for recipe, spoil in recipes(unit, eyes).items():
                for strength in STRENGTHS:
                    folder = out / f"{name}-{recipe}-{strength}"
                    folder.mkdir(parents=True, exist_ok=True)
                    spoil(photo, strength).save(folder / f"{person.name}.jpg", quality=92)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
