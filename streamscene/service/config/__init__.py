"""The site's TOML file and its secrets."""
