"""The `bem` command."""
