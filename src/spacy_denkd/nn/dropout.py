import torch
from torch import Tensor, nn


class Dropout(nn.Dropout):
    """Dropout that takes four decisions from each 64-bit random number.

    On a CPU, torch draws one number for each unit, on one thread.
    """

    def forward(self, input: Tensor) -> Tensor:
        if not self.training or self.p in (0, 1) or input.device.type != "cpu":
            return super().forward(input)
        words = torch.empty(-(input.numel() // -4), dtype=torch.int64).random_(-(2**63), None)
        draws = words.view(torch.int16)[: input.numel()].view(input.shape)
        kept = draws >= int(self.p * 2**16) - 2**15
        return input * kept / (1 - self.p)
