"""The orders of wrong answers that a calibration supports."""

import numpy as np
from numpy.typing import NDArray

from analysis.models.calibration import CalibratedItem


def supported_orders(item: CalibratedItem) -> NDArray[np.bool_]:
    """[better, worse], by the answers' codes. The key is in none."""
    beaten = [], *(wrong.better_than for wrong in item.distractors)
    return np.array([np.isin(item.as_item().options, worse) for worse in beaten])
