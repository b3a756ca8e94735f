"""The model with the run's solution in the place of torch.cat."""

import llama
import torch
from solution import aten_cat

fast_cat = aten_cat.Model()


class Layer(llama.Layer):
    def join(self, halves: list[torch.Tensor]) -> torch.Tensor:
        return fast_cat(halves)


class ModelNew(llama.Model):
    layer = Layer
