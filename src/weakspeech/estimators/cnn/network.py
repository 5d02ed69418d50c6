"""The weak speech supervision paper's network (its section V-C), and its loss (equations 1 and 2)."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

_KERNEL = 5
_COEFFICIENTS_SEEN = 36  # the last pooling drops an odd row, and with it all that c36 to c39 reach


class Network(nn.Module):
    """Three 5x5 convolutions, each max-pooled 2x2; normalisation of each chunk; dense layers of 512, 512 and 1.

    With two classes it has one output and 623,233 parameters; with more, one output for each. `forward` computes the
    same function as these layers in sequence on a 40 x 100 image, arranged so that a CPU's vector units stay full.

    The authors' code steps once a chunk, so that its batch norm sees that chunk alone, and removes each filter's level.
    With `batch_norm` it sees a whole batch, and predicts with the statistics of training.
    """

    def __init__(self, classes: int, generator: torch.Generator, *, batch_norm: bool = False) -> None:
        super().__init__()
        with torch.device("meta"):  # so that the layers draw nothing from the global generator
            self.conv1 = nn.Conv2d(1, 16, _KERNEL)
            self.conv2 = nn.Conv2d(16, 32, _KERNEL)
            self.conv3 = nn.Conv2d(32, 64, _KERNEL)
            self.dense1 = nn.Linear(64 * 9, 512)  # 100 frames are 9 after the three stages
            self.dense2 = nn.Linear(512, 512)
            self.dense3 = nn.Linear(512, 1 if classes == 2 else classes)
        self.to_empty(device="cpu")
        for layer in (self.conv1, self.conv2, self.conv3, self.dense1, self.dense2, self.dense3):
            bound = layer.weight[0].numel() ** -0.5  # PyTorch's default
            for parameter in layer.parameters():
                nn.init.uniform_(parameter, -bound, bound, generator=generator)
        self.norm = nn.BatchNorm1d(64) if batch_norm else nn.InstanceNorm1d(64, affine=True)

    def forward(self, chunks: Tensor) -> Tensor:
        """(batch, outputs) logits for (batch, 100, 40) chunks."""
        images = chunks[:, :, :_COEFFICIENTS_SEEN].transpose(1, 2)
        maps = self._first_convolution_and_pooling(images)
        maps = F.max_pool2d(self.conv2(maps), 2)
        maps = F.max_pool2d(self.conv3(maps), 2)  # (batch, 64, 1, 9)
        features = self._normalised(maps[:, :, 0].float()).flatten(1)
        hidden = self.dense1(features).relu()
        hidden = self.dense2(hidden).relu()
        return self.dense3(hidden).float()

    def _normalised(self, maps: Tensor) -> Tensor:
        """`self.norm` of (batch, filters, time). Instance norm is written out, to keep the channels last in memory."""
        if isinstance(self.norm, nn.BatchNorm1d):
            return self.norm(maps)
        by_time = maps.transpose(1, 2)
        centred = by_time - by_time.mean(dim=1, keepdim=True)
        variance = (centred * centred).mean(dim=1, keepdim=True)
        gain = self.norm.weight * torch.rsqrt(variance + self.norm.eps)
        return (centred * gain + self.norm.bias).transpose(1, 2)

    def _first_convolution_and_pooling(self, images: Tensor) -> Tensor:
        """`max_pool2d(conv1(images), 2)`. One channel would leave the vector units idle, so 2x4 tiles become 8.

        Eight shifted copies of the kernel then give, at each tile, the four corners of two neighbouring pools.
        """
        batch, height, width = images.shape
        filters = self.conv1.out_channels
        shifts = [(down, right + 2 * pool) for down in (0, 1) for right in (0, 1) for pool in (0, 1)]
        kernels = torch.cat([F.pad(self.conv1.weight, (right, 3 - right, down, 1 - down)) for down, right in shifts])
        assert self.conv1.bias is not None
        biases = self.conv1.bias.repeat(len(shifts))
        convolved = _channels_last(F.conv2d(_tile(images), _tile(kernels[:, 0]), biases))

        corners = convolved.reshape(batch, -1, 4, 2 * filters)  # (batch, tiles, corners, the filters of two pools)
        pooled = _channels_last(F.max_pool2d(_channels_first(corners), (1, 4)))
        pooled_height, pooled_width = (height - _KERNEL + 1) // 2, (width - _KERNEL + 1) // 2
        return _channels_first(pooled.reshape(batch, pooled_height, pooled_width, filters))


def _channels_last(maps: Tensor) -> Tensor:
    return maps.permute(0, 2, 3, 1)


def _channels_first(maps: Tensor) -> Tensor:
    return maps.permute(0, 3, 1, 2)


def _tile(images: Tensor) -> Tensor:
    """(batch, height, width) as (batch, 8, height / 2, width / 4), stored channels last."""
    batch, height, width = images.shape
    tiles = images.reshape(batch, height // 2, 2, width // 4, 4).transpose(2, 3)
    return _channels_first(tiles.flatten(3))


def log_probabilities(logits: Tensor) -> Tensor:
    """(batch, classes): the log of the sigmoid's two sides for one output, and of the softmax for several."""
    if logits.shape[1] == 1:
        logits = F.pad(logits, (1, 0))  # a sigmoid is a softmax whose first logit is 0
    return logits.log_softmax(dim=1)


def weak_supervision_loss(logits: Tensor, targets: Tensor, trusted: int, alpha: float) -> Tensor:
    """L_trusted + alpha L_weak, each the mean cross-entropy of its own rows, of which the first `trusted` are trusted.

    `targets` is (batch, classes) probabilities. An empty set adds nothing.
    """
    losses = -(targets * log_probabilities(logits)).sum(dim=1)
    trusted_losses, weak_losses = losses[:trusted], losses[trusted:]
    trusted_loss = trusted_losses.sum() / max(len(trusted_losses), 1)
    weak_loss = weak_losses.sum() / max(len(weak_losses), 1)
    return trusted_loss + alpha * weak_loss
