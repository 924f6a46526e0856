"""Sends chosen events of the objects topic to webhooks, MQTT, chat and mail."""
