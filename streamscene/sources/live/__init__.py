"""Live cameras: the reader thread, frame dropping and reconnects."""
