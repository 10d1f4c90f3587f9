"""CompreFace's own SDK, and the requests that Double Take and Viseron send."""

from base64 import b64encode
from typing import Any

import pytest
import requests
from compreface import CompreFace
from PIL import Image

from conftest import Portrait, saved, side_by_side
from service import KEY, Service

BLANK = saved(Image.new("RGB", (200, 200)))


@pytest.fixture
def key(service: Service, collection: str) -> str:
    return str(service.call("POST", "/v1/keys", {"role": "write", "collection": collection})["key"])


@pytest.fixture
def sdk(service: Service) -> Any:
    options = {
        "limit": 0,
        "det_prob_threshold": 0.8,
        "prediction_count": 2,
        "status": True,
        "face_plugins": "landmarks,age",
    }
    return CompreFace("http://127.0.0.1", service.address.split(":")[1], options)


def send(service: Service, key: str | None, method: str, path: str, **content: Any) -> tuple[int, Any]:
    url = f"http://{service.address}/api/v1/recognition/{path}"
    response = requests.request(method, url, headers={"x-api-key": key} if key else {}, timeout=30, **content)
    return response.status_code, response.json()


def test_the_sdk_enrolls_and_recognises(sdk: Any, key: str, portrait: Portrait) -> None:
    recognition = sdk.init_face_recognition(key)
    faces = recognition.get_face_collection()
    ann = faces.add(saved(portrait(0, 0)), "Ann")
    assert faces.add(saved(portrait(0, 2)), "ANN")["subject"] == "Ann"
    faces.add(saved(portrait(1, 0)), "Bo")

    reply = recognition.recognize(saved(portrait(0, 1)))
    [face] = reply["result"]
    assert [each["subject"] for each in face["subjects"]] == ["Ann", "Bo"]
    assert face["subjects"][0]["similarity"] >= 0.9 > 0.5 > face["subjects"][1]["similarity"]
    assert face["box"]["x_min"] < face["landmarks"][0][0] < face["landmarks"][1][0] < face["box"]["x_max"]
    assert "plugins_versions" in reply and "execution_time" in face and "age" not in face
    # Viseron reads the first subject unguarded, also for a stranger.
    assert recognition.recognize(saved(portrait(2, 0)))["result"][0]["subjects"][0]["similarity"] < 0.5
    assert recognition.recognize(BLANK) == {"code": 28, "message": "No face is found in the given image"}
    assert faces.verify(saved(portrait(0, 1)), ann["image_id"])["result"][0]["similarity"] >= 0.9

    assert faces.list()["total_elements"] == 3
    assert faces.delete(ann["image_id"]) == ann
    assert faces.delete(ann["image_id"])["code"] == 44
    assert faces.delete_all("")["code"] == 26
    assert faces.delete_all("Ann") == {"deleted": 1}


def test_the_sdk_manages_subjects(sdk: Any, key: str, portrait: Portrait) -> None:
    recognition = sdk.init_face_recognition(key)
    subjects = recognition.get_subjects()
    recognition.get_face_collection().add(saved(portrait(0, 0)), "Bo")
    assert [subjects.add("Ann"), subjects.add("Cy")] == [{"subject": "Ann"}, {"subject": "Cy"}]
    assert subjects.add("ann")["code"] == 43
    assert [subjects.update("Bo", "Ann"), subjects.update("Ann", "Ann")] == [{"updated": True}, {"updated": False}]
    assert subjects.list() == {"subjects": ["Ann", "Cy"]}
    assert subjects.delete("cy") == {"subject": "Cy"}
    assert subjects.delete("Cy")["code"] == 42
    assert subjects.delete_all() == {"deleted": 1}
    assert recognition.recognize(saved(portrait(0, 0)))["result"][0]["subjects"] == []


def test_the_sdk_detects_and_verifies(sdk: Any, key: str, portrait: Portrait) -> None:
    both = saved(side_by_side(portrait(1, 0), portrait(0, 1)))
    assert len(sdk.init_face_detection(key).detect(both)["result"]) == 2
    [result] = sdk.init_face_verification(key).verify(saved(portrait(0, 0)), both)["result"]
    stranger, same = sorted(result["face_matches"], key=lambda face: face["box"]["x_min"])
    assert stranger["similarity"] < 0.5 < 0.9 <= same["similarity"] and "box" in result["source_image_face"]
    assert sdk.init_face_verification(key).verify(both, both)["code"] == 31


def test_double_take(service: Service, key: str, portrait: Portrait) -> None:
    def upload(path: str, photo: bytes) -> tuple[int, Any]:
        return send(service, key, "POST", path, files={"file": ("x.jpg", photo)})

    recognize = "recognize?face_plugins=undefined&det_prob_threshold=0.8"
    assert upload("faces?subject=ann", saved(portrait(0, 0)))[0] == 201
    assert upload(recognize, saved(portrait(0, 1)))[1]["result"][0]["subjects"][0]["similarity"] >= 0.6
    assert upload(recognize, saved(portrait(1, 0)))[1]["result"][0]["subjects"][0]["similarity"] < 0.6
    assert upload(recognize, BLANK)[1]["code"] == 28
    assert [send(service, key, "DELETE", "faces?subject=ann")[1] for _ in range(2)] == [{"deleted": 1}, {"deleted": 0}]


def test_the_tutorials_requests(service: Service, key: str, portrait: Portrait) -> None:
    file = {"file": ("x.jpg", saved(portrait(0, 0)))}
    assert send(service, key, "POST", "subjects/", json={"subject": "Ann"})[0] == 201
    assert send(service, key, "POST", "faces/?subject=Ann", files=file)[0] == 201
    assert send(service, key, "POST", "faces", files=file, data={"subject": "Zoë"})[1]["subject"] == "Zoë"
    assert send(service, key, "GET", "subjects/")[1] == {"subjects": ["Ann", "Zoë"]}


def test_the_javascript_sdks_requests(service: Service, key: str, portrait: Portrait) -> None:
    photo = {"file": b64encode(saved(portrait(0, 0))).decode()}
    _, face = send(service, key, "POST", "faces?subject=Ann?det_prob_threshold=0.8", json=photo)
    assert face["subject"] == "Ann"
    assert send(service, key, "GET", "faces?subject=Ann&size=1")[1]["faces"] == [face]
    assert send(service, key, "DELETE", "faces")[0] == 400
    assert send(service, key, "POST", "faces/delete", json=[face["image_id"]] * 2) == (200, [face])


def test_only_a_write_key_of_one_collection_will_do(service: Service, collection: str) -> None:
    match_key = service.call("POST", "/v1/keys", {"role": "match", "collection": collection})["key"]
    replies = [send(service, key, "GET", "subjects") for key in [None, "unknown", match_key, KEY]]
    assert [(status, body["code"]) for status, body in replies] == [(400, 20), (404, 10), (404, 10), (404, 10)]
    assert send(service, None, "PATCH", "subjects")[1]["code"] == send(service, None, "GET", "nothing")[1]["code"] == 0
