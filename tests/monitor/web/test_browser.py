"""The page in a real browser."""

import shutil
from urllib.parse import urlsplit

import numpy as np
import pytest
from playwright.sync_api import expect

import streamscene as ss
from streamscene.monitor.preview import Preview
from streamscene.monitor.web import health
from streamscene.service.pictures import to_jpeg
from testbed.pages import TOKEN, alert, page_url
from testbed.ports import free_port
from testbed.running import PLUGIN, TIMEOUT_S, event, eventually, free_endpoint

MARKUP = "<img src=x onerror=alert(1)> & co"
PHONE = {"viewport": {"width": 360, "height": 740}, "is_mobile": True, "has_touch": True}


@pytest.fixture(autouse=True)
def played_cameras_never_stall(monkeypatch):
    monkeypatch.setattr(health, "STALL_TIMEOUT_S", 1e6)


def pixels(page):
    return page.locator("canvas").first.evaluate("canvas => canvas.toDataURL()")


def colour_at(page, x, y):
    """At shares of the picture's width and height."""
    read = "(c, [x, y]) => [...c.getContext('2d').getImageData(x * c.width, y * c.height, 1, 1).data]"
    return page.locator("canvas").evaluate(read, [x, y])[:3]


def expect_moving_picture(page):
    for _ in range(2):
        expect(page.locator("canvas[data-frame]")).to_be_visible()
        before = pixels(page)
        eventually(lambda before=before: pixels(page) != before)


def expect_dead(page, words):
    expect(page.locator(".notice")).to_contain_text(words)
    expect(page.locator("canvas[data-frame]")).to_have_count(0)
    assert page.locator("canvas").evaluate("canvas => canvas.width") == 1


def test_the_demo_moves_and_its_wrong_way_alert_can_be_seen_and_acknowledged(start, visit, tmp_path):
    start("demo", "--fast", "--publish", free_endpoint(), "--web", ":0")
    page = visit(page_url(tmp_path / "log"), viewport={"width": 1100, "height": 640})
    expect_moving_picture(page)
    name = page.get_by_label("Name of flow 1", exact=True)
    name.fill("to town")
    name.press("Enter")
    page.get_by_role("link", name="Alerts").click()
    card = page.locator(".event", has_text="Wrong way").last
    card.locator(".open").click()
    expect(page.locator("dialog img")).to_have_js_property("naturalWidth", 768)
    page.locator("dialog").get_by_role("button", name="Acknowledge").click()
    expect(card).to_have_attribute("data-state", "acknowledged")
    page.get_by_label("Kind").select_option("flow.edited")
    expect(page.locator(".event")).to_contain_text("to town")
    page.get_by_role("link", name="Live").click()
    expect(page.locator(".step", has_text="Wrong-way alerts")).to_contain_text("On")


def test_a_renamed_flow_survives_a_restart_and_the_page_reconnects(start, visit, tmp_path):
    rows = [
        f"{25 * lap + step},{2 * lap + lane},{20 + 30 * step},{100 + 350 * lane + lap % 5}"
        for lap in range(20)
        for step in range(25)
        for lane in (0, 1)
    ]
    (table := tmp_path / "road.csv").write_text("\n".join(["frame,id,x,y", *rows]))
    list(ss.run(table, fps=5, size=(768, 576), state=tmp_path / "state"))
    command = "run", table, "--fps", 5, "--size", "768x576", "--state", tmp_path / "state", "--realtime"
    process = start(*command, "--web", port := free_port())
    page = visit(url := page_url(tmp_path / "log"))
    first, second = (page.locator(".flow input").nth(row) for row in (0, 1))
    for name in (first, second):
        with page.expect_response(lambda response: response.request.method == "POST"):
            name.fill(MARKUP)
            name.press("Enter")
    expect(page.locator(".toast", has_text=f"is already named '{MARKUP}'")).to_be_visible()
    expect(second).to_have_value("")
    process.kill()
    process.wait(TIMEOUT_S)
    expect_dead(page, "No connection")
    start(*command, "--web", port)
    expect_moving_picture(page)
    expect(visit(url).locator(".flow input").first).to_have_value(MARKUP)


def test_a_camera_goes_down_plainly_and_comes_back(start, visit, rtsp_camera, tmp_path):
    camera = rtsp_camera()
    start(
        "run",
        "--web",
        ":0",
        camera.url,
        "--publish",
        free_endpoint(),
        "--plugin",
        PLUGIN,
        "--stages",
        "witness",
    )
    page = visit(page_url(tmp_path / "log"))
    expect_moving_picture(page)
    camera.stop()
    expect_dead(page, "Down")
    camera.start()
    expect_moving_picture(page)
    expect(page.locator(".badge")).to_have_text("Live")


def test_overlays_are_drawn_where_they_belong_and_switch_by_key(serve_page, visit):
    served = serve_page(cameras=["door"])
    served.send(event("camera.up"))
    served.publish("overlay.mine", shapes=[ss.Shape("box", [(0, 90), (40, 120)], "", "#00ff00", True).data()])
    tracks = {"id": [1, 2], "box": [[60, 20, 100, 60], [80, 40, 140, 100]], "label": [MARKUP, None]}
    state = {"tracks": tracks, "order": {"pairs": [[2, 1, 0.9]]}}
    black = Preview(
        frame=1, time=1, size=[160, 120], state=state, jpeg=to_jpeg(np.zeros((60, 80, 3), np.uint8))
    )
    page = visit(served.url)

    def tinted():
        served.site.on_preview("door", black)
        return [max(colour_at(page, x / 160, y / 120)) > 20 for x, y in ((20, 105), (120, 80), (70, 35))]

    eventually(lambda: tinted() == [True, True, False])
    eventually(lambda: tinted() and page.get_by_label("2 is in front of 1").count())
    page.keyboard.press("d")
    eventually(lambda: tinted() == [True, False, False])
    page.reload()
    expect(page.get_by_role("button", name="Depth")).to_have_attribute("aria-pressed", "false")
    page.get_by_role("link", name="System").click()
    eventually(lambda: not served.site.qualities)


