"""A small U-Net over time and frequency, with dilated full-band layers at its narrowest."""

import torch
from torch import nn

BANDS = 192


def _layer(inputs, outputs, kernel=(3, 3), stride=1, dilation=1):
    padding = (dilation * (kernel[0] // 2), kernel[1] // 2)
    convolution = nn.Conv2d(
        inputs, outputs, kernel, (1, stride), padding, (dilation, 1), bias=False
    )
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


def _regrouped(x, bands):
    """Trade channels for bands. In channels-last memory, this moves nothing."""
    return x.permute(0, 2, 3, 1).reshape(x.shape[0], x.shape[2], bands, -1).permute(0, 3, 1, 2)


class Network(nn.Module):
    """Features of (batch, frames, bands, 4) to the log odds that a band is speech."""

    def __init__(self):
        super().__init__()
        self.place = nn.Parameter(torch.zeros(1, 32, 1, BANDS // 2))
        self.first = _layer(8, 32)
        self.down = nn.ModuleList([_layer(32, 32, (3, 3), 2), _layer(32, 32, (3, 3), 2, 2)])
        self.middle = _layer(32, 32, dilation=3)
        self.narrow = _layer(32 * BANDS // 8, 160, (1, 1))
        self.context = nn.ModuleList(_layer(160, 160, (3, 1), dilation=d) for d in (1, 2, 5, 12))
        self.widen = _layer(160, 32 * BANDS // 8, (1, 1))
        self.up = nn.ModuleList([_layer(32, 64), _layer(32, 64, (1, 3))])
        self.last = _layer(32, 32)
        self.out = nn.Conv2d(32, 2, 1)

    def forward(self, features):
        top = self.first(_regrouped(features.permute(0, 3, 1, 2), BANDS // 2))
        half = self.down[0](top + self.place.to(top.dtype))
        half = half + self.middle(half)
        quarter = self.down[1](half)
        x = self.narrow(_regrouped(quarter, 1))
        for layer in self.context:
            x = x + layer(x)
        x = quarter + _regrouped(self.widen(x), BANDS // 8)
        x = half + _regrouped(self.up[0](x), BANDS // 4)
        x = top + _regrouped(self.up[1](x), BANDS // 2)
        return _regrouped(self.out(self.last(x)), BANDS)[:, 0]
