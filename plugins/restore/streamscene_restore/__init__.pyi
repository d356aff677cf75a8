from .background import FilledBackground as FilledBackground
from .denoising import denoise as denoise
from .inpainting import inpaint as inpaint
from .noise import estimate_noise as estimate_noise
from .prior import Prior as Prior
from .stage import Restore as Restore
from .training import train as train
