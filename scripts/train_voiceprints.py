"""Train the speaker embedding that ships, in about 17 minutes on one core.

Usage: python scripts/train_voiceprints.py DATA TEACHER WORK [STEPS]

Each of the 501 speakers of `speakers` is played at five speeds, which makes 2,505 voices. TEACHER
is CAM++ (Wang et al. 2023; 3D-Speaker's zh_en model, Apache-2.0) as TorchScript. It describes each
voice once, in clean speech. The network learns to give that description, and to tell the voices
apart, from short stretches at other pitches and tempos, and under music, noise, echo and telephone
filters. Of the backgrounds it hears only the development half (see benchmarks/material.py). WORK
keeps the prepared features. With new weights, raise `voiceprints.VERSION` and run build_casting.py.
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
from vivavoce.audio.features import mel_filters
from vivavoce.formats.corpus import read_corpus
from vivavoce.listen.voiceprints import BANDS, FLOOR, LAYERS, WEIGHTS, band_powers
from vivavoce.protocols import RATE

SPEEDS = (0.84, 0.92, 1.0, 1.08, 1.16)
NOISES = ("train", "rain", "wind", "music_jazz", "restaurant")
SHOWN = 56_000  # samples of each voice that the teacher hears
WIDTH, WIDE, DIMENSIONS = 256, 512, 192
LENGTHS = (60, 140, 200, 100)  # frames
BATCH, MARGIN, SCALE = 96, 0.15, 24
HELD = 2000  # steps before the learning rate falls
KALDI = mel_filter_bank(257, 80, 20, 8000, RATE, None, "kaldi", triangularize_in_mel_space=True)
CENTRES_HZ = torch.tensor(mel_filters(RATE, 512, BANDS, 60, 7400).argmax(axis=1) * RATE / 512)
ENVELOPE = (-(((CENTRES_HZ[:, None] - CENTRES_HZ) / 150) ** 2) / 2).float().softmax(0)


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


class Recordings:
    """Band powers in one array, from which a batch of frames is gathered at once."""

    def __init__(self, recordings):
        self.powers, self.lengths = torch.cat(recordings), torch.tensor([*map(len, recordings)])
        self.firsts = self.lengths.cumsum(0) - self.lengths

    def places(self, numbers, length):
        """Two stretches of each, at a random tempo, as shares of the recording's length."""
        frames = torch.arange(length)
        starts = torch.where(frames < length * torch.rand(BATCH, 1), *torch.rand(2, BATCH, 1))
        return (starts + frames * uniform(0.85, 1.3)[:, 0] / self.lengths[numbers, None]) % 1

    def at(self, numbers, places):
        frames = self.firsts[numbers, None] + (places * (self.lengths[numbers, None] - 1)).long()
        return self.powers[frames].float()

    def any(self, length):
        numbers = torch.randint(len(self.lengths), (BATCH,))
        return self.at(numbers, self.places(numbers, length))


def uniform(low, high):
    return low + (high - low) * torch.rand(BATCH, 1, 1)


def sometimes(share):
    return uniform(0, 1) < share


def levelled(powers, level=1):
    return powers.mul_(level / powers.mean(dim=(1, 2), keepdim=True).clamp(1e-12))


def tone(decibels):
    """A random smooth equaliser, with the ripple that a room adds."""
    shapes = torch.cos(torch.outer(torch.arange(1.0, 6), torch.linspace(0, np.pi, BANDS)))
    gains = decibels * (torch.randn(BATCH, 1, 5) / torch.arange(1, 6)) @ shapes
    return 10 ** ((gains + uniform(0, 1.2) * torch.randn(BATCH, 1, BANDS)) / 10)


