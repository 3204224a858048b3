"""The network behind `nuclei`: a U-Net that works at half the picture's resolution and below."""

from itertools import pairwise

from torch import nn

WIDTHS = (32, 56, 80, 96)
INPUTS, OUTPUTS = 4, 5


def make_layer(inputs, outputs, side=3, stride=1):
    convolution = nn.Conv2d(inputs, outputs, side, stride, (side - 1) // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class Residual(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.layers = nn.Sequential(make_layer(width, width), make_layer(width, width))

    def forward(self, features):
        return features + self.layers(features)


class UNet(nn.Module):
    """Gives the planes of `impro_cells.segmentation.network.Maps`, for sides that 16 divides."""

    def __init__(self):
        super().__init__()
        first, steps = WIDTHS[0], list(pairwise(WIDTHS))
        self.stem = nn.Sequential(make_layer(INPUTS, first, 4, 2), make_layer(first, first))
        self.down = nn.ModuleList(
            nn.Sequential(make_layer(fine, coarse, stride=2), Residual(coarse))
            for fine, coarse in steps
        )
        self.narrow = nn.ModuleList(make_layer(coarse, fine, 1) for fine, coarse in steps[::-1])
        self.up = nn.ModuleList(make_layer(fine, fine) for fine, _ in steps[::-1])
        self.head = nn.ConvTranspose2d(first, OUTPUTS, 2, 2)

    def forward(self, planes):
        features, finer = self.stem(planes), []
        for down in self.down:
            finer.append(features)
            features = down(features)
        for narrow, up in zip(self.narrow, self.up, strict=True):
            features = up(finer.pop() + nn.functional.interpolate(narrow(features), scale_factor=2))
        return self.head(features)
