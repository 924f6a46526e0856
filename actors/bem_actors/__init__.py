"""The service: Ray actors between Kafka topics."""
