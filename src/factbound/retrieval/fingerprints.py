"""Recognises a picture again after rescaling, recompression or cropping.

A fingerprint is a tiny copy of the picture. Unlike a hash of a few bits, it tells apart two charts that share
a layout, and part of it can be compared with a cropped copy.
"""

import math
from functools import cache, lru_cache
from itertools import product

import numpy as np
from PIL import Image

SIDE, COLOUR_SIDE = 48, 8
FINGERPRINT_BYTES = SIDE**2 + 3 * COLOUR_SIDE**2
# The most that any patch of two copies differs, in levels of 255.
SAME_DIFFERENCE = 14

COARSE_SIDE = 16
MARGINS = (0, 0.05, 0.1, 0.15, 0.2, 0.27)  # what a crop may take from each edge
CANDIDATES = 12
PICTURES_AT_ONCE = 4096
FLAT = 1.0  # a variance, in levels, below which nothing can be matched
SLOPE = 4.0


def fingerprint(image: Image.Image) -> bytes:
    """Of a picture in RGB."""
    small = image.resize((SIDE, SIDE), Image.Resampling.HAMMING)
    return small.convert("L").tobytes() + small.reduce(SIDE // COLOUR_SIDE).tobytes()


def same_picture(first: bytes, second: bytes) -> bool:
    """Whether two fingerprints show the same uncropped picture."""
    difference = np.frombuffer(first, np.uint8).astype(np.int16) - np.frombuffer(second, np.uint8)
    if np.abs(difference[SIDE**2 :]).max() > SAME_DIFFERENCE:
        return False
    patches = difference[: SIDE**2].reshape(SIDE // 2, 2, SIDE // 2, 2).mean(axis=(1, 3))
    return bool(np.abs(patches).max() <= SAME_DIFFERENCE)


def crop_likeness(query: bytes, fingerprints: np.ndarray) -> dict[int, float]:
    """The rows that may hold the query, whole or as a part, each with the correlation of its fine detail."""
    wanted = _grey(np.frombuffer(query, np.uint8)[None])[0]
    if wanted.var() < FLAT or not len(fingerprints):
        return {}
    starts = range(0, len(fingerprints), PICTURES_AT_ONCE)
    found = [_best_windows(wanted, fingerprints[start : start + PICTURES_AT_ONCE]) for start in starts]
    rough, windows = (np.concatenate(part) for part in zip(*found, strict=True))
    return {
        int(row): _aligned_likeness(wanted, _grey(fingerprints[row, None])[0], _windows()[windows[row]])
        for row in np.argsort(-rough, kind="stable")[:CANDIDATES]
    }


def _grey(fingerprints: np.ndarray) -> np.ndarray:
    return fingerprints[:, : SIDE**2].reshape(-1, SIDE, SIDE).astype(np.float32) - 128


@cache
def _windows() -> np.ndarray:
    """Every crop that is tried first, as its top, bottom, left and right edges."""
    return np.array([(t, 1 - b, left, 1 - r) for t, b, left, r in product(MARGINS, repeat=4)])


@lru_cache(1024)
def _sampler(start: float, end: float, side: int) -> np.ndarray:
    """The matrix that averages a stretch of a fingerprint's axis into `side` cells."""
    edges, pixels = np.linspace(start * SIDE, end * SIDE, side + 1)[:, None], np.arange(SIDE)
    overlap = np.clip(np.minimum(edges[1:], pixels + 1) - np.maximum(edges[:-1], pixels), 0, None)
    return np.asarray(overlap / overlap.sum(axis=1, keepdims=True), np.float32)


def _best_windows(wanted: np.ndarray, fingerprints: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each picture's highest rough correlation with the query, and the window that has it."""
    shrink, step = _sampler(0, 1, COARSE_SIDE), SIDE // COARSE_SIDE
    pictures = shrink @ _grey(fingerprints) @ shrink.T
    # The query is laid into each window once, so that one product compares it with every picture.
    spreads = np.array([_sampler(start, 1 - end, SIDE) for start, end in product(MARGINS, repeat=2)])
    spreads = spreads.reshape(len(spreads), SIDE, COARSE_SIDE, step).sum(axis=-1) / SIDE
    laid = spreads.transpose(0, 2, 1)[:, None] @ (wanted - wanted.mean()) @ spreads[None]
    cover = spreads.sum(axis=1)
    shares = (cover[:, None, :, None] * cover[None, :, None, :]).reshape(-1, COARSE_SIDE**2)
    laid, flat = laid.reshape(shares.shape), pictures.reshape(len(pictures), -1)
    variance = np.maximum(flat**2 @ shares.T - (flat @ shares.T) ** 2, FLAT)
    own_variance = np.maximum((laid**2 / np.maximum(shares, 1e-9)).sum(axis=1), FLAT)
    correlation = flat @ laid.T / np.sqrt(variance * own_variance)
    return correlation.max(axis=1), correlation.argmax(axis=1)


def _aligned_likeness(wanted: np.ndarray, picture: np.ndarray, window: np.ndarray) -> float:
    """Move the window's edges while the match improves, then compare what light and shade don't explain."""
    side = SIDE // 2
    shrink = _sampler(0, 1, side)
    target = shrink @ wanted @ shrink.T
    centred = _centred(target)

    def crop(edges: np.ndarray) -> np.ndarray:
        top, bottom, left, right = edges.round(3).tolist()
        return np.asarray(_sampler(top, bottom, side) @ picture @ _sampler(left, right, side).T)

    best = centred @ _centred(crop(window))
    for step in (0.025, 0.025, 0.012, 0.006, 0.003):
        for move in (*np.eye(4) * step, *np.eye(4) * -step):
            moved = (window + move).clip(0, 1)
            if (likeness := centred @ _centred(crop(moved))) > best:
                best, window = likeness, moved
    return float(_centred(_detail(target)) @ _centred(_detail(crop(window))))


def _detail(values: np.ndarray) -> np.ndarray:
    """Slopes, damped so that one strong outline, such as any disc on black, does not make a match."""
    slopes = np.concatenate([np.diff(values, axis=0).ravel(), np.diff(values, axis=1).ravel()])
    return np.asarray(np.tanh(slopes / SLOPE))


def _centred(values: np.ndarray) -> np.ndarray:
    """The product of two of these is their correlation."""
    values = values.ravel() - values.sum() / values.size
    return np.asarray(values / (math.sqrt(values @ values) + 1e-6))
