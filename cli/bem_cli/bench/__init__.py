"""`bem bench`: the service against the fastest way to run Ultralytics, on the same frames and cores."""
