# Written by `make generate` from deploy/prometheus/rules.yml.
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: bem
spec:
  groups:
  - name: bem
    rules:
    - record: bem:lag_frames:sum
      expr: sum(max by (partition) (bem_consumer_lag_frames))
    - record: camera:bem_suppressed_per_frame:rate10m
      expr: "(\n  sum by (camera) (rate(bem_detections_total{outcome=\"suppressed\"\
        ,reason!=\"duplicate\"}[10m]))\n  or 0 * sum by (camera) (rate(bem_frames_total[10m]))\n\
        ) / (sum by (camera) (rate(bem_frames_total[10m])) > 0)\n"
    - alert: BemServiceDown
      expr: absent(bem_ready == 1)
      for: 3m
      labels:
        severity: critical
      annotations:
        summary: No service is taking frames.
        action: Read the service's log, and run `bem doctor` with its settings.
    - alert: BemCameraSilent
      expr: time() - max by (camera) (max_over_time(bem_last_frame_timestamp_seconds[1h]))
        > 120
      for: 1m
      labels:
        severity: warning
      annotations:
        summary: Camera {{ $labels.camera }} has had no event for over two minutes.
        action: Check the camera and the log of `bem publish`. If all are silent,
          check Kafka and the service.
    - alert: BemLagGrowing
      expr: bem:lag_frames:sum > 500 and deriv(bem:lag_frames:sum[10m]) > 0
      for: 10m
      labels:
        severity: warning
      annotations:
        summary: Frames come faster than they are handled.
        action: Add detectors or lower the cameras' fps, before Kafka's retention
          deletes unread frames.
    - alert: BemSuppressionJump
      expr: 'camera:bem_suppressed_per_frame:rate10m

        > 0.5 + max_over_time(camera:bem_suppressed_per_frame:rate10m[1d] offset 1h)

        '
      for: 5m
      labels:
        severity: warning
      annotations:
        summary: Camera {{ $labels.camera }} suppresses more in each frame than at
          any time in the last day.
        action: Look at its gallery in `bem watch`. If it is real, take its class
          out of the camera's `suppress`.
    - alert: BemCameraNeverSettles
      expr: 'max by (camera) (avg_over_time(bem_camera_state{state="ready"}[30m]))
        < 0.5

        and on (camera) time() - bem_last_frame_timestamp_seconds < 120

        '
      for: 30m
      labels:
        severity: warning
      annotations:
        summary: Camera {{ $labels.camera }} is learning for most of the time, so
          phantoms get through.
        action: Check whether it pans, zooms, hangs loose or switches its infrared
          on and off.
    - alert: BemDeadLetters
      expr: sum by (reason) (increase(bem_dead_letters_total[10m])) > 0
      labels:
        severity: warning
      annotations:
        summary: Frames got no event, for the reason {{ $labels.reason }}.
        action: Run `bem tail --topic dead-letters --from-start`, which names the
          camera and the cause.
    - alert: BemRestarts
      expr: sum by (actor) (increase(bem_restarts_total[15m])) > 5
      labels:
        severity: warning
      annotations:
        summary: A {{ $labels.actor }} is being replaced again and again.
        action: Read the service's log for the cause. Check the nodes' memory and
          GPUs.
