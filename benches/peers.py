"""The peers, each on one thread."""

from __future__ import annotations

import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import dlib
import face_recognition_models
import faiss
import numpy as np
import onnx
import usearch.index
from numpy.typing import NDArray
from onnx import numpy_helper

from service import median_ms

Bits = NDArray[np.uint8]
YUNET = "face_detection_yunet_2023mar.onnx"
SFACE = "face_recognition_sface_2021dec_int8bq.onnx"


def faiss_ms(gallery: Bits, probes: Bits, level: str | None = None) -> tuple[float, float]:
    """For one probe, and for 64 at once. `level` holds faiss to an instruction set."""
    faiss.omp_set_num_threads(1)
    best = faiss.SIMDConfig.get_level()
    faiss.SIMDConfig.set_level(getattr(faiss, f"SIMDLevel_{level}") if level else best)
    index = faiss.IndexBinaryFlat(1920)
    index.add(gallery)
    one = median_ms(lambda probe: index.search(probe[None], 5), probes[:64])
    batch = median_ms(lambda _: index.search(probes[:64], 5), range(3))
    faiss.SIMDConfig.set_level(best)
    return one, batch


@dataclass
class Approximate:
    """An index, and the efforts with which it is asked for one probe's nearest face."""

    name: str
    efforts: list[int]
    nearest: Callable[[int, Bits], int]


def faiss_ivf(gallery: Bits) -> Approximate:
    index = faiss.IndexBinaryIVF(faiss.IndexBinaryFlat(1920), 1920, 1024)
    index.train(gallery[::20])
    index.add(gallery)

    def nearest(effort: int, probe: Bits) -> int:
        index.nprobe = effort
        return int(index.search(probe[None], 1)[1][0, 0])

    return Approximate("faiss IVF, 1,024 lists", [16, 64, 128, 256, 512, 1024], nearest)


def faiss_hnsw(gallery: Bits) -> Approximate:
    index = faiss.IndexBinaryHNSW(1920, 16)
    index.add(gallery)

    def nearest(effort: int, probe: Bits) -> int:
        index.hnsw.efSearch = effort
        return int(index.search(probe[None], 1)[1][0, 0])

    return Approximate("faiss HNSW, 16 links", [64, 256, 1024, 4096, 16384], nearest)


def usearch_hnsw(gallery: Bits) -> Approximate:
    index = usearch.index.Index(ndim=1920, metric="hamming", dtype="b1", connectivity=16, expansion_add=64)
    index.add(np.arange(len(gallery)), gallery)

    def nearest(effort: int, probe: Bits) -> int:
        index.expansion_search = effort
        return int(index.search(probe, 1, threads=1).keys[0])

    return Approximate("usearch, 16 links", [64, 256, 1024, 4096, 16384], nearest)


def pgvector_ms(data_dir: Path, probes: Bits) -> float:
    """Its exact Hamming scan, over the rows that Likeness stored in its own PostgreSQL."""
    query = "SELECT id FROM faces ORDER BY bits_odd <~> x'{}'::bit(1920) LIMIT 5;"
    setup = "CREATE EXTENSION IF NOT EXISTS vector; SET max_parallel_workers_per_gather = 0;\n\\timing on\n"
    script = setup + "\n".join(query.format(probe.tobytes().hex()) for probe in probes[:9])
    psql = ["psql", "-v", "ON_ERROR_STOP=1", "-h", str(data_dir / "postgres"), "-U", "likeness", "postgres"]
    lines = subprocess.check_output(psql, input=script, text=True).splitlines()
    return float(np.median([float(line.split()[1]) for line in lines if line.startswith("Time:")]))


def loadable_sface(models: Path, out: Path) -> Path:
    """The published file loads in neither OpenCV nor ONNX Runtime until its weights are plain constants."""
    model = onnx.load(models / SFACE)
    graph = model.graph
    constants = {each.name: numpy_helper.to_array(each) for each in graph.initializer}
    layers = []
    for node in graph.node:
        if node.op_type == "DequantizeLinear":
            values, *by_block = (constants[name].astype(np.float32) for name in node.input)
            block = onnx.helper.get_node_attr_value(node, "block_size")
            scale, zero = (np.repeat(each, block, axis=-1)[..., : values.shape[-1]] for each in by_block)
            constants[node.output[0]] = (values - zero) * scale
        elif node.op_type == "Reshape":
            constants[node.output[0]] = constants[node.input[0]].reshape(constants[node.input[1]])
        else:
            layers.append(node)
    used = {name for layer in layers for name in layer.input}
    weights = [numpy_helper.from_array(value, name) for name, value in constants.items() if name in used]
    inputs = [each for each in graph.input if each.name in used - constants.keys()]
    plain = onnx.helper.make_graph(layers, "sface", inputs, graph.output, weights)
    onnx.save(onnx.helper.make_model(plain, opset_imports=model.opset_import, ir_version=model.ir_version), out)
    return out


def opencv(models: Path, scratch: Path, searched_width: int | None = None) -> Callable[[bytes], Any]:
    """Decodes, finds the faces, perhaps in a smaller copy, embeds each and searches 1,000 embeddings."""
    cv2.setNumThreads(1)
    finder = cv2.FaceDetectorYN.create(str(models / YUNET), "", (250, 250))
    embedder = cv2.FaceRecognizerSF.create(str(loadable_sface(models, scratch / "sface.onnx")), "")
    enrolled = np.random.default_rng(0).standard_normal((1000, 128), dtype=np.float32)

    def identify(photo: bytes) -> Any:
        image: Any = cv2.imdecode(np.frombuffer(photo, np.uint8), cv2.IMREAD_COLOR)
        scale = searched_width / max(image.shape) if searched_width else 1
        searched = cv2.resize(image, None, fx=scale, fy=scale) if searched_width else image
        finder.setInputSize(searched.shape[1::-1])
        faces = finder.detect(searched)[1]
        crops = [] if faces is None else [embedder.alignCrop(image, face / scale) for face in faces]
        return [np.argmax(enrolled @ embedder.feature(crop)[0]) for crop in crops]

    return identify


def dlib_pipeline() -> Callable[[bytes], Any]:
    """The same job with its HOG finder, five-point aligner and ResNet."""
    finder = dlib.get_frontal_face_detector()
    aligner = dlib.shape_predictor(face_recognition_models.pose_predictor_five_point_model_location())
    embedder = dlib.face_recognition_model_v1(face_recognition_models.face_recognition_model_location())
    enrolled = np.random.default_rng(0).standard_normal((1000, 128))

    def identify(photo: bytes) -> Any:
        image = cv2.imdecode(np.frombuffer(photo, np.uint8), cv2.IMREAD_COLOR_RGB)
        embeddings = [embedder.compute_face_descriptor(image, aligner(image, box)) for box in finder(image)]
        return [np.argmax(enrolled @ np.array(embedding)) for embedding in embeddings]

    return identify
