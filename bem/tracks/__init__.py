"""Follows objects from frame to frame, and says when they arrive, settle and leave."""