def intoned(voices, numbers, length):
    """A third take another speed's harmonics, since pitch varies more in talk than in reading."""
    places, some = voices.places(numbers, length), slice(BATCH // 3)
    speech, speeds = voices.at(numbers, places), numbers[some] % len(SPEEDS)
    others = (speeds + torch.tensor([-2, -1, -1, 1, 1, 2]).repeat(BATCH)[some]).clamp(0, 4)
    source = voices.at(numbers[some] - speeds + others, places[some])
    speech[some] = speech[some] @ ENVELOPE * source / (source @ ENVELOPE + 1e-12)
    return speech


def disturbed(speech, backgrounds, hiss):
    """The disturbances are applied to band powers, which costs far less than to samples."""
    length, bands = speech.shape[1], torch.arange(BANDS)
    lags = torch.arange(length)[:, None] - torch.arange(length)
    decay, chance = np.random.uniform(0.6, 0.92), torch.rand_like(speech)
    echo = torch.where(lags > 0, (1 - decay) * decay ** lags.clamp(0), 0) @ speech
    speech = levelled(
        speech.addcmul_(echo.mul_(chance), sometimes(0.4) * uniform(0, 2.5)) * tone(2)
    )
    noise = backgrounds.any(length).roll(np.random.randint(-3, 4), 2) * tone(4)
    levelled(noise, sometimes(0.6) * 10 ** -uniform(0, 2.2))
    noise += levelled(hiss.any(length) * tone(6), sometimes(0.4) * 10 ** -uniform(0.8, 3.5))
    noise.addcmul_(speech.roll(1, 0), sometimes(0.2) * 10 ** -uniform(0.7, 2.5))
    powers = (speech * noise).sqrt_().mul_(2 * chance.flip(0) - 1).add_(speech).add_(noise)
    passed = torch.sigmoid(bands - uniform(-6, 7)) * torch.sigmoid(2 * (uniform(56, 70) - bands))
    powers *= torch.where(sometimes(0.2), passed, 1)
    return levelled(powers).add_(FLOOR).log_().div_(4).add_(1)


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


def learning_rate(step, steps):
    return 3e-3 * min((step + 1) / 100, 1, (steps - step) / (steps - HELD))


def train(voices, targets, backgrounds, steps):
    torch.manual_seed(0), np.random.seed(0)
    targets = functional.normalize(targets)
    targets = functional.normalize(targets - targets.mean(dim=0))
    voices, backgrounds = Recordings(voices), Recordings(backgrounds)
    hiss = Recordings([torch.tensor(band_powers(np.random.randn(60 * RATE).astype("f4")))])
    network, offsets = Network(), nn.Parameter(torch.zeros_like(targets))
    matrices = [p for p in network.parameters() if p.ndim == 2 and len(p) > 1]
    rest = [p for p in network.parameters() if p.ndim == 1 or len(p) == 1]
    optimizers = (
        torch.optim.Muon(matrices, weight_decay=0.2, ns_steps=4, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW([*rest, offsets], weight_decay=0.1, fused=True),
    )
    for step in range(steps):
        numbers = torch.randint(len(targets), (BATCH,))
        inputs = disturbed(intoned(voices, numbers, LENGTHS[step % 4]), backgrounds, hiss)
        with torch.autocast("cpu"):
            prints = functional.normalize(network(inputs.bfloat16()))
        cosines = prints @ functional.normalize(targets + 0.1 * offsets).T
        cosines = cosines - MARGIN * functional.one_hot(numbers, len(targets))
        confusion = functional.cross_entropy(SCALE * cosines, numbers)
        distance = 1 - (prints * targets[numbers]).sum(dim=1).mean()
        (confusion + 12 * distance).backward()
        for optimizer in optimizers:
            optimizer.param_groups[0]["lr"] = learning_rate(step, steps)
            optimizer.step(), optimizer.zero_grad()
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


def main(data, teacher, work, steps=3900):
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    prepared = Path(work, "voices.pickle")
    if not prepared.exists():
        prepared.write_bytes(pickle.dumps(prepare(Path(data), torch.jit.load(teacher))))
    train(*pickle.loads(prepared.read_bytes()), int(steps))


if __name__ == "__main__":
    main(*sys.argv[1:])
