"""Delivery of the journal's events to sinks, with retry and backoff."""
