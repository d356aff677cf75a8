"""Demuxing and decoding with FFmpeg, for files and live cameras alike."""
