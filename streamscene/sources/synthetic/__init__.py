"""A synthetic road junction whose every track, route and occlusion is known."""

from streamscene.sources.synthetic.junction import Junction
from streamscene.sources.synthetic.truth import Passage, Truth

__all__ = ["Junction", "Passage", "Truth"]
