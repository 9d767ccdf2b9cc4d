"""The kernels of the voices' vocoders. A signal is a matrix of [time, channels]."""

from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils

from vivavoce.models.kernels import BLOCK, PANEL, SPAN, TILE, WINDOW, WINDOWS
from vivavoce.models.kernels.compiler import helper, kernel
from vivavoce.models.kernels.fourier import LANES, from_spectrum, to_spectrum
from vivavoce.models.kernels.intrinsics import fmax, fmin, intrinsic, product, view
from vivavoce.models.kernels.layers import Cube, Indices, Matrix, Panels, Vector, f32, magnitude


@intrinsic
def _overlapping(_: Any, rows: Any, width: Any) -> Any:
    """The same rows, each running on into those that follow until it has this width."""

    def write(context: Any, builder: Any, signature: Any, operands: Any) -> Any:
        array = context.make_array(rows)(context, builder, operands[0])
        array.shape = cgutils.pack_array(
            builder, [builder.extract_value(array.shape, 0), operands[1]]
        )
        return array._getvalue()

    return rows.copy(layout="A")(rows, types.int64), write


@helper
def _sine_squared(x: Any) -> Any:
    """To five digits, in a form that the compiler can vectorise."""
    turns = x * f32(1 / np.pi)
    turns -= np.rint(turns)
    square = turns * turns
    sine = f32(-5.1671428) + square * (f32(2.541899) - square * f32(0.5546362))
    sine = f32(3.141582) + square * sine
    return square * sine * sine


@helper
def _activate(values: Any, snake: Any, activation: Any, out: Any) -> None:
    slope, gain = activation[0], activation[1]
    if len(snake):
        scale, shift = snake[0], snake[1]
        for i in range(len(values)):
            u = values[i] * scale[i] + shift[i]
            out[i] = (u + _sine_squared(u)) * gain[i]
    else:
        for i in range(len(values)):
            out[i] = fmax(values[i], values[i] * slope[i]) * gain[i]


@helper
def _quantize(values: Any, snake: Any, activation: Any, span: Any, out: Any) -> tuple[Any, Any]:
    """Write their activations as `step * (byte - zero)`, and return those two numbers."""
    low = high = f32(0)
    for start in range(0, len(values), SPAN):
        part = values[start : start + SPAN]
        _activate(part, snake, activation, span)
        for i in range(len(part)):
            low, high = fmin(low, span[i]), fmax(high, span[i])
    step = fmax(high - low, f32(1e-9)) / f32(254)
    gain = f32(1) / step
    zero = np.ceil(-low * gain - f32(0.25))
    for start in range(0, len(values), SPAN):
        part, target = values[start : start + SPAN], out[start:]
        _activate(part, snake, activation, span)
        for i in range(len(part)):
            target[i] = np.int32(span[i] * gain + (zero + f32(0.5)))
    return step, zero


