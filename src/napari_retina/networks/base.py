"""What every architecture tells the code that trains, stores and runs it."""

from typing import Any, ClassVar

from torch import Tensor, nn


class Network(nn.Module):
    """``options`` are the constructor's arguments: with the weights, they are all that a model file needs."""

    architecture: ClassVar[str]

    def __init__(self, size: int, **options: Any) -> None:
        super().__init__()
        self.size = size
        self.options = {"size": size, **options}


class Segmenter(Network):
    """Takes RGB in [0, 1] and the 0/1 field, both framed to ``size``, and returns one-channel logits by name."""

    classes_given_vessel: ClassVar[bool] = False
    """Whether artery and vein are predicted on the condition that the pixel is a vessel."""
    stride: ClassVar[int] = 8
    """The input's side must be a multiple of this."""

    def __init__(self, size: int, **options: Any) -> None:
        if size % self.stride or not 0 < size <= 4096:
            raise ValueError(f"size must be a multiple of {self.stride}, and at most 4096")
        super().__init__(size, **options)

    def forward(self, image: Tensor, field: Tensor) -> dict[str, Tensor]:
        raise NotImplementedError
