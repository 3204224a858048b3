"""The network behind `ink`: a small U-Net that works on cells of 4x4 pixels."""

from itertools import pairwise

import torch
from torch import nn

from impro_pages.binarization.darkness import PLANES

WIDTHS = (16, 24, 32, 48)


def make_layer(inputs, outputs, side=3, stride=1):
    convolution = nn.Conv2d(inputs, outputs, side, stride, side // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class UNet(nn.Module):
    """For sides that 8 divides, gives three planes.

    They are the logarithm of the level, the sharpening, and the logarithm of its confidence,
    which only aids training.
    """

    def __init__(self):
        super().__init__()
        first, steps = WIDTHS[0], list(pairwise(WIDTHS))
        self.stem = make_layer(PLANES, first)
        self.down = nn.ModuleList(
            nn.Sequential(make_layer(fine, coarse, stride=2), make_layer(coarse, coarse))
            for fine, coarse in steps
        )
        self.bottom = nn.Sequential(*(make_layer(WIDTHS[-1], WIDTHS[-1]) for _ in range(2)))
        self.narrow = nn.ModuleList(make_layer(coarse, fine, 1) for fine, coarse in steps[::-1])
        self.up = nn.ModuleList(make_layer(fine, fine) for fine, _ in steps[::-1])
        self.head = nn.Conv2d(first, 3, 1)
        nn.init.zeros_(self.head.weight)
        self.head.bias.data = torch.tensor([-1.0, 0, 0])

    def forward(self, planes):
        features, finer = self.stem(planes), []
        for down in self.down:
            finer.append(features)
            features = down(features)
        features = features + self.bottom(features)
        for narrow, up in zip(self.narrow, self.up, strict=True):
            features = up(finer.pop() + nn.functional.interpolate(narrow(features), scale_factor=2))
        return self.head(features)
