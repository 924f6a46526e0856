# promtool test rules rules.test.yml. Each alert has a case that fires it and a case that must not.
rule_files: [rules.yml]
evaluation_interval: 1m

tests:
  - name: a service that is not ready, or gone
    interval: 1m
    input_series:
      - {series: 'bem_ready{instance="a"}', values: 1x9 0x9 stale}
    promql_expr_test:
      - {eval_time: 9m, expr: ALERTS, exp_samples: []}
      - eval_time: 15m
        expr: &firing count without (alertstate, severity) (ALERTS{alertstate="firing"})
        exp_samples: [{labels: '{alertname="BemServiceDown"}', value: 1}]
      - {eval_time: 40m, expr: *firing, exp_samples: [{labels: '{alertname="BemServiceDown"}', value: 1}]}

  - name: a silent camera, also after a restart, but not one that moved to another service
    interval: 1m
    input_series:
      - &ready {series: bem_ready, values: 1x300}
      - {series: 'bem_last_frame_timestamp_seconds{camera="dead",instance="a"}', values: 0+60x5 300x9 stale}
      - {series: 'bem_last_frame_timestamp_seconds{camera="moved",instance="a"}', values: 0+60x5 300x30}
      - {series: 'bem_last_frame_timestamp_seconds{camera="moved",instance="b"}', values: _x6 360+60x30}
    alert_rule_test:
      - {eval_time: 6m, alertname: BemCameraSilent, exp_alerts: []}
      - eval_time: 30m
        alertname: BemCameraSilent
        exp_alerts:
          - exp_labels: {camera: dead, severity: warning}
            exp_annotations:
              summary: Camera dead has had no event for over two minutes.
              action: Check the camera and the log of `bem publish`. If all are silent, check Kafka and the service.

  - name: lag that grows, but not lag that is being worked off
    interval: 1m
    input_series:
      - *ready
      - {series: 'bem_consumer_lag_frames{partition="0"}', values: 0+200x30 6000-100x30}
    promql_expr_test:
      - {eval_time: 25m, expr: *firing, exp_samples: [{labels: '{alertname="BemLagGrowing"}', value: 1}]}
      - {eval_time: 50m, expr: *firing, exp_samples: []}

  - name: a new suppressed thing, but not a steady poster in an emptying street, nor doubles in a crowd
    interval: 1m
    input_series:
      - *ready
      - {series: 'bem_frames_total{camera="jumps"}', values: 0+600x150}
      - {series: 'bem_detections_total{camera="jumps",outcome="suppressed",reason="background"}', values: _x120 0+600x30}
      - {series: 'bem_frames_total{camera="street"}', values: 0+600x150}
      - {series: 'bem_detections_total{camera="street",outcome="suppressed",reason="background"}', values: 0+600x150}
      - {series: 'bem_detections_total{camera="street",outcome="kept",reason="none"}', values: 0+6000x120 720000x30}
      - {series: 'bem_frames_total{camera="crowd"}', values: 0+600x150}
      - {series: 'bem_detections_total{camera="crowd",outcome="suppressed",reason="duplicate"}', values: 0x120 0+3000x30}
    promql_expr_test:
      - {eval_time: 110m, expr: *firing, exp_samples: []}
      - eval_time: 140m
        expr: *firing
        exp_samples: [{labels: '{alertname="BemSuppressionJump",camera="jumps"}', value: 1}]

  - name: a camera that keeps relearning, but not one that relearns once
    interval: 1m
    input_series:
      - *ready
      - {series: 'bem_camera_state{camera="loose",state="ready"}', values: 0x9 1 0x9 1 0x9 1 0x20}
      - {series: 'bem_last_frame_timestamp_seconds{camera="loose"}', values: 0+60x60}
      - {series: 'bem_camera_state{camera="knocked",state="ready"}', values: 0 1x30 0x3 1x20}
      - {series: 'bem_last_frame_timestamp_seconds{camera="knocked"}', values: 0+60x60}
    promql_expr_test:
      - eval_time: 45m
        expr: *firing
        exp_samples: [{labels: '{alertname="BemCameraNeverSettles",camera="loose"}', value: 1}]

  - name: a dead letter, until it is ten minutes old
    interval: 1m
    input_series:
      - *ready
      - {series: 'bem_dead_letters_total{reason="corrupt"}', values: 0x5 1x30}
      - {series: 'bem_dead_letters_total{reason="no_key"}', values: 0x35}
    promql_expr_test:
      - eval_time: 8m
        expr: *firing
        exp_samples: [{labels: '{alertname="BemDeadLetters",reason="corrupt"}', value: 1}]
      - {eval_time: 20m, expr: *firing, exp_samples: []}

  - name: a loop of restarts, but not a single one
    interval: 1m
    input_series:
      - *ready
      - {series: 'bem_restarts_total{actor="detector"}', values: 0+1x20}
      - {series: 'bem_restarts_total{actor="lane"}', values: 0x9 1x10}
    promql_expr_test:
      - eval_time: 15m
        expr: *firing
        exp_samples: [{labels: '{alertname="BemRestarts",actor="detector"}', value: 1}]
