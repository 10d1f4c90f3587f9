"""Formats that the Rust tests have no encoder for."""

import json
from random import Random

import pytest
from PIL import Image
from pillow_heif import register_heif_opener

from conftest import Portrait, saved
from service import Refused, Service

register_heif_opener()


def files(picture: Image.Image) -> dict[str, bytes]:
    turn = Image.Exif()
    turn[0x0112] = 6
    sideways = picture.transpose(Image.Transpose.ROTATE_90)
    return {
        "progressive JPEG": saved(picture, progressive=True),
        "CMYK JPEG": saved(picture.convert("CMYK")),
        "RGB JPEG": saved(picture, keep_rgb=True),
        "chat app JPEG": saved(picture, quality=25),
        "two-picture JPEG": saved(picture, "MPO", save_all=True, append_images=[sideways]),
        "palette PNG": saved(picture.quantize(64), "PNG"),
        "lossy WebP": saved(picture, "WEBP"),
        "LZW TIFF": saved(picture, "TIFF", compression="tiff_lzw"),
        "HEIC": saved(picture, "HEIF"),
        "HEIC, turned": saved(sideways, "HEIF", exif=turn.tobytes()),
        "HEIC with alpha": saved(picture.convert("RGBA"), "HEIF"),
        "AVIF": saved(picture, "AVIF"),
        "AVIF, turned": saved(sideways, "AVIF", exif=turn),
        "AVIF, 4:4:4": saved(picture, "AVIF", subsampling="4:4:4"),
        "AVIF, grey": saved(picture.convert("L"), "AVIF"),
    }


@pytest.mark.parametrize("engine", ["gabor", "neural"])
def test_each_format_verifies_upright(service: Service, collection: str, portrait: Portrait, engine: str) -> None:
    service.call("PATCH", collection, {"engine": engine})
    box = service.call("POST", f"{collection}/subjects/Ann/faces", saved(portrait(0, 0)))["box"]
    for name, file in files(portrait(0, 0)).items():
        reply = service.call("POST", f"{collection}/subjects/Ann/verify", file)
        assert reply["match"], name
        assert reply["box"] == pytest.approx(box, abs=16), name


@pytest.mark.parametrize("kind", ["HEIF", "AVIF"])
def test_damaged_files_never_fail_the_service(service: Service, collection: str, portrait: Portrait, kind: str) -> None:
    service.call("PATCH", collection, {"engine": "gabor"})
    whole, rng, codes = saved(portrait(0, 0).resize((96, 108)), kind), Random(0), set()
    with pytest.raises(Refused, match="cut short"):
        service.call("POST", f"{collection}/identify", whole[:-200])
    for _ in range(3000):
        damaged = bytearray(whole)
        for _ in range(rng.randint(1, 4)):
            damaged[rng.randrange(min(len(whole), rng.choice([600, len(whole)])))] = rng.randrange(256)
        try:
            service.call("POST", f"{collection}/identify", bytes(damaged))
        except Refused as refusal:
            codes.add(json.loads(str(refusal))["code"])
    assert codes - {"too_many_pixels"} == {"bad_image"}
