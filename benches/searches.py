"""The search among a million faces, beside exact and approximate indexes."""

from __future__ import annotations

import argparse
import os
import time
from functools import partial
from pathlib import Path

import faiss

import peers
from galleries import ENGINES, bits, library, prepared, template, write_lines
from peers import Bits
from service import KEY, Service, median_ms, print_table, ratio, running

# An index gets no more effort once it is slower than this many of our searches.
SLOWEST_OF_INTEREST = 5


def identify_ms(service: Service, probes: Bits, key: str = KEY) -> float:
    return median_ms(lambda probe: service.raw("POST", "default/identify", template(probe), key), probes[:64])


def scans(options: argparse.Namespace, scratch: Path) -> None:
    for engine in ENGINES:
        gallery, probes = bits(options, engine, "gallery"), bits(options, engine, "probes")
        with running(scratch / engine, workers=1, models=options.models if engine == "neural" else None) as service:
            service.command("import", write_lines(scratch / "lines.jsonl", gallery))
            # PostgreSQL is still tidying up.
            time.sleep(10)
            decision, candidates = (identify_ms(service, probes, key) for key in [service.door_key(), KEY])
            one, batch = peers.faiss_ms(gallery, probes)
            pgvector = peers.pgvector_ms(scratch / engine, probes)
        kernels = {each["kernel"]: each["ms"] for each in library("time", prepared(options, engine))}
        ours = next(iter(kernels.values()))
        rows = [
            ["The decision, through HTTP", *ratio(decision, one)],
            ["Five candidates, through HTTP", *ratio(candidates, one)],
            ["The same, against pgvector's scan", *ratio(candidates, pgvector)],
            ["The decision, in process", *ratio(ours["decision"], one)],
            ["Five candidates, in process", *ratio(ours["candidates"], one)],
            ["The same with nothing skipped", *ratio(ours["exact"], one)],
            ["64 decisions at once", *ratio(ours["decisions_at_once"], batch)],
            ["64 times five candidates at once", *ratio(ours["candidates_at_once"], batch)],
        ]
        if "avx2" in kernels:
            one, batch = peers.faiss_ms(gallery, probes, "AVX2")
            rows.append(["The decision, both held to AVX2", *ratio(kernels["avx2"]["decision"], one)])
            rows.append(["64 at once, both held to AVX2", *ratio(kernels["avx2"]["decisions_at_once"], batch)])
        print_table([f"`{engine}`, one thread each", "Likeness", "faiss's flat index", "Ratio"], rows)
        print(library("agree", prepared(options, engine)), end="\n\n", flush=True)


def indexes(options: argparse.Namespace, _: Path) -> None:
    gallery, probes, matches = (bits(options, "neural", name) for name in ["gallery", "probes", "matches"])
    ours = library("time", prepared(options, "neural"))[0]["ms"]["decision"]
    rows = [["Likeness", "", "", f"{ours:.2f} ms", ""]]
    for build in [peers.faiss_ivf, peers.faiss_hnsw, peers.usearch_hnsw]:
        faiss.omp_set_num_threads(os.cpu_count())
        started = time.perf_counter()
        index = build(gallery)
        built = f"{time.perf_counter() - started:.0f} s"
        faiss.omp_set_num_threads(1)
        for effort in index.efforts:
            nearest = partial(index.nearest, effort)
            ms = median_ms(nearest, probes[:64])
            tried = range(0, len(matches), len(matches) // 2000)
            missed = sum(nearest(matches[face]) != face for face in tried)
            rows.append([index.name, built, str(effort), f"{ms:.2f} ms", f"{missed} of {len(tried):,}"])
            if not missed or ms > SLOWEST_OF_INTEREST * ours:
                break
    print_table(["Index", "Built in", "Effort", "One probe", "Matches missed"], rows)
