"""Sends cameras and files to the frames topic."""
