"""The values and formats that every other part shares."""
