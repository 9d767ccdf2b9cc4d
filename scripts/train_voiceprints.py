"""Train the speaker embedding that ships, in about 25 minutes on one core.

Usage: python scripts/train_voiceprints.py DATA TEACHER WORK

Each of the 501 speakers of `speakers` is played at five speeds, which makes 2,505 voices. TEACHER
is CAM++ (Wang et al. 2023; 3D-Speaker's zh_en model, Apache-2.0) as TorchScript. It describes each
voice once, in clean speech. The network learns to give that description, and to tell the voices
apart, from short stretches at other pitches and tempos, and under music, noise, echo and telephone
filters. Of the backgrounds it hears only the development half (see benchmarks/material.py). WORK
keeps the prepared features.

A second round adds other languages and microphones, since the network takes whatever it has never
heard for a trait of the speaker. The weights of the two rounds are averaged, and the output is
whitened. With new weights, raise `voiceprints.VERSION` and run build_casting.py.
"""

import pickle
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file, save_file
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
ROUNDS = (3900, 2000, 3e-3), (1500, 500, 1.5e-3)  # steps, those at the full learning rate, and it
WHITENING = 0.35  # 0.5 would be nearly whole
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


def readers(data):
    clips = defaultdict(list)
    for row in read_corpus(data / "speakers"):
        if sum(map(len, clips[row.speaker])) < 20 * RATE:
            clips[row.speaker].append(without_silence(load(row.audio)))
    return [np.concatenate(own) for own in clips.values()]


def foreigners(data):
    """Clips in six languages, each taken for a person. None is in a test half of material.py."""
    rows = read_corpus(data / "dubbing")[::4]
    for tag in ("zh", "es", "de", "fr", "en", "ja"):
        own = [row for row in read_corpus(data / "fleurs") if row.language == tag]
        rows += own[:: 2 if tag in ("zh", "es") else 1]
    return [without_silence(load(row.audio)) for row in rows]


@torch.no_grad()
def described(people, teacher):
    """Each voice's band powers, and its teacher's embedding."""
    voices, targets, rng = [], [], np.random.default_rng(0)
    for own in people:
        shown = []
        for speed in SPEEDS:
            voice = resample(own, round(RATE * speed), RATE)
            voice = np.resize(voice, max(len(voice), SHOWN + 1))
            voices.append(torch.tensor(band_powers(voice)).bfloat16())
            shown.append(kaldi_bands(voice[rng.integers(len(voice) - SHOWN) :][:SHOWN]))
        targets.extend(teacher(torch.stack(shown)))
    return voices, torch.stack(targets)


def sounds(data):
    rows = read_corpus(data / "music")[::2]
    rows += [row for row in read_corpus(data / "noise") if row.id in NOISES]
    played = [resample(load(r.audio, end=45), round(RATE * s), RATE) for r in rows for s in SPEEDS]
    return [torch.tensor(band_powers(samples)).bfloat16() for samples in played]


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


def microphone():
    """A tilt, and a shelf that cuts the bass or lifts it, as a microphone near the mouth does."""
    bands = torch.arange(BANDS)
    shelf = uniform(-12, 15) * torch.sigmoid((uniform(0, 12) - bands) / 3)
    return 10 ** (sometimes(0.7) * (shelf + uniform(-10, 10) * bands / BANDS) / 10) * tone(2)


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

    def unfold(self, weight, bias):
        """Go on from folded weights. The next batch gives the normalisation its scale and shift."""

        @torch.no_grad()
        def calibrate(_, inputs):
            outputs = functional.linear(inputs[0], weight, bias).flatten(0, -2).float()
            self.norm.weight.copy_(outputs.std(dim=0))
            self.norm.bias.copy_(outputs.mean(dim=0))
            hook.remove()

        self.weight.data = 0.04 * weight / weight.square().mean(dim=1, keepdim=True).sqrt()
        hook = self.register_forward_pre_hook(calibrate)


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


def learning_rate(step, steps, held, full):
    return full * min((step + 1) / 100, 1, (steps - step) / (steps - held))


