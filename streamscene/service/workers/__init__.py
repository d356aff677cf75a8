"""A supervised worker process for each camera, restarted with backoff."""
