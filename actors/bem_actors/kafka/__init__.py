"""Everything that talks to Kafka. Importing this package does not import Ray."""