@helper
def _split_phases(data: Any, width: int, count: int, out: Any) -> None:
    """Sort rows of bytes so that every `count`th one lies beside the next."""
    length, words = len(data) // (width * count), width // 8
    rows = view(data.ctypes.data, length * count, words, np.int64)
    phases = view(out.ctypes.data, length * count, words, np.int64)
    for phase in range(count):
        for row in range(length):
            source, target = rows[row * count + phase], phases[phase * length + row]
            for i in range(words // 4):  # Rows are short, and 32 bytes make one vector.
                for j in range(4):
                    target[np.uint64(4 * i + j)] = source[np.uint64(4 * i + j)]


@helper
def _restore(sums: Any, line: Any, residual: Any, time: int, column: int, out: Any) -> None:
    """Turn a row's sums into its outputs, from `column` on."""
    gain, offset, y = line[0], line[1], out[time][column:]
    if len(residual):
        before = residual[time][column:]
        for i in range(len(sums)):
            y[i] = sums[i] * gain[i] + offset[i] + before[i]
    else:
        for i in range(len(sums)):
            y[i] = sums[i] * gain[i] + offset[i]


@kernel
def convolve(
    task: int,
    scratch: int,
    x: Matrix,
    snake: Matrix,
    activation: Matrix,
    panels: Panels,
    columns: Matrix,
    settings: Indices,
    residual: Matrix,
    out: Matrix,
) -> None:
    """An activation, a convolution and a residual, for one block of `out`.

    The block's input is quantised by its own range, so the error follows the signal's level. A row
    of bytes runs on into the next rows, which makes the taps one product without any copy. A layer
    that is narrower than a panel computes `fold` steps of time side by side.
    """
    block, taps, dilation = settings[0], settings[1], settings[2]
    lead, fold = settings[3], settings[4]
    width, narrow = x.shape[1], PANEL // fold
    sums, line = view(scratch, TILE, PANEL, f32), view(scratch + 2048, 2, PANEL, f32)
    span = view(scratch + 4096, 1, SPAN, f32)[0]
    first, length = task * block, block // dilation + taps - 1  # of each phase
    data = view(scratch + 8192, 2, length * dilation * width, np.uint8)

    origin = first - lead * dilation
    start, end = max(origin, 0), min(origin + length * dilation, len(x))
    values = view(x[start:].ctypes.data, 1, (end - start) * width, f32)[0]
    step, zero = _quantize(values, snake, activation, span, data[0][(start - origin) * width :])
    for outside in (data[0][: (start - origin) * width], data[0][(end - origin) * width :]):
        for i in range(len(outside)):
            outside[i] = np.int32(zero)

    # A dilated convolution is a plain one on each of the signal's interleaved phases.
    if dilation > 1:
        _split_phases(data[0], width, dilation, data[1])
    phases = data[min(dilation - 1, 1)]

    for panel in range(len(panels)):
        own = columns[:, panel * PANEL :]
        for i in range(PANEL):
            line[0, i] = own[0, i] * step
            line[1, i] = own[2, i] - zero * step * own[1, i]
        for phase in range(dilation):
            left = (min(block, len(out) - first) - phase + dilation - 1) // dilation
            at, count = phases[phase * length * width :].ctypes.data, (left + fold - 1) // fold
            rows = _overlapping(view(at, count, fold * width, np.uint8), (taps + fold - 1) * width)
            for top in range(0, len(rows), TILE):
                product(sums, rows[top : top + TILE], panels[panel])
                for row in range(min(TILE * fold, left - top * fold)):
                    time = first + (top * fold + row) * dilation + phase
                    found = view(scratch + 4 * row * narrow, 1, narrow, f32)[0]
                    _restore(found, line, residual, time, panel * PANEL, out)


@helper
def _analyse(x: Any, snake: Any, activation: Any, start: int, step: int, window: Any) -> None:
    """The spectrum of the activations from `start` on. Outside the signal they are zero."""
    for row in range(WINDOW):
        time = start + row * step
        if 0 <= time < len(x):
            _activate(x[time], snake, activation, window[row])
        else:
            for i in range(x.shape[1]):
                window[row, i] = 0
    for column in range(0, x.shape[1], LANES):
        to_spectrum(window[:, column:])


@helper
def _multiply(rows: Any, steps: Any, panel: Any, columns: Any, sums: Any, out: Any) -> None:
    """One frequency of each window, times a panel's real and then imaginary parts."""
    half, scale, offset = PANEL // 2, columns[0], columns[1]
    for top in range(0, len(rows), TILE):
        product(sums, rows[top : top + TILE], panel)
        for row in range(0, min(TILE, len(rows) - top), 2):
            real, imaginary, y = sums[row], sums[row + 1], out[(top + row) // 2]
            one, other = steps[top + row], steps[top + row + 1]
            for i in range(half):
                j = np.uint64(half + i)
                a, b = (real[i] - offset[i]) * scale[i], (imaginary[i] - offset[i]) * scale[i]
                c, d = (real[j] - offset[j]) * scale[j], (imaginary[j] - offset[j]) * scale[j]
                y[i], y[j] = a * one - d * other, c * one + b * other


@kernel
def convolve_spectra(
    task: int,
    scratch: int,
    x: Matrix,
    snake: Matrix,
    activation: Matrix,
    panels: Panels,
    columns: Cube,
    bias: Vector,
    settings: Indices,
    residual: Matrix,
    out: Matrix,
) -> None:
    """Like `convolve`, by overlap and save: under three products a sample, however many taps.

    Each row of a spectrum is quantised by its own range, around a byte of 128.
    """
    block, taps, dilation, lead = settings[0], settings[1], settings[2], settings[3]
    width, hop, half = x.shape[1], WINDOW + 1 - taps, PANEL // 2
    sums = view(scratch, TILE, PANEL, f32)
    steps = view(scratch + 2048, WINDOW // 2, 2 * WINDOWS, f32)
    floats = view(scratch + 8192, WINDOWS, WINDOW * half + LANES, f32)
    data = view(floats.ctypes.data + 4 * floats.size, WINDOW * WINDOWS, width, np.uint8)
    first = task * block
    count = min(WINDOWS, -((first - len(out)) // (hop * dilation)) * dilation)

    window = view(floats.ctypes.data, WINDOW, width, f32)
    for number in range(count):
        start = first + (number // dilation * hop - lead) * dilation + number % dilation
        _analyse(x, snake, activation, start, dilation, window)
        for row in range(WINDOW):
            place, values = 2 * number + row % 2, window[row]
            steps[row // 2, place] = step = magnitude(values) / f32(127)
            gain, target = f32(1) / step, data[row // 2 * 2 * WINDOWS + place]
            for i in range(width):
                target[i] = np.int32(values[i] * gain + f32(128.5))

    # Whole rows come from memory much faster than the strips that are added to them below.
    for time in range(first, min(first + block, len(out))):
        y = out[time]
        for i in range(len(bias)):
            y[i] = bias[i] + residual[time, i] if len(residual) else bias[i]

    for column in range(0, out.shape[1], half):
        for frequency in range(WINDOW // 2):
            rows = data[frequency * 2 * WINDOWS :][: 2 * count]
            panel = column // half * (WINDOW // 2) + frequency
            results = view(floats[0, frequency * PANEL :].ctypes.data, count, floats.shape[1], f32)
            _multiply(rows, steps[frequency], panels[panel], columns[panel], sums, results)
        for number in range(count):
            # A width that the compiler knew would be unrolled, and then not vectorised.
            window = view(floats[number].ctypes.data, WINDOW, columns.shape[2] // 2, f32)
            for lane in range(0, half, LANES):
                from_spectrum(window[:, lane:])
            start = first + number // dilation * hop * dilation + number % dilation
            for row in range(min(hop, -((start - len(out)) // dilation))):
                y, values = out[start + row * dilation][column:], window[row]
                for i in range(len(values)):
                    y[i] += values[i]


@kernel
def sum_channels(task: int, scratch: int, x: Matrix, out: Cube) -> None:
    """For one of `len(out)` blocks of rows: each channel's sum, and its sum of squares."""
    sums, squares, size = out[task, 0], out[task, 1], -(-len(x) // len(out))
    for time in range(task * size, min((task + 1) * size, len(x))):
        for i in range(len(sums)):
            sums[i] += x[time, i]
            squares[i] += x[time, i] * x[time, i]


@kernel
def convolve_to_mono(
    task: int, scratch: int, x: Matrix, slope: Vector, weight: Matrix, out: Matrix
) -> None:
    """A leaky ReLU and a convolution into one channel. It is in floats, since this is the sound."""
    half, width, leak = len(weight) // 2, x.shape[1], slope[0]
    for time in range(task * BLOCK, min((task + 1) * BLOCK, len(x))):
        start, end = max(time - half, 0), min(time + half + 1, len(x))
        values = view(x[start].ctypes.data, 1, (end - start) * width, f32)[0]
        taps = view(weight[start - time + half].ctypes.data, 1, len(values), f32)[0]
        total = f32(0)
        for i in range(len(values)):
            total += fmax(values[i], values[i] * leak) * taps[i]
        out[time, 0] = total
