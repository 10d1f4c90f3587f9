"""Formats that the Rust tests have no encoder for."""

import json
import struct
import subprocess
from random import Random

import pytest
from PIL import Image
from pillow_heif import register_heif_opener

from conftest import Portrait, saved
from service import Refused, Service

register_heif_opener()


def by_libjpeg(picture: Image.Image, *options: str) -> bytes:
    return subprocess.run(["cjpeg", *options], input=saved(picture, "PPM"), capture_output=True, check=True).stdout


def files(picture: Image.Image) -> dict[str, bytes]:
    turn = Image.Exif()
    turn[0x0112] = 6
    mirror = Image.Exif()
    mirror[0x0112] = 2
    mirrored = picture.transpose(Image.Transpose.FLIP_LEFT_RIGHT)
    sideways = picture.transpose(Image.Transpose.ROTATE_90)
    return {
        "progressive JPEG": saved(picture, progressive=True),
        "CMYK JPEG": saved(picture.convert("CMYK")),
        "RGB JPEG": saved(picture, keep_rgb=True),
        "chat app JPEG": saved(picture, quality=25),
        "two-picture JPEG": saved(picture, "MPO", save_all=True, append_images=[sideways]),
        "4:4:0 JPEG": by_libjpeg(picture, "-sample", "1x2"),
        "4:4:0 JPEG, progressive": by_libjpeg(picture, "-sample", "1x2", "-progressive"),
        "4:1:1 JPEG": by_libjpeg(picture, "-sample", "4x1"),
        "JPEG as ffmpeg samples it": by_libjpeg(picture, "-sample", "1x2,1x2,1x2"),
        "arithmetic JPEG": by_libjpeg(picture, "-arithmetic"),
        "palette TIFF": saved(picture.quantize(64), "TIFF", compression="tiff_lzw"),
        "YCbCr TIFF": saved(picture.convert("YCbCr"), "TIFF", compression="jpeg"),
        "HEIC, mirrored": saved(mirrored, "HEIF", exif=mirror.tobytes()),
        "HEIC in tiles": saved(picture, "HEIF", tile_size=128),
        "HEIC, 4:4:4": saved(picture, "HEIF", chroma=444),
        "AVIF, mirrored": saved(mirrored, "AVIF", exif=mirror),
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


def test_a_heic_without_a_colour_box_is_full_range(service: Service, collection: str, portrait: Portrait) -> None:
    dim = saved(portrait(0, 0).point(lambda tone: tone // 6), "HEIF")
    without_box = dim.replace(b"colrnclx", b"freenclx")
    assert without_box != dim
    assert service.call("POST", f"{collection}/encode", without_box) == service.call(
        "POST", f"{collection}/encode", dim
    )


def test_a_variant_that_is_not_read_is_named(service: Service, collection: str, portrait: Portrait) -> None:
    picture = portrait(0, 0)
    for name, file in {
        "12-bit JPEG": saved(picture).replace(b"\xff\xc0\x00\x11\x08", b"\xff\xc1\x00\x11\x0c"),
        "4:2:2": saved(picture, "HEIF", chroma=422),
        "JPEG 2000": saved(picture, "JPEG2000"),
        "Ico": saved(picture, "ICO"),
    }.items():
        with pytest.raises(Refused, match=f"{name}.* is not supported"):
            service.call("POST", f"{collection}/identify", file)


@pytest.mark.parametrize("kind", ["HEIF", "AVIF"])
def test_a_stream_that_is_larger_than_declared_ends_only_its_decoder(
    service: Service, collection: str, kind: str
) -> None:
    size = b"ispe" + struct.pack(">III", 0, 6000, 6000)
    fastest = {"speed": 10} if kind == "AVIF" else {"enc_params": {"preset": "ultrafast"}}
    file = saved(Image.new("RGB", (6000, 6000)), kind, **fastest)
    with pytest.raises(Refused, match="gave up on it"):
        service.call("POST", f"{collection}/identify", file.replace(size, size[:8] + struct.pack(">II", 64, 64)))


@pytest.mark.parametrize("kind", ["HEIF", "AVIF"])
def test_damaged_files_never_fail_the_service(service: Service, collection: str, portrait: Portrait, kind: str) -> None:
    service.call("PATCH", collection, {"engine": "gabor"})
    whole, rng, codes = saved(portrait(0, 0).resize((96, 108)), kind), Random(0), set()
    with pytest.raises(Refused, match="cut short"):
        service.call("POST", f"{collection}/identify", whole[:-200])
    for _ in range(1500):
        damaged = bytearray(whole)
        for _ in range(rng.randint(1, 4)):
            damaged[rng.randrange(min(len(whole), rng.choice([600, len(whole)])))] = rng.randrange(256)
        try:
            service.call("POST", f"{collection}/identify", bytes(damaged))
        except Refused as refusal:
            codes.add(json.loads(str(refusal))["code"])
    assert codes - {"too_many_pixels"} == {"bad_image"}
