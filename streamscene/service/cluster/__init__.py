"""Cameras on many machines. Ray places them and notices a dead node; the rest is as on one machine."""
