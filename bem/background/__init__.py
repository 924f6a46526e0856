"""What a camera shows when nothing is there. It knows no tracks."""
