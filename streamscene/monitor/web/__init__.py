"""The monitor page and its server. Only `settings` and `watcher` are imported unless it is asked for."""
