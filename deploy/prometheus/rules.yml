groups:
  - name: bem
    rules:
      - record: bem:lag_frames:sum
        expr: sum(max by (partition) (bem_consumer_lag_frames))

      # For each frame, and not as a share of all boxes: the share rises every evening, as people go home.
      - record: camera:bem_suppressed_per_frame:rate10m
        expr: |
          (
            sum by (camera) (rate(bem_detections_total{outcome="suppressed",reason!="duplicate"}[10m]))
            or 0 * sum by (camera) (rate(bem_frames_total[10m]))
          ) / (sum by (camera) (rate(bem_frames_total[10m])) > 0)

      - alert: BemServiceDown
        expr: absent(bem_ready == 1)
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: No service is taking frames.
          action: Read the service's log, and run `bem doctor` with its settings.

      # The least of all services, since one from which a camera has moved may still think it unwell.
      - alert: BemCameraOffline
        expr: min by (camera) (bem_camera_offline) == 1
        for: 1m
        keep_firing_for: 2m
        labels: {severity: warning}
        annotations:
          summary: Camera {{ $labels.camera }} sends no usable frames.
          action: Check the camera, the log of `bem publish`, and `bem tail --topic dead-letters`.

      - alert: BemCameraFrozen
        expr: min by (camera) (bem_camera_frozen) == 1
        for: 1m
        keep_firing_for: 2m
        labels: {severity: warning}
        annotations:
          summary: Camera {{ $labels.camera }} repeats one picture.
          action: Restart the camera, or the recorder or proxy that its stream comes through.

      # The second half is for a count that is 1 at its first scrape, as after a restart.
      - alert: BemRevealed
        expr: |
          sum by (camera) (
            increase(bem_revealed_total[15m]) > 0
            or (bem_revealed_total > 0 unless last_over_time(bem_revealed_total[1h] offset 15m))
          )
        labels: {severity: warning}
        annotations:
          summary: Camera {{ $labels.camera }} had suppressed something that turned out to be alive.
          action: See it in `bem watch`. If people often keep still there, mark the place as real.

      - alert: BemLagGrowing
        expr: bem:lag_frames:sum > 500 and deriv(bem:lag_frames:sum[10m]) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Frames come faster than they are handled.
          action: Add detectors or lower the cameras' fps, before Kafka's retention deletes unread frames.

      - alert: BemSuppressionJump
        expr: |
          camera:bem_suppressed_per_frame:rate10m
          > 0.5 + max_over_time(camera:bem_suppressed_per_frame:rate10m[1d] offset 1h)
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Camera {{ $labels.camera }} suppresses more in each frame than at any time in the last day.
          action: Look at its gallery in `bem watch`. If it is real, take its class out of the camera's `suppress`.

      - alert: BemCameraNeverSettles
        expr: |
          max by (camera) (avg_over_time(bem_camera_state{state="ready"}[30m])) < 0.5
          and on (camera) time() - bem_last_frame_timestamp_seconds < 120
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Camera {{ $labels.camera }} is learning for most of the time, so phantoms get through.
          action: Check whether it pans, zooms, hangs loose or switches its infrared on and off.

      - alert: BemDeadLetters
        expr: sum by (reason) (increase(bem_dead_letters_total[10m])) > 0
        labels: {severity: warning}
        annotations:
          summary: Frames got no event, for the reason {{ $labels.reason }}.
          action: Run `bem tail --topic dead-letters --from-start`, which names the camera and the cause.

      - alert: BemRestarts
        expr: sum by (actor) (increase(bem_restarts_total[15m])) > 5
        labels: {severity: warning}
        annotations:
          summary: A {{ $labels.actor }} is being replaced again and again.
          action: Read the service's log for the cause. Check the nodes' memory and GPUs.
