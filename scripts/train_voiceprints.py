"""Train the speaker embedding that ships, in about seven minutes on one core.

Usage: python scripts/train_voiceprints.py DATA TEACHER WORK [STEPS]

Each of the 501 speakers of `speakers` is played at five speeds, which makes 2,505 voices. TEACHER
is CAM++ (Wang et al. 2023; 3D-Speaker's zh_en model, Apache-2.0) as TorchScript. It describes each
voice once, in clean speech. The network learns to give that description, and to tell the voices
apart, from short stretches under music, noise, echo and telephone filters. Of the backgrounds it
hears only the development half (see benchmarks/material.py). WORK keeps the prepared features.
"""

import pickle
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import save_file
from torch import nn
from torch.nn import functional
from transformers.audio_utils import mel_filter_bank

from vivavoce.audio.decode import load, resample
from vivavoce.formats.corpus import read_corpus
from vivavoce.listen.voiceprints import BANDS, FLOOR, LAYERS, WEIGHTS, band_powers
from vivavoce.protocols import RATE

SPEEDS = (0.84, 0.92, 1.0, 1.08, 1.16)
NOISES = ("train", "rain", "wind", "music_jazz", "restaurant")
SHOWN = 56_000  # samples of each voice that the teacher hears
WIDTH, WIDE, DIMENSIONS = 256, 512, 192
LENGTHS = (100, 140, 200)  # frames
BATCH, MARGIN, SCALE = 96, 0.15, 24
KALDI = mel_filter_bank(257, 80, 20, 8000, RATE, None, "kaldi", triangularize_in_mel_space=True)


