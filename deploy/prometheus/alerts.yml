# The health of a site, for a scrape job named streamscene. What happens in the scene goes out over the bus.
groups:
  - name: streamscene
    rules:
      - alert: StreamsceneDown
        expr: up{job="streamscene"} == 0 or absent(up{job="streamscene"})
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: streamscene does not answer. Check its log, and the token and host name of the scrape.

      - alert: StreamsceneUnhealthy
        expr: streamscene_healthy == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: Events are not being stored. Check for a full disk, and do not restart before there is room.

      - alert: StreamsceneRestarting
        expr: changes(process_start_time_seconds{job="streamscene"}[30m]) >= 3
        labels: {severity: warning}
        annotations:
          summary: streamscene keeps restarting. Its log says why.

      - alert: CameraDown
        expr: streamscene_camera_up == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.camera }} gives no frames. `streamscene probe` says why."

      - alert: CameraStalled
        expr: time() - streamscene_camera_last_frame_timestamp_seconds > 120 and streamscene_camera_up == 1
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.camera }} is connected, but no frame is processed."

      - alert: CameraFlapping
        expr: increase(streamscene_events_total{type="camera.down"}[30m]) > 5
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.camera }} keeps going down. Each camera.down event gives the reason."

      - alert: CameraDroppingFrames
        expr: >-
          rate(streamscene_camera_dropped_frames_total[5m])
          / (rate(streamscene_camera_dropped_frames_total[5m]) + rate(streamscene_camera_frames_total[5m])) > 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.camera }} drops {{ $value | humanizePercentage }} of its frames. Is the machine overloaded?"

      # A counter may already be above 0 when it is first scraped, and increase() does not see that step.
      - alert: StageFailing
        expr: >-
          increase(streamscene_events_total{type="stage.failed"}[15m]) > 0
          or (streamscene_events_total{type="stage.failed"} > 0 unless streamscene_events_total offset 15m)
        labels: {severity: warning}
        annotations:
          summary: "A stage of {{ $labels.camera }} fails or is too slow. The log names it."

      - alert: CameraViewChanged
        expr: >-
          increase(streamscene_events_total{type="camera.changed"}[15m]) > 0
          or (streamscene_events_total{type="camera.changed"} > 0 unless streamscene_events_total offset 15m)
        labels: {severity: info}
        annotations:
          summary: "The view of {{ $labels.camera }} has changed. Check its privacy masks and zones."

      - alert: CameraSeesNothing
        expr: >-
          streamscene_camera_up == 1
          unless ignoring (type) increase(streamscene_events_total{type="track.started"}[1h]) > 0
        for: 3d # Longer than a weekend.
        labels: {severity: info}
        annotations:
          summary: "Nothing has moved before {{ $labels.camera }} for three days. Is it covered or frozen?"
