"""Telling a copy of a picture from the next frame of a video, which their thumbnails cannot.

Compression leaves faint noise all over a copy, and every edge where it was. Between two frames
some part has moved or changed, or the camera has turned.
"""

import filecmp
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from annotator.errors import InputError
from annotator.images import open_image

_SIDE = 320
# JPEG at quality 20 stays within these. The first is in grey levels, and the others in pixels.
_MOST_CHANGE, _MOST_MOTION, _MOST_PAN = 12, 0.2, 0.25
_PATCH = 8  # the radius, in pixels, of the parts whose motion is measured
_FAINT_SLOPE = 4  # in grey levels a pixel; noise seems to move edges that are fainter


def is_copy(first: Path, second: Path, rough_warp: np.ndarray) -> bool:
    """Whether two pictures differ only by scale, compression, brightness and a crop of one.

    `rough_warp` takes places in the first to those in the second, in shares of their sides.
    """
    try:
        if filecmp.cmp(first, second, shallow=False):
            return True
        pictures = [open_image(file, _SIDE).convert("L") for file in (first, second)]
        size = min((one.size for one in pictures), key=lambda size: size[0] * size[1])
        a, b = (
            _blurred(np.asarray(one.resize(size, Image.Resampling.LANCZOS), np.float32), 1)
            for one in pictures
        )
        warp = _refined(a, b, rough_warp)
    except (InputError, OSError, cv2.error):
        return False
    inverse = cv2.WARP_INVERSE_MAP
    b = cv2.warpAffine(
        b, warp, size, flags=inverse | cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE
    )
    covered = cv2.warpAffine(np.ones(a.shape, np.uint8), warp, size, flags=inverse)
    shared = cv2.erode(covered, np.ones((7, 7), np.uint8), borderValue=(0,)) > 0
    if not shared.any() or _pan(warp, size) > _MOST_PAN:
        return False
    b = (b - b[shared].mean()) * a[shared].std() / max(b[shared].std(), 1e-3) + a[shared].mean()
    change = np.abs(_blurred((a - b) * shared, 1.5)).max()
    return bool(change <= _MOST_CHANGE and _motion(a, b, shared) <= _MOST_MOTION)


def _blurred(values: np.ndarray, radius: float) -> np.ndarray:
    return cv2.GaussianBlur(values, (0, 0), radius)


def _refined(a: np.ndarray, b: np.ndarray, rough_warp: np.ndarray) -> np.ndarray:
    height, width = a.shape
    to_pixels = np.array([[width, 0, -0.5], [0, height, -0.5], [0, 0, 1]])
    start = (to_pixels @ rough_warp @ np.linalg.inv(to_pixels))[:2].astype(np.float32)
    stop = cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 10, 1e-5
    everywhere = np.ones(b.shape, np.uint8)
    return cv2.findTransformECC(a, b, start, cv2.MOTION_AFFINE, stop, everywhere, 1)[1]


def _pan(warp: np.ndarray, size: tuple[int, int]) -> float:
    """How far each picture reaches beyond the other. A crop lies wholly within its original."""
    is_far = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])
    corners = is_far * np.subtract(size, 1)
    outwards = (corners @ warp[:, :2].T + warp[:, 2] - corners) * (2 * is_far - 1)
    return float(min(outwards.max(), -outwards.min()))


def _motion(a: np.ndarray, b: np.ndarray, shared: np.ndarray) -> float:
    """The farthest that any patch has moved, by Lucas and Kanade's least squares."""
    x, y = (cv2.Sobel(a + b, -1, *axis) / 16 * shared for axis in ((1, 0), (0, 1)))
    xx, yy, xy, xt, yt = (
        _blurred(one, _PATCH) for one in (x * x, y * y, x * y, x * (a - b), y * (a - b))
    )
    xx, yy = xx + _FAINT_SLOPE**2, yy + _FAINT_SLOPE**2
    return float((np.hypot(yy * xt - xy * yt, xx * yt - xy * xt) / (xx * yy - xy * xy)).max())
