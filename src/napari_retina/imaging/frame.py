"""Map between a photograph and a network's square."""

from dataclasses import dataclass

import cv2
import numpy as np

from napari_retina.segmentation import Point


@dataclass(frozen=True)
class Frame:
    """The square around the field, in the photograph's pixels. It may reach past the photograph's edges."""

    top: int
    left: int
    side: int
    shape: tuple[int, ...]

    @classmethod
    def around(cls, field: np.ndarray) -> "Frame":
        left, top, width, height = cv2.boundingRect(field.view(np.uint8))
        side = max(width, height)
        return cls(top - (side - height) // 2, left - (side - width) // 2, side, field.shape)

    def to_square(self, array: np.ndarray, size: int) -> np.ndarray:
        square = np.zeros((self.side, self.side, *array.shape[2:]), array.dtype)
        in_photograph, in_square = self._overlap()
        square[in_square] = array[in_photograph]
        return cv2.resize(square, (size, size), interpolation=cv2.INTER_AREA if self.side > size else cv2.INTER_CUBIC)

    def mask_to_square(self, mask: np.ndarray, size: int) -> np.ndarray:
        """The share of each of the square's pixels that the mask covers, from 0 to 255."""
        return self.to_square(mask.view(np.uint8) * np.uint8(255), size)

    def to_photograph(self, square: np.ndarray) -> np.ndarray:
        method = cv2.INTER_AREA if self.side < len(square) else cv2.INTER_LINEAR
        photograph = np.zeros(self.shape, square.dtype)
        in_photograph, in_square = self._overlap()
        photograph[in_photograph] = cv2.resize(square, (self.side, self.side), interpolation=method)[in_square]
        return photograph

    def point_to_square(self, point: Point, size: int) -> Point:
        scale = size / self.side
        return (point[0] - self.top + 0.5) * scale - 0.5, (point[1] - self.left + 0.5) * scale - 0.5

    def point_to_photograph(self, point: Point, size: int) -> Point:
        scale = self.side / size
        return (point[0] + 0.5) * scale - 0.5 + self.top, (point[1] + 0.5) * scale - 0.5 + self.left

    def _overlap(self) -> tuple[tuple[slice, slice], tuple[slice, slice]]:
        top, bottom = max(self.top, 0), min(self.top + self.side, self.shape[0])
        left, right = max(self.left, 0), min(self.left + self.side, self.shape[1])
        return (
            (slice(top, bottom), slice(left, right)),
            (slice(top - self.top, bottom - self.top), slice(left - self.left, right - self.left)),
        )
