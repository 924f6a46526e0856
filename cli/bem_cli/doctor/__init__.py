"""`bem doctor`: finds what would keep the service from running."""
