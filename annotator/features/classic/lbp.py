"""Local binary patterns at three scales."""

import cv2
import numpy as np
from skimage.feature import local_binary_pattern

from annotator.features.classic.picture import Picture, grey_pyramid, proportions

SCALES = (1, 2, 4)


def lbp(picture: Picture) -> np.ndarray:
    grey = grey_pyramid(picture)[0]
    histograms = []
    for scale in SCALES:
        level = cv2.resize(grey, None, fx=1 / scale, fy=1 / scale, interpolation=cv2.INTER_AREA)
        patterns = local_binary_pattern(cv2.convertScaleAbs(level, alpha=255), 8, 1)[1:-1, 1:-1]
        histograms.append(proportions(np.bincount(patterns.astype(int).ravel(), minlength=256)))
    return proportions(np.array(histograms))


DESCRIPTORS = {"lbp": lbp}
