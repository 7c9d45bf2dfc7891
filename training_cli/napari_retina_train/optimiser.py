"""What turns gradients into steps."""

import torch
from torch import Tensor, nn

from napari_retina.errors import RetinaError
from napari_retina_train.recipe import Recipe

FEWEST_FILTERS = 16  # output layers have fewer, and their rows are not alike


def _as_matrix(filters: Tensor) -> Tensor:
    """One row for each filter. In channels-last layout this shares the filters' memory."""
    return filters.permute(0, 2, 3, 1).view(len(filters), -1)


class Optimiser:
    """AdamW; or Muon for the hidden convolutions, and AdamW for the rest."""

    def __init__(self, network: nn.Module, recipe: Recipe) -> None:
        self.network = network
        self.matrices = {
            weights: _as_matrix(weights.detach())
            for weights in network.parameters()
            if recipe.optimiser == "muon" and weights.ndim == 4 and len(weights) >= FEWEST_FILTERS
        }
        rest = [weights for weights in network.parameters() if weights not in self.matrices]
        decay = recipe.weight_decay
        self.parts: list[torch.optim.Optimizer] = [torch.optim.AdamW(rest, weight_decay=decay, fused=True)]
        if matrices := list(self.matrices.values()):
            if not hasattr(torch.optim, "Muon"):
                raise RetinaError(f"The muon optimiser needs torch 2.9 or later, and this is {torch.__version__}.")
            self.parts.append(torch.optim.Muon(matrices, weight_decay=decay, adjust_lr_fn="match_rms_adamw"))

    def step(self, loss: Tensor, learning_rate: float) -> None:
        self.network.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(self.network.parameters(), 2.0)
        for weights, matrix in self.matrices.items():
            matrix.grad = None if weights.grad is None else _as_matrix(weights.grad)
        for part in self.parts:
            part.param_groups[0]["lr"] = learning_rate
            part.step()

    def moments(self) -> dict[str, Tensor]:
        return {
            f"{at}.{index}.{name}": moment
            for at, part in enumerate(self.parts)
            for index, moments in part.state_dict()["state"].items()
            for name, moment in moments.items()
        }

    def restore(self, moments: dict[str, Tensor]) -> None:
        states: list[dict[int, dict[str, Tensor]]] = [{} for _ in self.parts]
        for key, moment in moments.items():
            at, index, name = key.split(".")
            weights = self.parts[int(at)].param_groups[0]["params"][int(index)]
            # The fused optimiser needs each moment laid out in memory like its parameter.
            laid_out = torch.empty_like(weights).copy_(moment) if moment.ndim else moment
            states[int(at)].setdefault(int(index), {})[name] = laid_out
        for part, state in zip(self.parts, states):
            part.load_state_dict(part.state_dict() | {"state": state})
