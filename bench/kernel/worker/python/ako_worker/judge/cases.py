"""The inputs of one call."""

from dataclasses import dataclass

import torch

from .draws import Draw
from .reference import Answer
from .variations import Variation

Tensors = dict[str, torch.Tensor]


@dataclass
class Case:
    """The inputs of one call, as a recipe by which the judge can make them again."""

    draw: Draw
    variation: Variation
    answer: Answer | None = None

    @property
    def far_scaled(self) -> bool:
        """Whether results may be far from their usual size. Sums of a shifted upstream gradient are."""
        kind = self.variation.kind
        return kind == "upstream" or (kind in ("scale", "edge") and not 0.5 < self.variation.amount < 2)

    @property
    def family(self) -> Variation:
        """Cases of one family have errors of one size."""
        return self.variation if self.far_scaled or self.variation.kind != "scale" else Variation()
