"""A network whose answer turns exactly as its input does, so that it favours no turn.

Each filter is applied in all four turns (Cohen and Welling's group convolution), and so what it
learns of one turn holds for the others. Channels are ordered by turn, and then by filter.
"""

import torch
from torch import nn
from torch.nn import functional

LAYERS = (8, 6, 3), (10, 3, 1), (14, 3, 2), (16, 3, 1), (28, 1, 1)  # filters, side, stride


class TurnedConvolution(nn.Module):
    """A convolution, batch normalization and ReLU. With no `inputs` it takes a gray picture."""

    def __init__(self, inputs, filters, side, stride):
        super().__init__()
        shape = (filters, 4, inputs, side, side) if inputs else (filters, 1, 1, side, side)
        places = torch.arange(torch.Size(shape).numel()).view(shape)
        self.places = torch.cat([places.roll(k, 1).rot90(k, (3, 4)) for k in range(4)]).flatten(
            1, 2
        )
        self.weight = nn.Parameter(nn.init.orthogonal_(torch.empty(filters, places[0].numel())))
        self.gain, self.bias = nn.Parameter(torch.ones(filters)), nn.Parameter(torch.zeros(filters))
        self.norm, self.stride = nn.BatchNorm2d(4 * filters, affine=False), stride

    def forward(self, planes):
        kernels = self.weight.take(self.places).contiguous(memory_format=torch.channels_last)
        planes = functional.conv2d(planes, kernels, stride=self.stride)
        moments = self.norm.running_mean, self.norm.running_var
        affine = self.gain.repeat(4), self.bias.repeat(4)
        return functional.batch_norm(
            planes, *moments, *affine, training=True, momentum=0.02
        ).relu_()

    @torch.no_grad()
    def freeze(self):
        """The same as plain layers, with the moments of the four turns pooled."""
        mean, variance = (
            m.view(4, -1).mean(0) for m in (self.norm.running_mean, self.norm.running_var)
        )
        gain = self.gain / (variance + self.norm.eps).sqrt()
        outputs, inputs, side, _ = self.places.shape
        plain = nn.Conv2d(inputs, outputs, side, self.stride)
        plain.weight.copy_((self.weight * gain[:, None]).take(self.places))
        plain.bias.copy_((self.bias - mean * gain).repeat(4))
        return nn.Sequential(plain, nn.ReLU())


class Classifier(nn.Module):
    """Gives the logits of 0 to 3 quarter turns anticlockwise, and of no text."""

    def __init__(self):
        super().__init__()
        inputs = [0, *(filters for filters, *_ in LAYERS)]
        layers = (TurnedConvolution(n, *layer) for n, layer in zip(inputs, LAYERS, strict=False))
        self.layers = nn.Sequential(*layers)
        self.turn = nn.Parameter(torch.randn(4, inputs[-1]) * 0.1)
        self.no_text = nn.Parameter(torch.zeros(1, inputs[-1]))
        self.no_text_bias = nn.Parameter(torch.zeros(1))

    def make_head(self):
        rows = [*(self.turn.roll(k, 0) for k in range(4)), self.no_text.repeat(4, 1)]
        return torch.stack(rows).flatten(1), functional.pad(self.no_text_bias, (4, 0))

    def forward(self, patches):
        return functional.linear(self.layers(patches).mean((2, 3)), *self.make_head())

    def freeze(self):
        """A network of plain layers that gives the probabilities."""
        head = nn.Linear(self.turn.numel(), 5)
        head.weight, head.bias = (nn.Parameter(part.detach()) for part in self.make_head())
        layers = [layer.freeze() for layer in self.layers]
        return nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), head, nn.Softmax(1))
