"""Each architecture's loss. An image counts only for the labels that it has."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional as F

from napari_retina.networks.base import Segmenter
from napari_retina.networks.msfe_dr import STYLE_LENGTH, UNetMsfeDr
from napari_retina_train.crops import LABELS, PLANES

Logits = dict[str, Tensor]


@dataclass(frozen=True)
class Batch:
    planes: Tensor
    """Images by PLANES by rows by columns, in [0, 1]."""
    weights: Tensor
    """Images by LABELS; 0 where the image lacks the label."""

    @property
    def image(self) -> Tensor:
        return self.planes[:, :3]

    def plane(self, name: str, like: Tensor | None = None) -> Tensor:
        """One plane, for the images and at the size of an output."""
        plane = self.planes[:, PLANES.index(name), None]
        if like is None:
            return plane
        shrink = plane.shape[-1] // like.shape[-1]
        return plane[: len(like)] if shrink == 1 else F.avg_pool2d(plane[: len(like)], shrink)

    def mean(self, losses: Tensor, label: str) -> Tensor:
        """The batch's mean of one loss for each image, in which an image without the label counts as zero."""
        return (losses * self.weights[: len(losses), LABELS.index(label)]).mean()


def dice_loss(logits: Tensor, target: Tensor, smooth: float = 1.0) -> Tensor:
    probability = logits.sigmoid()
    overlap = 2 * (probability * target).sum((1, 2, 3))
    return 1 - (overlap + smooth) / ((probability + target).sum((1, 2, 3)) + smooth)


def cross_entropy(logits: Tensor, target: Tensor) -> Tensor:
    return F.binary_cross_entropy_with_logits(logits, target, reduction="none").mean((1, 2, 3))


def focal_loss(logits: Tensor, target: Tensor, gamma: float = 2.0) -> Tensor:
    probability = logits.sigmoid()
    missed = -target * (1 - probability) ** gamma * F.logsigmoid(logits)
    return (missed - (1 - target) * probability**gamma * F.logsigmoid(-logits)).mean((1, 2, 3))


def without_walls(logits: Tensor, batch: Batch) -> tuple[Tensor, Tensor]:
    """Vessel logits and their target, both turned to background wherever the wall's place is not known."""
    is_open = batch.plane("walls", logits) > 0.5
    return logits.masked_fill(is_open, -20), batch.plane("vessel", logits).masked_fill(is_open, 0)


def default_loss(network: Segmenter, logits: Logits, batch: Batch) -> Tensor:
    vessel = batch.plane("vessel", logits["vessel"])
    thin = (vessel > 0.4) & (F.conv2d(vessel, vessel.new_ones(1, 1, 5, 5), padding=2) < 12.5)  # which Dice neglects
    judged, vessel = without_walls(logits["vessel"], batch)
    missed = (F.softplus(-judged) * thin * vessel.ceil()).mean((1, 2, 3))
    overlap = dice_loss(judged, vessel, 10) + 2 * cross_entropy(judged, vessel)
    loss = batch.mean(overlap + 0.4 * missed, "vessel")

    # Classes are conditional on vessel, so they are judged on vessel pixels alone. Where an image has no vessel
    # label, its class strokes may be too wide, and the network's own vessel map narrows them.
    classified = batch.plane("classified", logits["artery"])
    seen = F.adaptive_avg_pool2d(logits["vessel"].detach().sigmoid(), classified.shape[-1])
    where = classified * torch.maximum(seen, batch.weights[: len(seen), :1, None, None])
    for name in ("artery", "vein"):
        target = (batch.plane(name, classified) / classified.clamp_min(1e-3)).clamp(0.01, 0.99)
        errors = F.binary_cross_entropy_with_logits(logits[name], target, reduction="none") * where
        loss = loss + 1.5 * batch.mean(errors.sum((1, 2, 3)) / (where.sum((1, 2, 3)) + 250), "classes")

    disc, fovea = batch.plane("disc", logits["disc"]), batch.plane("fovea", logits["fovea"])
    loss = loss + batch.mean(dice_loss(logits["disc"], disc, 20) + 4 * cross_entropy(logits["disc"], disc), "disc")
    return loss + 25 * batch.mean(cross_entropy(logits["fovea"], fovea), "fovea")


def msfe_dr_loss(network: Segmenter, logits: Logits, batch: Batch) -> Tensor:
    """Equation 8: Dice + focal + reconstruction + z reconstruction."""
    judged, vessel = without_walls(logits["vessel"], batch)
    loss = batch.mean(dice_loss(judged, vessel) + focal_loss(judged, vessel), "vessel")
    if not (isinstance(network, UNetMsfeDr) and "content" in logits):
        return loss
    content, image = logits["content"], 2 * batch.image - 1
    rebuilt = network.decoder(content, network.style_encoder(image))
    sampled = torch.randn(len(image), STYLE_LENGTH, device=image.device)
    encoded_again = network.style_encoder(network.decoder(content, sampled))
    return loss + F.l1_loss(rebuilt, image) + F.l1_loss(encoded_again, sampled)


def rmhas_loss(network: Segmenter, logits: Logits, batch: Batch) -> Tensor:
    """Cross-entropy and Dice at 1:3, for each output."""
    terms = []
    for name, output in logits.items():
        output, target = without_walls(output, batch) if name == "vessel" else (output, batch.plane(name))
        label = "classes" if name in ("artery", "vein") else name
        terms.append(batch.mean(0.25 * cross_entropy(output, target) + 0.75 * dice_loss(output, target), label))
    return torch.stack(terms).sum()


def memory_loss(logits: Logits, remembered: Logits, labels: set[str]) -> Tensor:
    """Hold the outputs that the data has no labels for to what the starting model gave."""
    vessel = remembered["vessel"].sigmoid()
    loss = vessel.new_zeros(())
    for name in logits.keys() & remembered.keys():
        is_class = name in ("artery", "vein")
        if ("classes" if is_class else name) not in labels:
            target = remembered[name].sigmoid()
            errors = F.binary_cross_entropy_with_logits(logits[name], target, reduction="none")
            where = F.adaptive_avg_pool2d(vessel, errors.shape[-1]) if is_class else torch.ones_like(errors)
            loss = loss + (1.5 if is_class else 10) * (errors * where).sum() / (where.sum() + 1)
    return loss


LOSSES: dict[str, Callable[[Segmenter, Logits, Batch], Tensor]] = {
    "default": default_loss,
    "unet-msfe-dr": msfe_dr_loss,
    "rmhas": rmhas_loss,
}
TAUGHT_BY = {"default": set(LABELS), "unet-msfe-dr": {"vessel"}, "rmhas": {"vessel", "classes", "disc"}}