def without_silence(samples):
    frames = samples[: len(samples) // 320 * 320].reshape(-1, 320)
    level = 10 * np.log10(np.square(frames).mean(axis=1) + 1e-12)
    low, high = np.percentile(level, [5, 95])
    loud = level > np.clip(low + 8, high - 30, high - 12)
    kept = frames[np.convolve(loud, np.ones(11), "same") > 0].ravel()
    return 0.05 * kept / kept.std()


def kaldi_bands(samples):
    frames = np.lib.stride_tricks.sliding_window_view(samples[1:] - 0.97 * samples[:-1], 400)[::160]
    power = np.abs(np.fft.rfft(frames * np.hanning(400) ** 0.85, 512)) ** 2
    bands = torch.tensor(np.log(power @ KALDI + 1e-7), dtype=torch.float32)
    return bands - bands.mean(dim=0)


@torch.no_grad()
def prepare(data, teacher):
    """Each voice's band powers and its teacher's embedding, and the backgrounds' band powers."""
    clips = defaultdict(list)
    for row in read_corpus(data / "speakers"):
        if sum(map(len, clips[row.speaker])) < 20 * RATE:
            clips[row.speaker].append(without_silence(load(row.audio)))
    voices, targets, rng = [], [], np.random.default_rng(0)
    for own in clips.values():
        shown = []
        for speed in SPEEDS:
            voice = resample(np.concatenate(own), round(RATE * speed), RATE)
            voice = np.resize(voice, max(len(voice), SHOWN + 1))
            voices.append(torch.tensor(band_powers(voice)).bfloat16())
            shown.append(kaldi_bands(voice[rng.integers(len(voice) - SHOWN) :][:SHOWN]))
        targets.extend(teacher(torch.stack(shown)))
    rows = read_corpus(data / "music")[::2]
    rows += [row for row in read_corpus(data / "noise") if row.id in NOISES]
    sounds = [resample(load(r.audio, end=45), round(RATE * s), RATE) for r in rows for s in SPEEDS]
    return voices, torch.stack(targets), [torch.tensor(band_powers(s)).bfloat16() for s in sounds]


def crops(recordings, numbers, length):
    chosen = (recordings[number] for number in numbers)
    powers = torch.stack([r[np.random.randint(len(r) - length) :][:length] for r in chosen]).float()
    return powers / powers.mean(dim=(1, 2), keepdim=True).clamp(1e-12)


def uniform(low, high):
    return low + (high - low) * torch.rand(BATCH, 1, 1)


def sometimes(share):
    return uniform(0, 1) < share


def tone(decibels):
    """A random smooth equaliser."""
    shapes = torch.cos(torch.outer(torch.arange(1.0, 6), torch.linspace(0, np.pi, BANDS)))
    return 10 ** (decibels / 10 * (torch.randn(BATCH, 1, 5) / torch.arange(1, 6)) @ shapes)


def disturbed(voices, numbers, backgrounds, length):
    """The disturbances are applied to band powers, which costs far less than to samples."""
    speech = crops(voices, numbers, length)
    lags = torch.arange(length)[:, None] - torch.arange(length)
    decay = np.random.uniform(0.6, 0.92)
    echo = torch.where(lags > 0, (1 - decay) * decay ** lags.clamp(0), 0) @ speech
    speech = (speech + sometimes(0.3) * uniform(0, 0.8) * echo * torch.rand_like(echo) * 2) * tone(
        2
    )
    speech /= speech.mean(dim=(1, 2), keepdim=True)
    noise = crops(backgrounds, np.random.randint(len(backgrounds), size=BATCH), length) * tone(3)
    noise *= sometimes(0.65) * 10 ** -uniform(0, 2.2) / noise.mean(dim=(1, 2), keepdim=True)
    noise += sometimes(0.15) * 10 ** -uniform(1, 2.5) * speech.roll(1, 0)
    powers = speech + noise + (speech * noise).sqrt() * (2 * torch.rand_like(speech) - 1)
    bands = torch.arange(BANDS)
    passed = torch.sigmoid(bands - uniform(-4, 7)) * torch.sigmoid(2 * (uniform(56, 68) - bands))
    powers *= torch.where(sometimes(0.2), passed, 1)
    return torch.log(powers / powers.mean(dim=(1, 2), keepdim=True) + FLOOR) / 4 + 1


class Normalized(nn.Linear):
    """A linear layer with batch normalisation, which is folded into it for shipping."""

    def __init__(self, inputs, outputs):
        super().__init__(inputs, outputs, bias=False)
        self.norm = nn.BatchNorm1d(outputs)

    def forward(self, inputs):
        outputs = super().forward(inputs)
        return self.norm(outputs.flatten(0, -2)).view_as(outputs)

    def folded(self):
        gain = self.norm.weight / (self.norm.running_var + self.norm.eps).sqrt()
        return gain[:, None] * self.weight, self.norm.bias - gain * self.norm.running_mean


class Network(nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = nn.ModuleList(
            Normalized(taps * (WIDTH if n else BANDS), WIDTH) for n, (taps, *_) in enumerate(LAYERS)
        )
        self.wide, self.attention = Normalized(WIDTH, WIDE), Normalized(WIDTH, 1)
        self.output = Normalized(2 * WIDE, DIMENSIONS)

    def forward(self, states):
        for layer, (taps, stride, dilation) in zip(self.layers, LAYERS, strict=True):
            reach, length = dilation * (taps - 1), states.shape[1]
            padded = functional.pad(states, (0, 0, reach // 2, reach - reach // 2))
            context = [
                padded[:, t * dilation : t * dilation + length : stride] for t in range(taps)
            ]
            output = layer(torch.cat(context, dim=2)).relu()
            states = states + output if stride == 1 else output
        wide, weights = self.wide(states).relu().float(), self.attention(states).float().softmax(1)
        mean = (weights * wide).sum(dim=1)
        spread = ((weights * wide**2).sum(dim=1) - mean**2).clamp(1e-4).sqrt()
        return self.output(torch.cat([mean, spread], dim=1)).float()


def train(voices, targets, backgrounds, steps):
    torch.manual_seed(0), np.random.seed(0)
    targets = functional.normalize(targets)
    targets = functional.normalize(targets - targets.mean(dim=0))
    network, offsets = Network(), nn.Parameter(torch.zeros_like(targets))
    optimizer = torch.optim.AdamW([*network.parameters(), offsets], weight_decay=0.1, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 4e-3, steps, pct_start=0.1)
    for step in range(steps):
        numbers = torch.randint(len(voices), (BATCH,))
        inputs = disturbed(voices, numbers.tolist(), backgrounds, LENGTHS[step % 3])
        with torch.autocast("cpu"):
            prints = functional.normalize(network(inputs.bfloat16()))
        cosines = prints @ functional.normalize(targets + 0.1 * offsets).T
        cosines = cosines - MARGIN * functional.one_hot(numbers, len(voices))
        confusion = functional.cross_entropy(SCALE * cosines, numbers)
        distance = 1 - (prints * targets[numbers]).sum(dim=1).mean()
        optimizer.zero_grad()
        (confusion + 8 * distance).backward()
        optimizer.step(), schedule.step()
        if (step + 1) % 100 == 0:
            print(f"step {step + 1}: {confusion.item():.2f}, {distance.item():.3f}", flush=True)
            save(network)
    save(network)


def save(network):
    weights = {
        f"{name}.{kind}": values.detach().half()
        for name, layer in network.named_modules()
        if isinstance(layer, Normalized)
        for kind, values in zip(("weight", "bias"), layer.folded(), strict=True)
    }
    save_file(weights, WEIGHTS)


def main(data, teacher, work, steps=1300):
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    prepared = Path(work, "voices.pickle")
    if not prepared.exists():
        prepared.write_bytes(pickle.dumps(prepare(Path(data), torch.jit.load(teacher))))
    train(*pickle.loads(prepared.read_bytes()), int(steps))


if __name__ == "__main__":
    main(*sys.argv[1:])
