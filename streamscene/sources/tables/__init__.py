"""Detections and tracks from CSV and MOTChallenge text files."""
