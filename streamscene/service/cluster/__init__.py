"""Cameras on many machines. Ray schedules them and detects a dead node; the rest is as on one machine."""
