import random
import sqlite3
import time
from contextlib import closing

import cv2
import numpy as np
from prometheus_client.parser import text_string_to_metric_families

from streamscene.bus import journal
from streamscene.monitor.web import health, site_state
from testbed.pages import alert
from testbed.running import event, eventually


def numbers(events):
    return [each["seq"] for each in events]


def metrics(served):
    families = text_string_to_metric_families(served.fetch("/metrics").body.decode())
    return {
        (sample.name.removeprefix("streamscene_"), *sample.labels.values()): sample.value
        for family in families
        for sample in family.samples
    }


def test_filters_find_what_a_plain_reading_of_the_journal_does(serve_page):
    served, pick = serve_page(), random.Random(0)
    kinds, now = ["flow.anomaly", "a", "b"], round(time.time())
    sent = [
        event(pick.choice(kinds), pick.choice(["door", "yard", "gone"])) | {"wall": now - pick.randrange(100)}
        for _ in range(400)
    ]
    served.send(*sent)
    for _ in range(40):
        camera, kind = pick.choice(["door", "gone", None]), pick.choice(["a", "*", None])
        start, before = now - pick.randrange(100), pick.randrange(450)
        query = f"start={start}&end={start + 50}&before={before}&limit=20"
        query += "".join(f"&{key}={value}" for key, value in (("camera", camera), ("kind", kind)) if value)
        expected = [
            each["seq"]
            for each in sent[::-1]
            if camera in (None, each["camera"])
            and start <= each["wall"] < start + 50
            and each["seq"] < before
            if kind in ("*", each["kind"])
            or (not kind and each["kind"] == kinds[0] and each["camera"] != "gone")
        ]
        answer = served.fetch(f"/api/events?{query}").json()
        assert (numbers(answer["events"]), answer["more"]) == (expected[:20], len(expected) > 20)
    assert served.fetch("/api/kinds").json() == sorted(kinds)


def test_a_search_reads_the_index_alone(serve_page):
    with closing(sqlite3.connect(serve_page().hub.state.journal_path)) as db:
        plan = db.execute(f"EXPLAIN QUERY PLAN {journal._SEARCH.format('AND camera = ?7')}", [0] * 7)
        ((*_, step),) = plan.fetchall()
    assert "COVERING INDEX by_kind (kind=? AND seq>? AND seq<?)" in step


def test_an_acknowledgement_is_one_event_and_survives_a_restart(serve_page):
    served = serve_page()
    first, second, yard, late = served.send(alert(), alert(), alert("yard"), alert())
    wanted = {"camera": "door", "before": late}
    assert served.fetch("/api/acknowledge", wanted).json() == {"acknowledged": 2}
    assert served.fetch("/api/acknowledge", wanted).json() == {"acknowledged": 0}
    served.close()
    served = serve_page()
    assert numbers(served.events("open=true")) == [late, yard]
    assert [each["open"] for each in served.events()] == [True, True, False, False]
    (noted,) = served.events("kind=alert.acknowledged")
    assert (noted["camera"], noted["data"]) == ("door", {"covers": [first, second]})


def test_alerts_show_while_the_disk_is_full_and_go_with_retention(serve_page):
    served = serve_page()
    (old,) = served.send(alert())
    with closing(sqlite3.connect(served.hub.state.journal_path)) as blocker:
        blocker.execute("BEGIN IMMEDIATE")
        (unwritten,) = served.send(alert())
        assert numbers(served.events()) == [unwritten, old]
        assert (served.fetch("/healthz").status, metrics(served)["healthy",]) == (503, 0)
    eventually(lambda: served.hub.journal.flush() or served.fetch("/healthz").status == 200)
    served.hub.journal.prune(0, 0)
    assert served.events() == served.events("open=true") == []


def test_any_event_that_covers_an_alert_comes_with_it(serve_page):
    served = serve_page()
    (seq,) = served.send(alert())
    (cleaned,) = served.send(event("mine.cleaned", covers=[seq, "x", [1]], snapshot=b"other"))
    served.send(event("mine.odd", covers="everything"))
    for _ in range(2):
        (follower,) = served.events()[0]["followers"]
        assert (follower["seq"], follower["kind"]) == (cleaned, "mine.cleaned")
        assert served.fetch(f"/api/events/{cleaned}/snapshot").body == b"other"
        served.close()
        served = serve_page()


def test_a_thumbnail_is_a_close_view_whatever_the_position(serve_page):
    served = serve_page()
    for position, shape in (([80, 60], (55, 88)), ([-1e300, 1e300], (55, 88)), ("here", (120, 160))):
        (seq,) = served.send(alert(position=position))
        jpeg = served.fetch(f"/api/events/{seq}/thumbnail").body
        assert np.allclose(cv2.imdecode(np.frombuffer(jpeg, np.uint8), 0).shape, shape, atol=1)
    (seq,) = served.send(event(snapshot="../../token"))
    assert {served.fetch(f"/api/events/{seq}/{what}").status for what in ("thumbnail", "snapshot")} == {404}


