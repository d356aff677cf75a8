# For `promtool test rules`. Each case asks which alerts fire, so one that fires needlessly fails it too.
rule_files: [../../deploy/prometheus/alerts.yml]
evaluation_interval: 1m

tests:
  - name: a sound site, with a short outage, a restart and a few drops
    interval: 1m
    input_series:
      - &scraped {series: 'up{job="streamscene"}', values: 1x60}
      - {series: streamscene_healthy, values: 1x60}
      - {series: 'process_start_time_seconds{job="streamscene"}', values: 5x10 9x49}
      - {series: 'streamscene_camera_up{camera="a"}', values: 1x20 0 0 0 1x36}
      - {series: 'streamscene_camera_last_frame_timestamp_seconds{camera="a"}', values: 0+60x60}
      - {series: 'streamscene_camera_frames_total{camera="a"}', values: 0+1500x60}
      - {series: 'streamscene_camera_dropped_frames_total{camera="a"}', values: 0+30x60}
      - {series: 'streamscene_events_total{camera="a",type="camera.down"}', values: _x20 1x40}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS{alertstate="firing"}[1h])', eval_time: 1h, exp_samples: []}

  - name: no target at all
    interval: 1m
    promql_expr_test:
      - expr: &firing count by (alertname, camera) (ALERTS{alertstate="firing"})
        eval_time: 3m
        exp_samples: [{labels: '{alertname="StreamsceneDown"}', value: 1}]

  - name: the service in trouble
    interval: 1m
    input_series:
      - {series: 'up{job="streamscene"}', values: 0x3 1x20}
      - {series: streamscene_healthy, values: _x4 1x3 0x10}
      - {series: 'process_start_time_seconds{job="streamscene"}', values: _x4 1 2 3 4x10}
    promql_expr_test:
      - {expr: *firing, eval_time: 3m, exp_samples: [{labels: '{alertname="StreamsceneDown"}', value: 1}]}
      - expr: *firing
        eval_time: 12m
        exp_samples:
          - {labels: '{alertname="StreamsceneUnhealthy"}', value: 1}
          - {labels: '{alertname="StreamsceneRestarting"}', value: 1}

  - name: each camera's trouble gives one alert
    interval: 1m
    input_series:
      - *scraped
      - {series: 'streamscene_camera_up{camera="off"}', values: 0x30}
      - {series: 'streamscene_camera_last_frame_timestamp_seconds{camera="off"}', values: 0x30}
      - {series: 'streamscene_camera_frames_total{camera="off"}', values: 0x30}
      - {series: 'streamscene_camera_dropped_frames_total{camera="off"}', values: 0x30}
      - {series: 'streamscene_camera_up{camera="stuck"}', values: 1x30}
      - {series: 'streamscene_camera_last_frame_timestamp_seconds{camera="stuck"}', values: 60x30}
      - {series: 'streamscene_events_total{camera="loose",type="camera.down"}', values: 1+1x30}
      - {series: 'streamscene_camera_frames_total{camera="slow"}', values: 0+1200x30}
      - {series: 'streamscene_camera_dropped_frames_total{camera="slow"}', values: 0+300x30}
    promql_expr_test:
      - expr: *firing
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="CameraDown",camera="off"}', value: 1}
          - {labels: '{alertname="CameraStalled",camera="stuck"}', value: 1}
          - {labels: '{alertname="CameraFlapping",camera="loose"}', value: 1}
          - {labels: '{alertname="CameraDroppingFrames",camera="slow"}', value: 1}
    alert_rule_test:
      - alertname: CameraDroppingFrames
        eval_time: 20m
        exp_alerts:
          - exp_labels: {camera: slow, severity: warning}
            exp_annotations: {summary: "slow drops 20% of its frames. Is the machine overloaded?"}

  - name: a first event counts, and so does a later one
    interval: 1m
    input_series:
      - *scraped
      - {series: 'streamscene_events_total{camera="a",type="stage.failed"}', values: _x10 1x30 2x20}
      - {series: 'streamscene_events_total{camera="a",type="camera.changed"}', values: _x10 1x30 2x20}
    promql_expr_test:
      - expr: *firing
        eval_time: 11m
        exp_samples: &both
          - {labels: '{alertname="StageFailing",camera="a"}', value: 1}
          - {labels: '{alertname="CameraViewChanged",camera="a"}', value: 1}
      - {expr: *firing, eval_time: 35m, exp_samples: []}
      - {expr: *firing, eval_time: 45m, exp_samples: *both}

  - name: three days without a track
    interval: 5m
    input_series:
      - {series: 'up{job="streamscene"}', values: 1x900}
      - {series: 'streamscene_camera_up{camera="blind"}', values: 1x900}
      - {series: 'streamscene_camera_up{camera="busy"}', values: 1x900}
      - {series: 'streamscene_events_total{camera="busy",type="track.started"}', values: 1+1x900}
    promql_expr_test:
      - {expr: *firing, eval_time: 71h, exp_samples: []}
      - {expr: *firing, eval_time: 73h, exp_samples: [{labels: '{alertname="CameraSeesNothing",camera="blind"}', value: 1}]}
