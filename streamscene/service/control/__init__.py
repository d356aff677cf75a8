"""Operators' requests: a stage's actions, and reloading the configuration."""
