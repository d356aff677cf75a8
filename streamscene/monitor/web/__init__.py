"""The monitor page and its server. Only `settings` and `observer` are imported unless it is served."""