def test_a_clip_is_served_in_ranges_and_no_other_file_is(serve_page, tmp_path):
    served = serve_page()
    (folder := served.hub.state.camera_folder("door") / "clips").mkdir(parents=True)
    clip, outside = folder / "clip-000001-frame7.mp4", tmp_path / "clip-000001-frame7.mp4"
    for path in (clip, outside):
        path.write_bytes(b"0123456789")
    (link := folder / "clip-000002-frame9.mp4").symlink_to(outside)
    (seq,) = served.send(event("clip.saved", path=str(clip), covers=[]))
    answer = served.fetch(f"/api/events/{seq}/video", Range="bytes=2-4")
    assert (answer.status, answer.body, answer.headers["Content-Type"]) == (206, b"234", "video/mp4")
    climbing = folder / "../../../.." / outside.name
    for path in (outside, link, climbing, served.hub.state.journal_path, "\0", folder / "clip-3-gone.mp4"):
        (seq,) = served.send(event("clip.saved", path=str(path), covers=[]))
        assert served.fetch(f"/api/events/{seq}/video").status == 404, path
    (seq,) = served.send(event("undeclared.saved", path=str(clip), covers=[]))
    assert served.fetch(f"/api/events/{seq}/video").status == 404


def test_metrics_follow_a_camera_through_a_restart(serve_page, monkeypatch):
    served = serve_page()
    stats = {"fps": 25, "processed_fps": 24.5, "stage_ms": {"track": 2.0}}
    assert (
        metrics(served)["camera_up", "door"] == metrics(served)["alerts_total", "door", "flow.anomaly"] == 0
    )
    served.send(event("camera.up"), alert())
    for frame, dropped in ((25, 1), (50, 3), (25, 2)):
        served.publish("camera.stats", frame=frame, dropped=dropped, **stats)
    served.publish("tracks", id=[1, 2])
    expected = {
        ("camera_up", "door"): 1,
        ("camera_up", "yard"): 0,
        ("camera_fps", "door"): 24.5,
        ("camera_tracks", "door"): 2,
        ("camera_frames_total", "door"): 75,
        ("camera_dropped_frames_total", "door"): 5,
        ("stage_seconds", "door", "track"): 0.002,
        ("alerts_total", "door", "flow.anomaly"): 1,
        ("events_total", "door", "camera.up"): 1,
    }
    monkeypatch.setattr(health, "STALL_TIMEOUT_S", 1e6)
    assert metrics(served).items() >= expected.items()
    monkeypatch.setattr(health, "STALL_TIMEOUT_S", 0)
    eventually(lambda: served.fetch("/api/cameras").json()[0]["status"] == "stalled")
    assert metrics(served)["camera_up", "door"] == metrics(served)["camera_fps", "door"] == 0


def test_a_source_that_never_says_it_is_up_is_up_once_it_gives_frames(serve_page, monkeypatch):
    monkeypatch.setattr(health, "STALL_TIMEOUT_S", 1e6)
    served = serve_page()
    served.publish("flow.field", "yard", flows=[])
    served.publish("camera.stats", fps=25, dropped=0)
    assert [each["status"] for each in served.fetch("/api/cameras").json()] == ["up", "starting"]
    served.send(event("camera.down", reason="its worker died"))
    served.publish("camera.stats", fps=25, dropped=0)
    assert served.fetch("/api/cameras").json()[0]["status"] == "up"


def test_a_plugin_that_misuses_a_built_in_kind_breaks_neither_hub_nor_status(serve_page):
    served = serve_page()
    served.send(event("camera.up"))
    for odd in ({}, {"fps": "x", "dropped": None, "id": 5, "flows": 5, "stage_ms": [1]}):
        for kind in ("camera.stats", "tracks", "flow.field"):
            served.publish(kind, **odd)
        assert served.fetch("/api/cameras").json()[0]["tracks"] == metrics(served)["camera_fps", "door"] == 0


def test_a_stage_s_drawing_goes_when_a_reload_removes_the_stage(serve_page):
    served = serve_page()
    for stages in (["zones", "regions"], ["regions"]):
        for stage in stages:
            served.publish(f"overlay.{stage}", shapes=[])
        served.publish("camera.stats", fps=25, dropped=0, stage_ms=dict.fromkeys(stages, 1))
    assert served.site.cameras["door"].state.keys() == {"overlay.regions", "camera.stats"}


def test_an_alert_that_is_covered_without_end_keeps_its_first_followers_and_its_last(serve_page):
    served = serve_page()
    (seq,) = served.send(alert())
    later = served.send(*(event("mine.still", covers=[seq]) for _ in range(100)))
    assert numbers(served.events()[0]["followers"]) == [*later[:19], later[-1]]


def test_health_fails_for_a_stuck_loop_and_not_for_a_dead_camera(serve_page, monkeypatch):
    served = serve_page()
    served.send(event("camera.down", reason="unplugged"))
    assert served.fetch("/healthz").body == b"ok\n"
    monkeypatch.setattr(site_state, "STUCK_S", 0)
    eventually(lambda: served.fetch("/healthz").status == 503)


def test_flows_have_their_lifetimes_and_passages_and_a_merged_one_joins_its_target(serve_page):
    served, now = serve_page(), time.time()
    shape = {"source": "tracks", "path": [[0, 0], [9, 9]], "size": [160, 120]}
    script = [
        event("camera.up"),
        *(event("flow.born", flow=flow, name=None, **shape) for flow in (1, 2, 3)),
        *(event("flow.passed", flow=flow, end=None) for flow in (1, 1, 2, 3)),
        event("flow.died", flow=2, name=None, merged_into=1),
        event("flow.died", flow=1, name="ramp", merged_into=None),
    ]
    served.send(*(each | {"wall": now - 100 + at, "time": at + 1.0} for at, each in enumerate(script)))
    (flow,) = served.fetch("/api/flows?camera=door").json()["flows"]
    assert (flow["name"], flow["closed"], flow["count"], sum(flow["counts"])) == ("ramp", True, 3, 3)
    assert np.allclose(np.subtract(flow["spans"], now - 100), [[2, 8], [1, 9]])
