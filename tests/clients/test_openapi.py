"""Standard tools, working from the committed OpenAPI document alone."""

import importlib
import io
import subprocess
from pathlib import Path

import pytest

from conftest import Portrait, saved
from service import KEY, ROOT, Service

DOCUMENT = str(ROOT / "openapi/openapi.json")


def test_a_generated_client_enrolls_and_identifies(
    service: Service, collection: str, portrait: Portrait, tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    generate = ["openapi-python-client", "generate", "--meta", "none", "--path", DOCUMENT]
    subprocess.run([*generate, "--output-path", str(tmp_path / "generated")], check=True)
    monkeypatch.syspath_prepend(tmp_path)
    root, models, types, enroll, identify = (
        importlib.import_module(f"generated{name}")
        for name in ["", ".models", ".types", ".api.faces.enroll", ".api.matching.identify"]
    )
    client = root.AuthenticatedClient(f"http://{service.address}", KEY)

    def form(shot: int) -> object:
        return models.ImageForm(image=types.File(io.BytesIO(saved(portrait(0, shot))), "photo.jpg"))

    assert enroll.sync(collection, "Ann", client=client, body=form(0)).subject == "Ann"
    assert identify.sync(collection, client=client, body=form(1)).faces[0].subject == "Ann"


def test_schemathesis_finds_no_failure_and_no_undocumented_reply(
    service: Service, portrait: Portrait, tmp_path: Path
) -> None:
    service.call("PUT", "default", {"engine": "gabor"})
    service.call("POST", "default/subjects/Ann/faces", saved(portrait(0, 0)))
    checks = (
        "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance,ignored_auth"
    )
    target = ["--url", f"http://{service.address}", "--header", f"Authorization: Bearer {KEY}"]
    bounds = ["--max-examples", "40", "--seed", "1", "--phases", "examples,coverage,fuzzing"]
    # Deleting the example collection would end the interesting cases.
    command = [
        "schemathesis",
        "run",
        DOCUMENT,
        *target,
        *bounds,
        "--checks",
        checks,
        "--exclude-operation-id",
        "delete_collection",
    ]
    assert subprocess.run(command, cwd=tmp_path, timeout=900).returncode == 0
