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

  - name: a camera that is offline, also through a restart, but not one that is back on another service
    interval: 1m
    input_series:
      - &ready {series: bem_ready, values: 1x300}
      - {series: 'bem_camera_offline{camera="dead",instance="a"}', values: 0x5 1x9 stale 1x9 0x20}
      - {series: 'bem_camera_offline{camera="blip",instance="a"}', values: 0x15 1 0x30}
      - {series: 'bem_camera_offline{camera="moved",instance="a"}', values: 1x45}
      - {series: 'bem_camera_offline{camera="moved",instance="b"}', values: 0x45}
    promql_expr_test:
      - {eval_time: 5m, expr: *firing, exp_samples: []}
      - &dead {eval_time: 16m, expr: *firing, exp_samples: [{labels: '{alertname="BemCameraOffline",camera="dead"}', value: 1}]}
      - {<<: *dead, eval_time: 17m}
      - {eval_time: 35m, expr: *firing, exp_samples: []}

  - name: a frozen camera, until it moves again
    interval: 1m
    input_series:
      - *ready
      - {series: 'bem_camera_frozen{camera="stuck"}', values: 0x5 1x9 0x20}
      - {series: 'bem_camera_frozen{camera="quiet"}', values: 0x40}
    promql_expr_test:
      - {eval_time: 10m, expr: *firing, exp_samples: [{labels: '{alertname="BemCameraFrozen",camera="stuck"}', value: 1}]}
      - {eval_time: 25m, expr: *firing, exp_samples: []}

  - name: something revealed, also just after a start, but not long ago, and not what was only hidden
    interval: 1m
    input_series:
      - *ready
      - {series: 'bem_revealed_total{camera="guard"}', values: 0x20 1x40}
      - {series: 'bem_revealed_total{camera="fresh"}', values: _x22 1x40}
      - {series: 'bem_revealed_total{camera="poster"}', values: 0x60}
      - {series: 'bem_hidden_total{camera="poster"}', values: 0+1x60}
    promql_expr_test:
      - {eval_time: 18m, expr: *firing, exp_samples: []}
      - eval_time: 25m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="BemRevealed",camera="guard"}', value: 1}
          - {labels: '{alertname="BemRevealed",camera="fresh"}', value: 1}
      - {eval_time: 45m, expr: *firing, exp_samples: []}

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
