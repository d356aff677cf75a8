"""A scene's routes: `RouteLearner` clusters finished tracks, and `RouteMatcher` scores open ones.

A route is what messages call a flow. Lengths are in units of the picture's diagonal, unless they say pixels.
"""
