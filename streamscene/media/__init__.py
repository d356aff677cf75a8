"""Picture and MP4 files, for plugins."""
