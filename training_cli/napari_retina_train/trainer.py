"""The training loop of the segmentation networks."""

import copy
import math
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim.swa_utils import get_ema_multi_avg_fn

from napari_retina.errors import RetinaError
from napari_retina.networks.base import Segmenter
from napari_retina.networks.cascade import CascadeNet
from napari_retina_train.augment import augment
from napari_retina_train.checkpoint import resume, save_checkpoint
from napari_retina_train.crops import Draw, Draws, label_weights, read_planes
from napari_retina_train.example import Example
from napari_retina_train.losses import LOSSES, TAUGHT_BY, Batch, Logits, memory_loss
from napari_retina_train.optimiser import Optimiser
from napari_retina_train.recipe import Recipe, Stage

CHECKPOINT_SECONDS = 60
FINAL_RATE = 1e-5
WARM_UP_SHARE = 0.02


def learning_rate(recipe: Recipe, stage: Stage, progress: float) -> float:
    if recipe.schedule == "constant":
        return stage.learning_rate
    cosine = FINAL_RATE + (stage.learning_rate - FINAL_RATE) * (1 + math.cos(math.pi * progress)) / 2
    return cosine * min(1, 0.1 + progress / WARM_UP_SHARE)


class Trainer:
    """``averaged`` is the network to save. With patience, each stage leaves its best weights there."""

    def __init__(
        self,
        recipe: Recipe,
        network: Segmenter,
        training: list[Example],
        validation: list[Example],
        device: torch.device,
        checkpoint: Path,
        fingerprint: str,
    ) -> None:
        if recipe.crop % network.stride:
            raise RetinaError(f"The crop must be a multiple of {network.stride} for this network.")
        if not hasattr(network, "trunk") and any(stage.train != "all" for stage in recipe.stages):
            raise RetinaError(f'{network.architecture} has no separate trunk, so its stages must train "all".')
        self.recipe, self.validation, self.device, self.checkpoint = recipe, validation, device, checkpoint
        self.network = network.to(device).to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.averaged, self.best = (copy.deepcopy(self.network).eval().requires_grad_(False) for _ in range(2))
        self.labels = set().union(*(example.labels for example in training))
        has_gaps = recipe.start and not self.labels >= TAUGHT_BY[network.architecture]
        self.teacher = copy.deepcopy(self.averaged) if has_gaps else None
        # Apple's MPS lacks the bicubic sampling that augmentation uses.
        self.draws = Draws(training, recipe, network.size, device if device.type == "cuda" else torch.device("cpu"))
        has_bfloat16 = device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
        self.is_half = has_bfloat16 or (device.type == "cpu" and recipe.half_precision_on_cpu)
        self.optimiser = Optimiser(self.network, recipe)
        self.networks = nn.ModuleDict({"network": self.network, "averaged": self.averaged, "best": self.best})
        self._to_average = [
            [tensor for tensor in part.state_dict().values() if tensor.is_floating_point()]
            for part in (self.averaged, self.network)
        ]
        torch.backends.cudnn.benchmark = True
        self.state = resume(checkpoint, fingerprint, self.networks, self.optimiser)

    def run(self, on_step: Callable[[int, float], None], on_validation: Callable[[], None]) -> None:
        shares = np.cumsum([0, *(stage.share for stage in self.recipe.stages)])
        bounds = np.round(shares / shares[-1] * self.recipe.steps).astype(int).tolist()
        for stage, first, end in zip(self.recipe.stages, bounds, bounds[1:]):
            if self.state.step < end:
                self._run_stage(stage, range(first, end), on_step, on_validation)

    def _run_stage(
        self, stage: Stage, steps: range, on_step: Callable[[int, float], None], on_validation: Callable[[], None]
    ) -> None:
        state, recipe = self.state, self.recipe
        self._freeze_for(stage)
        interval = math.ceil(recipe.steps / recipe.validations)
        losses, clock = [], time.monotonic()
        for draw in self.draws.ahead(range(state.step, steps.stop)):
            rate = learning_rate(recipe, stage, (state.step - steps.start) / len(steps))
            losses.append(self._step(stage, draw, rate))
            state.step += 1
            is_validating = state.step % interval == 0 or state.step == steps.stop
            if is_validating or time.monotonic() - clock > CHECKPOINT_SECONDS:
                state.history.append({"step": state.step, "loss": torch.stack(losses).mean().item()})
                if not math.isfinite(state.history[-1]["loss"]):
                    raise RetinaError("Training diverged. Lower the learning rate, and give a new --out folder.")
                if is_validating:
                    self._validate(stage, steps)
                    on_validation()
                state.seconds += time.monotonic() - clock
                save_checkpoint(self.checkpoint, state, self.networks, self.optimiser)
                losses, clock = [], time.monotonic()
            on_step(state.step, state.history[-1]["loss"] if state.history else math.nan)
            if state.step == steps.stop:
                break

    def _freeze_for(self, stage: Stage) -> None:
        self.network.train()
        for name, part in self.network.named_children():
            is_trained = stage.train == "all" or (stage.train == "trunk") == (name == "trunk")
            part.train(is_trained and not self.recipe.keep_statistics).requires_grad_(is_trained)

    def _step(self, stage: Stage, draw: Draw, rate: float) -> Tensor:
        torch.manual_seed(self.recipe.seed * 1_000_003 + self.state.step)
        planes = augment(draw, self.draws.crop, self.recipe.augmentation)
        batch = Batch(planes.to(self.device), draw.weights.to(self.device))
        logits = self._predict(self.network, batch, stage)
        loss = LOSSES[self.network.architecture](self.network, logits, batch)
        if self.teacher:
            loss = loss + memory_loss(logits, self._predict(self.teacher, batch, stage), self.labels)
        self.optimiser.step(loss, rate)
        decay = min(self.recipe.average, self.state.step / (self.state.step + 10))
        get_ema_multi_avg_fn(decay)(*self._to_average, None)
        return loss.detach()

    def _predict(self, network: Segmenter, batch: Batch, stage: Stage) -> Logits:
        image, field = batch.image.contiguous(memory_format=torch.channels_last), batch.plane("field")
        with torch.autocast(self.device.type, torch.bfloat16, enabled=self.is_half):
            if isinstance(network, CascadeNet):
                logits = network(image.contiguous(), field, self.draws.detailed)
            elif stage.train == "trunk":
                logits = {"vessel": network.get_submodule("trunk")(image)}
            else:
                logits = network(image, field)
        return {name: output.float() for name, output in logits.items()}

    @torch.no_grad()
    def _validate(self, stage: Stage, steps: range) -> None:
        """Record the loss on whole validation photographs, and end the stage when patience runs out."""
        if not self.validation:
            return
        state, size, losses = self.state, self.network.size, []
        for example in self.validation:
            planes = torch.from_numpy(read_planes(example, size, self.recipe))[None].to(self.device) / 255
            planes[:, 3] = planes[:, 3] > 0.5
            batch = Batch(planes, torch.tensor([label_weights(example, self.recipe)], device=self.device))
            logits = self._predict(self.averaged, batch, stage)
            losses.append(LOSSES[self.network.architecture](self.averaged, logits, batch).item())
        loss = state.history[-1]["validation_loss"] = float(np.mean(losses))
        state.validations_since_best += 1
        if loss < state.best_loss:
            state.best_loss, state.validations_since_best = loss, 0
            self.best.load_state_dict(self.averaged.state_dict())
        if self.recipe.patience and (state.validations_since_best >= self.recipe.patience or state.step == steps.stop):
            state.step, state.best_loss = steps.stop, math.inf
            for network in (self.network, self.averaged):
                network.load_state_dict(self.best.state_dict())
