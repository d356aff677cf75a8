"""Operating-system helpers that any layer may use. They import only the standard library."""
