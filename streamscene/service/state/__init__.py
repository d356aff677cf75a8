"""The state directory: its layout, checkpoints and request queue."""
