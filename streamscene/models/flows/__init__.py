"""Geometric flows (thesis chapter 4): spaces of velocity fields, and their estimation."""
