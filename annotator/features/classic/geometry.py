"""A rule-based stand-in for Hoiem's geometric context."""

import cv2
import numpy as np
from scipy.special import softmax

from annotator.features.classic.picture import Picture, blur, lab

CLASSES = ("ground", "vertical", "sky", "porous")


def geometric_context(picture: Picture) -> np.ndarray:
    """The probability of each of CLASSES at each pixel of the halved picture: classes × y × x."""
    colours = cv2.resize(lab(picture), None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    light, red_green, yellow_blue = np.moveaxis(blur(colours, 1.5), 2, 0)
    dx, dy = (cv2.Sobel(colours[..., 0], -1, *order, scale=1 / 8) for order in [(1, 0), (0, 1)])
    xx, yy, xy = (blur(product, 2) for product in (dx * dx, dy * dy, dx * dy))
    energy = xx + yy
    rough = energy / (energy + 6)
    upright = (xx - yy) / (energy + 1)  # 1 among vertical edges, -1 among horizontal ones
    aligned = np.hypot(xx - yy, 2 * xy) / (energy + 1)
    low = np.linspace(-1, 1, len(light), dtype=np.float32)[:, None]
    blue, green = np.tanh(-yellow_blue / 15), np.tanh(-red_green / 15)
    evidence = [
        3 * low - upright - 0.5,
        2 * rough * aligned + upright + 0.5 - np.abs(low),
        -2.5 * low - 4 * rough + light / 50 + np.maximum(blue, 0) - 0.5,
        3 * rough * (1 - aligned) + np.maximum(green, 0) * (blue < 0) - 1,
    ]
    return softmax(1.5 * np.array(evidence), axis=0)
