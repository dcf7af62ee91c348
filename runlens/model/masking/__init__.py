"""Keeps secrets out of the index: `names` judges keys, `text` strings, and `trees` whole values."""

from runlens.model.masking.hints import may_hold_secret
from runlens.model.masking.names import MASK
from runlens.model.masking.text import mask_location, mask_text
from runlens.model.masking.trees import mask_value

__all__ = ["MASK", "mask_location", "mask_text", "mask_value", "may_hold_secret"]
