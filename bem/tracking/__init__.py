"""Follows objects from frame to frame. It knows no background."""
