"""Paths and fields as plain NumPy data, shared by the models and by layers that may not import them."""
