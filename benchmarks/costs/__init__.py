"""The sections of `python -m benchmarks`. Each has a function `section(data, quick)` that prints Markdown."""
