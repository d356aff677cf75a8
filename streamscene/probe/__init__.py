"""Camera diagnostics: stream measurements, faults with their fixes, and a capacity estimate."""
