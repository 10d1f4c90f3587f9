"""The console in a real Chromium. Screenshots go to target/screenshots."""

import shutil
from collections.abc import Iterator
from pathlib import Path

import pytest
from playwright.sync_api import Page, expect, sync_playwright

from conftest import Portrait, saved, side_by_side
from service import KEY, ROOT, Service, running

HOSTILE = "<img src=x onerror=alert(1)>"


@pytest.fixture
def page(service: Service, portrait: Portrait, tmp_path_factory: pytest.TempPathFactory) -> Iterator[Page]:
    camera = tmp_path_factory.mktemp("camera") / "face.mjpeg"
    camera.write_bytes(saved(portrait(2, 0)) * 10)
    flags = [
        "--use-fake-ui-for-media-stream",
        "--use-fake-device-for-media-stream",
        f"--use-file-for-fake-video-capture={camera}",
    ]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=[*flags, "--disable-quic"])
        page, errors = browser.new_page(viewport={"width": 1100, "height": 760}), []
        page.on("pageerror", lambda error: errors.append(str(error)))
        page.on("console", lambda line: errors.append(line.text) if "Content Security" in line.text else None)
        page.on("request", lambda request: errors.append(request.url) if service.address not in request.url else None)
        page.goto(f"http://{service.address}/")
        yield page
        assert errors == []


def sign_in(page: Page, collection: str) -> None:
    """By keyboard alone."""
    expect(page.get_by_label("Key")).to_be_focused()
    page.keyboard.type(KEY)
    page.keyboard.press("Enter")
    page.get_by_role("link", name="Collection").press("Enter")
    page.get_by_label("Name").fill(collection)
    page.get_by_label("Engine").select_option("gabor")
    page.get_by_label("Name").press("Enter")
    expect(page.get_by_role("heading", name=collection)).to_be_visible()


def go(page: Page, name: str, heading: str) -> None:
    page.get_by_role("link", name=name).click()
    expect(page.get_by_role("heading", name=heading, exact=True)).to_be_visible()


def choose(page: Page, label: str, photo: bytes) -> None:
    page.get_by_label(label).set_input_files({"name": "photo.jpg", "mimeType": "image/jpeg", "buffer": photo})


def look(page: Page, name: str) -> None:
    for size, width in [("phone", 375), ("desk", 1100)]:
        page.set_viewport_size({"width": width, "height": 760})
        assert page.evaluate("() => document.documentElement.scrollWidth") <= width
        page.screenshot(path=ROOT / f"target/screenshots/{name}-{size}.png", full_page=True)


def test_enrolling_recognising_and_comparing(page: Page, portrait: Portrait) -> None:
    sign_in(page, "visitors")
    go(page, "Enroll", "Enroll a person")
    page.get_by_label("Name").fill(HOSTILE)
    choose(page, "Drop photos", saved(portrait(0, 0)))
    expect(page.get_by_text(f"Enrolled as {HOSTILE}")).to_be_visible()
    choose(page, "Drop photos", b"no picture")
    expect(page.get_by_text("The file is not an image")).to_be_visible()
    page.get_by_label("Name").fill("Cy")
    page.get_by_role("button", name="Use the camera").click()
    page.get_by_role("button", name="Take the photo").click()
    expect(page.get_by_text("Enrolled as Cy")).to_be_visible()
    look(page, "enroll")

    go(page, "Recognise", "Who is this?")
    choose(page, "Drop a photo", saved(side_by_side(portrait(0, 0), portrait(1, 0))))
    expect(page.locator(".photo .matched text")).to_have_text(HOSTILE)
    expect(page.locator(".photo circle")).to_have_count(96)
    expect(page.locator("p.no")).to_have_text("Unknown")
    look(page, "recognise")
    page.get_by_label("Verify against").fill("Cy")
    choose(page, "Drop a photo", saved(portrait(0, 0)))
    expect(page.locator("p.no")).to_have_text("Not Cy")

    go(page, "Compare", "First photo")
    choose(page, "first photo", saved(portrait(0, 0)))
    choose(page, "second photo", saved(portrait(0, 0).rotate(4)))
    expect(page.get_by_text("The same person")).to_be_visible()
    expect(page.locator("canvas")).to_have_count(3)
    look(page, "compare")


def test_subjects_duplicates_and_keys(page: Page, service: Service, portrait: Portrait) -> None:
    page.get_by_label("Key").fill("wrong")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("unknown or revoked")
    look(page, "sign-in")
    sign_in(page, "staff")
    for name, person, quality in [("Ann", 0, 75), ("Annie", 0, 60), ("Bo", 1, 75)]:
        service.call("POST", f"staff/subjects/{name}/faces", saved(portrait(person, 0), quality=quality))
    service.call("PATCH", "staff/subjects/Bo", {"metadata": {"note": HOSTILE}})
    page.reload()
    page.get_by_role("button", name="Find duplicates").click()
    expect(page.get_by_text("Ann and Annie")).to_be_visible()
    expect(page.get_by_alt_text("The mean face")).to_have_js_property("naturalWidth", 128)
    look(page, "collection")

    go(page, "Subjects", "Subjects")
    expect(page.get_by_text(HOSTILE)).to_be_visible()
    look(page, "subjects")
    page.on("dialog", lambda dialog: dialog.accept("Ann"))
    page.get_by_role("button", name="Rename Annie").click()
    expect(page.get_by_text("2 faces")).to_be_visible()
    page.get_by_label("Part of a name").fill("b")
    page.keyboard.press("Enter")
    expect(page.get_by_role("listitem")).to_have_count(1)
    page.get_by_role("button", name="Delete Bo").click()
    expect(page.get_by_text("No subjects were found.")).to_be_visible()

    go(page, "Keys", "New key")
    page.get_by_label("Label").fill("front door")
    page.keyboard.press("Enter")
    expect(page.locator("code")).to_contain_text("lk_")
    look(page, "keys")
    page.get_by_role("button", name="Revoke front door").click()
    expect(page.get_by_text("front door")).to_have_count(0)
    assert "front door" not in [key["label"] for key in service.call("GET", "/v1/keys")["keys"]]


def test_a_start_without_the_neural_models_is_explained(page: Page, tmp_path: Path) -> None:
    with running(tmp_path, ROOT / "target/debug/likeness") as offline:
        assert page.context.browser
        tab = page.context.browser.new_page()
        tab.goto(f"http://{offline.address}/")
        tab.get_by_label("Key").fill(KEY)
        tab.keyboard.press("Enter")
        expect(tab.get_by_text("run likeness models pull")).to_be_visible()
        look(tab, "notice")


def test_swagger_ui_uploads_a_file_offline(page: Page, service: Service, portrait: Portrait) -> None:
    service.call("PUT", "swagger", {})
    page.goto(f"http://{service.address}/docs/#/faces/enroll")
    page.get_by_role("button", name="Authorize").first.click()
    page.locator(".modal-ux input").fill(KEY)
    page.locator(".modal-ux .authorize").click()
    page.locator(".modal-ux .btn-done").click()
    page.get_by_role("button", name="Try it out").click()
    page.get_by_placeholder("collection").fill("swagger")
    page.get_by_placeholder("subject").fill("Ann")
    page.get_by_label("Request content type").select_option("multipart/form-data")
    page.locator("input[type=file]").set_input_files(
        {"name": "a.jpg", "mimeType": "image/jpeg", "buffer": saved(portrait(0, 0))}
    )
    page.get_by_role("button", name="Execute").click()
    expect(page.locator(".live-responses-table")).to_contain_text("face_id")
