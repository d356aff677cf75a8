"""Output for people: the overlay, rendered video, reports and the monitor page."""
