import os
from importlib.util import find_spec

# ONNX Runtime has no build for the newest Python.
collect_ignore = [] if os.environ.get("CI") or find_spec("onnxruntime") else ["plugins/onnx"]