def test_an_alert_from_during_a_break_is_announced_and_all_viewers_see_it_acknowledged(serve_page, visit):
    served = serve_page(cameras=[MARKUP, "yard"])
    first, second = visit(served.url), visit(f"{served.url}#/alerts")
    expect(first.locator(".caption strong").first).to_have_text(MARKUP)
    expect(second.get_by_text("No alerts yet")).to_be_visible()
    served.close()
    expect(first.locator(".banner")).to_contain_text("connection is lost")
    elsewhere = serve_page(cameras=[MARKUP, "yard"])
    elsewhere.send(alert(MARKUP, text=MARKUP))
    elsewhere.close()
    serve_page(cameras=[MARKUP, "yard"], address=urlsplit(served.url).port)
    expect(first.locator(".toast")).to_contain_text(f"Wrong way at {MARKUP}")
    expect(second).to_have_title("(1) streamscene")
    first.get_by_role("button", name="Acknowledge").focus()
    first.keyboard.press("Enter")
    expect(second.locator(".event")).to_have_attribute("data-state", "acknowledged")
    expect(second.locator(".event .text")).to_have_text(f"Track 7 {MARKUP}")


def test_an_alert_leaves_the_page_with_retention_and_with_its_journal(serve_page, visit, tmp_path):
    served = serve_page()
    served.send(alert())
    page = visit(f"{served.url}#/alerts")
    expect(page.locator(".event")).to_have_count(1)
    served.hub.journal.prune(0, 0)
    expect(page.get_by_text("No alerts yet")).to_be_visible()
    served.send(alert(text="long " * 1000))
    assert len(page.locator(".event .text").text_content()) == 300
    page.locator(".event .open").click()
    served.close()
    shutil.rmtree(tmp_path / "state")
    serve_page(address=urlsplit(served.url).port).send(alert(), alert(text="is another"))
    expect(page.locator(".event").first).to_contain_text("is another")
    expect(page.locator("dialog")).to_have_count(0)


def test_history_is_filtered_and_paged_and_an_alert_has_its_clip_and_pictures(serve_page, visit, camera_clip):
    served = serve_page()
    *_, seq = served.send(*(alert("yard") for _ in range(40)), alert())
    (clip := served.hub.state.folder / "clip-000001-frame0.mp4").write_bytes(camera_clip.read_bytes())
    cleaned = event("mine.cleaned", covers=[seq], snapshot=to_jpeg(np.zeros((30, 40, 3), np.uint8)))
    served.send(event("clip.saved", covers=[seq], path=str(clip)), cleaned)
    served.send(event("clip.failed", covers=[seq], reason="the disk is full"))
    page = visit(f"{served.url}#/alerts")
    page.get_by_role("button", name="Older").click()
    expect(page.locator(".event")).to_have_count(5)
    page.get_by_label("Camera", exact=True).select_option("door")
    page.reload()
    expect(page.locator(".event")).to_have_count(1)
    page.locator(".event .open").click()
    expect(page.locator("dialog")).to_contain_text("No clip: the disk is full")
    page.get_by_role("button", name="Mine cleaned").click()
    expect(page.locator("dialog img")).to_have_js_property("naturalWidth", 40)
    page.locator("dialog").get_by_role("button", name="Clip").click()
    expect(page.locator("video")).to_have_js_property("videoWidth", 160)
    page.keyboard.press("Escape")
    page.get_by_role("button", name="Acknowledge all").click()
    expect(page).to_have_title("(40) streamscene")
    page.get_by_label("Time").select_option("custom")
    page.get_by_label("To", exact=True).fill("2001-01-01T00:00")
    expect(page.get_by_text("Nothing matches")).to_be_visible()


def test_a_phone_logs_in_and_a_long_wall_asks_only_for_what_is_in_view(serve_page, visit):
    names = [f"camera {number} {'x' * 150 * (number == 0)}" for number in range(500)]
    served = serve_page(locked=True, cameras=names)
    served.send(alert(names[0]))
    page = visit(served.url, **PHONE)
    for token in ("wrong", TOKEN):
        page.get_by_label("token").fill(token)
        page.keyboard.press("Enter")
        expect(page.get_by_text("not the token" if token == "wrong" else "500 cameras")).to_be_visible()
    eventually(lambda: names[0] in served.site.qualities)
    assert len(served.site.qualities) < 16
    page.get_by_label("Find a camera").fill("CAMERA 499")
    eventually(lambda: list(served.site.qualities) == [names[499]])
    for address, sign in (
        ("", ".tile"),
        ("alerts", ".event"),
        ("system", "td"),
        (f"camera?name={names[0]}", ".event"),
    ):
        page.goto(f"{served.url}#/{address.replace(' ', '+')}")
        expect(page.locator(sign).first).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") == 360, address
    page.get_by_role("button", name="Log out").click()
    expect(page.get_by_label("token")).to_be_visible()
