import torch


def reference(x, weight):
    return torch.einsum("bhd,hde->bhe", x, weight.repeat_interleave(3, dim=0))


def get_inputs():
    return [torch.randn(5, 6, 16), torch.randn(2, 16, 8)]