def train(voices, targets, backgrounds, number):
    torch.manual_seed(number), np.random.seed(number)
    targets = functional.normalize(targets)
    targets = functional.normalize(targets - targets.mean(dim=0))
    voices, backgrounds = Recordings(voices), Recordings(backgrounds)
    hiss = Recordings([torch.tensor(band_powers(np.random.randn(60 * RATE).astype("f4")))])
    network, offsets = Network(), nn.Parameter(torch.zeros_like(targets))
    if number:
        resume(network)
    matrices = [p for p in network.parameters() if p.ndim == 2 and len(p) > 1]
    rest = [p for p in network.parameters() if p.ndim == 1 or len(p) == 1]
    optimizers = (
        torch.optim.Muon(matrices, weight_decay=0.2, ns_steps=4, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW([*rest, offsets], weight_decay=0.1, fused=True),
    )
    for step in range(ROUNDS[number][0]):
        numbers = torch.randint(len(targets), (BATCH,))
        speech = intoned(voices, numbers, LENGTHS[step % 4])
        inputs = disturbed(speech * microphone() if number else speech, backgrounds, hiss)
        with torch.autocast("cpu"):
            prints = functional.normalize(network(inputs.bfloat16()))
        cosines = prints @ functional.normalize(targets + 0.1 * offsets).T
        cosines = cosines - MARGIN * functional.one_hot(numbers, len(targets))
        confusion = functional.cross_entropy(SCALE * cosines, numbers)
        distance = 1 - (prints * targets[numbers]).sum(dim=1).mean()
        (confusion + 12 * distance).backward()
        for optimizer in optimizers:
            optimizer.param_groups[0]["lr"] = learning_rate(step, *ROUNDS[number])
            optimizer.step(), optimizer.zero_grad()
        if (step + 1) % 100 == 0:
            print(f"step {step + 1}: {confusion.item():.2f}, {distance.item():.3f}", flush=True)
            save(network)
    save(network)


@torch.no_grad()
def whiten(voices):
    """Centre the output on clean speech, and shrink its widest directions.

    Those tell gender and age, so they make two women of one recording seem alike.
    """
    resume(network := Network())
    real = [powers.float() for powers in voices[SPEEDS.index(1) :: len(SPEEDS)]]
    crops = torch.stack([own[n:][:200] for own in real for n in range(0, len(own) - 200, 400)[:3]])
    outputs = network(levelled(crops).add_(FLOOR).log_().div_(4).add_(1))
    spreads, directions = torch.linalg.eigh(outputs.T.cov())
    matrix = (directions * (spreads / spreads.mean() + 1) ** -WHITENING).T
    saved = load_file(WEIGHTS)
    saved["output.weight"] = (matrix @ saved["output.weight"].float()).half()
    saved["output.bias"] = (matrix @ (saved["output.bias"] - outputs.mean(dim=0))).half()
    save_file(saved, WEIGHTS)


def resume(network):
    saved = load_file(WEIGHTS)
    for name, layer in network.named_modules():
        if isinstance(layer, Normalized):
            layer.unfold(saved[f"{name}.weight"].float(), saved[f"{name}.bias"].float())


def save(network):
    weights = {
        f"{name}.{kind}": values.detach().half()
        for name, layer in network.named_modules()
        if isinstance(layer, Normalized)
        for kind, values in zip(("weight", "bias"), layer.folded(), strict=True)
    }
    save_file(weights, WEIGHTS)


def main(data, teacher, work):
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    data, teacher = Path(data), torch.jit.load(teacher)

    def kept(name, make):
        if not (path := Path(work, f"{name}.pickle")).exists():
            path.write_bytes(pickle.dumps(make()))
        return pickle.loads(path.read_bytes())

    backgrounds = kept("sounds", lambda: sounds(data))
    voices, targets = kept("readers", lambda: described(readers(data), teacher))
    train(voices, targets, backgrounds, 0)
    first = {name: values.float() for name, values in load_file(WEIGHTS).items()}
    more, their_targets = kept("foreigners", lambda: described(foreigners(data), teacher))
    train(voices + more, torch.cat([targets, their_targets]), backgrounds, 1)
    second = load_file(WEIGHTS)
    save_file({name: ((first[name] + second[name]) / 2).half() for name in first}, WEIGHTS)
    whiten(voices + more)


if __name__ == "__main__":
    main(*sys.argv[1:])
