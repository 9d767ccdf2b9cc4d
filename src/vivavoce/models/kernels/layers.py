"""The kernels. Each does one numbered task of a layer, with a thread's own `scratch`.

No row's result depends on the other rows, nor on the thread that computes it.
"""

from typing import Annotated, Any

import numpy as np
from numba import types

from vivavoce.models.kernels import BLOCK, MOST_KEYS, PANEL, TILE
from vivavoce.models.kernels.compiler import helper, kernel
from vivavoce.models.kernels.intrinsics import fmax, fmin, product, view

Vector = Annotated[Any, types.float32[::1]]
Matrix = Annotated[Any, types.float32[:, ::1]]
Cube = Annotated[Any, types.float32[:, :, ::1]]
Bytes = Annotated[Any, types.uint8[:, ::1]]
Panels = Annotated[Any, types.int8[:, ::1]]
Indices = Annotated[Any, types.int64[::1]]
Table = Annotated[Any, types.int64[:, ::1]]

f32 = np.float32


@helper
def _exp(x: Any) -> Any:
    """To five digits, in a form that the compiler can vectorise."""
    power = fmax(x * f32(1.442695), f32(-100))
    whole = np.floor(power)
    t = power - whole
    part = f32(0.2414483) + t * (f32(0.05201146) + t * f32(0.01353417))
    part = f32(1.0000026) + t * (f32(0.6930038) + t * part)
    return part * np.int32((np.int32(whole) + 127) << 23).view(np.float32)


@helper
def _peak(values: Any) -> Any:
    peak = f32(-1e30)
    for i in range(len(values)):
        peak = fmax(peak, values[i])
    return peak


@helper
def magnitude(values: Any) -> Any:
    peak = f32(1e-10)
    for i in range(len(values)):
        peak = fmax(peak, abs(values[i]))
    return peak


@helper
def _round(values: Any, scale: Any, out: Any) -> None:
    for i in range(len(values)):
        out[i] = np.int32(np.rint(values[i] * scale))


@helper
def _rows(task: int, x: Any) -> range:
    return range(task * BLOCK, min((task + 1) * BLOCK, len(x)))


@kernel
def layer_norm(
    task: int, scratch: int, x: Matrix, scale: Vector, bias: Vector, out: Matrix
) -> None:
    width = len(scale)
    for row in _rows(task, x):
        mean = variance = f32(0)
        for i in range(width):
            mean += x[row, i]
        mean /= f32(width)
        for i in range(width):
            variance += (x[row, i] - mean) * (x[row, i] - mean)
        gain = f32(1) / np.sqrt(variance / f32(width) + f32(1e-5))
        for i in range(width):
            out[row, i] = (x[row, i] - mean) * gain * scale[i] + bias[i]


@kernel
def gelu(task: int, scratch: int, x: Matrix) -> None:
    """In place. The normal distribution is fitted by a logistic curve, to within 0.00003."""
    for row in _rows(task, x):
        for i in range(x.shape[1]):
            near = fmin(fmax(x[row, i], f32(-7)), f32(7))
            square = near * near
            odds = near * (f32(-1.595016) + square * (f32(-0.07401129) + square * f32(7.030336e-4)))
            x[row, i] /= f32(1) + _exp(odds)


@kernel
def log_softmax(row: int, scratch: int, x: Matrix, count: int) -> None:
    """In place, over the first `count` columns."""
    peak, total = _peak(x[row, :count]), f32(0)
    for i in range(count):
        total += _exp(x[row, i] - peak)
    shift = peak + np.log(total)
    for i in range(count):
        x[row, i] -= shift


@kernel
def gather(row: int, scratch: int, x: Matrix, chosen: Indices, out: Matrix) -> None:
    source = x[chosen[row]]
    for i in range(len(source)):
        out[row, i] = source[i]


@kernel
def accumulate(task: int, scratch: int, x: Matrix, more: Matrix) -> None:
    for row in _rows(task, x):
        for i in range(x.shape[1]):
            x[row, i] += more[row, i]


@kernel
def quantize(task: int, scratch: int, x: Matrix, out: Bytes, ranges: Matrix) -> None:
    """Each row as `low + step * byte`, with its own two numbers in `ranges`."""
    for row in _rows(task, x):
        low = high = f32(0)
        for i in range(x.shape[1]):
            low, high = fmin(low, x[row, i]), fmax(high, x[row, i])
        step = fmax(high - low, f32(1e-6)) / f32(254)
        gain = f32(1) / step
        # Zero must be exact: after a GELU most values are near it, and their errors would add up.
        low = np.floor(low * gain + f32(0.25)) * step
        for i in range(x.shape[1]):
            out[row, i] = np.int32((x[row, i] - low) * gain + f32(0.5))
        ranges[row, 0], ranges[row, 1] = low, step


@kernel
def linear(
    task: int,
    scratch: int,
    x: Bytes,
    ranges: Matrix,
    panels: Panels,
    columns: Matrix,
    out: Matrix,
    add: int,
) -> None:
    """One panel for one block. `columns` has each output's scale, sum of weights and bias."""
    block, panel = task // len(panels), task % len(panels)
    sums = view(scratch, TILE, PANEL, f32)
    span = slice(panel * PANEL, (panel + 1) * PANEL)
    scale, total, bias = columns[0][span], columns[1][span], columns[2][span]
    for first in range(block * BLOCK, min((block + 1) * BLOCK, len(x)), TILE):
        rows = x[first : first + TILE]
        product(sums, rows, panels[panel])
        for row in range(len(rows)):
            low, step, y = ranges[first + row, 0], ranges[first + row, 1], out[first + row][span]
            for i in range(PANEL):
                value = sums[row, i] * step * scale[i] + (low * total[i] + bias[i])
                y[i] = y[i] + value if add else value


@helper
def _head_memory(address: int, head: int, count: int) -> tuple[Any, Any]:
    """A head's int8 keys and values, each as panels, and the scales of both for each frame."""
    padded = (count + PANEL - 1) // PANEL * PANEL
    start = address + head * padded * (2 * PANEL + 8)
    panels = view(start, 2, padded * PANEL, np.int8)
    return panels, view(start + 2 * padded * PANEL, 2, padded, f32)


@kernel
def store_memory(head: int, scratch: int, x: Matrix, layer: int, memory: int, width: int) -> None:
    """Lay out the keys and values that end each row of `x`, for `attend`."""
    count, offset = len(x), x.shape[1] - 2 * width + head * PANEL
    panels, scales = _head_memory(memory, layer * (width // PANEL) + head, count)
    mean, key = view(scratch, 1, PANEL, f32)[0], view(scratch + 256, 1, PANEL, f32)[0]
    small = view(scratch + 512, 1, PANEL, np.int8)[0]
    # What all keys share changes no attention, and would use up their eight bits.
    for i in range(PANEL):
        mean[i] = 0
    for frame in range(count):
        source = x[frame][offset:]
        for i in range(PANEL):
            mean[i] += source[i] / f32(count)
    for frame in range(count):
        source = x[frame][offset:]
        for i in range(PANEL):
            key[i] = source[i] - mean[i]
        scales[0, frame] = magnitude(key) / f32(127)
        _round(key, f32(1) / scales[0, frame], small)
        target = panels[0][frame // PANEL * PANEL * PANEL + frame % PANEL * 2 :]
        for i in range(PANEL // 2):
            target[2 * PANEL * i], target[2 * PANEL * i + 1] = small[2 * i], small[2 * i + 1]
        value = source[width : width + PANEL]
        scales[1, frame] = magnitude(value) / f32(127)
        _round(value, f32(1) / scales[1, frame], small)
        target = panels[1][frame // 2 * 2 * PANEL + frame % 2 :]
        for i in range(PANEL):
            target[2 * i] = small[i]


@helper
def _softmax(scores: Any, gain: Any, scales: Any, weights: Any, shares: Any) -> tuple[Any, Any]:
    """Leaves the exponentials in `scores`, and in int16 `shares` with the values' scales.

    It returns their sum, and the size of one step of the shares.
    """
    peak, total, mass, largest = f32(-1e30), f32(0), f32(0), f32(0)
    for i in range(len(weights)):
        scores[i] = scores[i] * gain * scales[0, i] + weights[i]
        peak = fmax(peak, scores[i])
    for i in range(len(weights)):
        scores[i] = _exp(scores[i] - peak)
        total += scores[i]
        mass += scores[i] * scales[1, i]
        largest = fmax(largest, scores[i] * scales[1, i])
    scale = fmin(f32(32767) / largest, f32(2**24) / mass)  # So no sum exceeds 31 bits.
    for i in range(len(weights)):
        shares[i] = np.int32(scores[i] * scales[1, i] * scale + f32(0.5))
    return total, f32(1) / scale


@kernel
def attend(
    task: int,
    scratch: int,
    x: Matrix,
    groups: Table,
    layer: int,
    watched: Indices,
    out: Matrix,
    maps: Cube,
) -> None:
    """One head, for a group of the queries that begin the rows of `x`.

    A group is its first row, its last row plus one, its number of keys, and the addresses of its
    memory and of its keys' log weights. A head with a place in `watched` leaves its map there.
    """
    head, group = task // len(groups), groups[task % len(groups)]
    count, column = group[2], head * PANEL
    padded = (count + PANEL - 1) // PANEL * PANEL
    panels, scales = _head_memory(group[3], layer * len(watched) + head, count)
    weights = view(group[4], 1, padded, f32)[0]
    scores = view(scratch, TILE, MOST_KEYS + 16, f32)
    shares = view(scratch + scores.size * 4, TILE, MOST_KEYS + 32, np.int16)
    gains = view(scratch + scores.size * 8, 1, TILE, f32)[0]
    for first in range(group[0], group[1], TILE):
        height = min(TILE, group[1] - first)
        for row in range(height):
            query = x[first + row][column : column + PANEL]
            gains[row] = magnitude(query) / f32(32767)
            _round(query, f32(1) / gains[row], shares[row])
        for key in range(0, padded, PANEL):
            product(scores[:, key:], shares[:height, :PANEL], panels[0][key * PANEL :])
        for row in range(height):
            total, step = _softmax(scores[row], gains[row], scales, weights, shares[row])
            gains[row] = step / total
            if watched[head] >= 0:
                shown = maps[first + row, watched[head]]
                for i in range(count):
                    shown[i] = scores[row, i] / total
        product(scores, shares[:height, : count + count % 2], panels[1])
        for row in range(height):
            mixed = out[first + row][column:]
            for i in range(PANEL):
                mixed[i] = scores[row, i] * gains[row]


@kernel
def append_to_cache(row: int, scratch: int, x: Matrix, history: Table, layer: int) -> None:
    """Keep the key and value of a row's own token, which is the last of its history."""
    own = x[row][x.shape[1] // 3 :]
    entry = view(history[row, history[row, 0]], layer + 1, len(own), f32)[layer]
    for i in range(len(own)):
        entry[i] = own[i]


@kernel
def attend_to_history(
    row: int, scratch: int, x: Matrix, history: Table, layer: int, out: Matrix
) -> None:
    """A history is a number of tokens, and then the address of each one's keys and values."""
    count, width = history[row, 0], out.shape[1]
    heads = width // PANEL
    scores = view(scratch, heads, count, f32)
    queries = view(x[row].ctypes.data, heads, PANEL, f32)
    mixed = view(out[row].ctypes.data, heads, PANEL, f32)
    for token in range(count):
        keys = view(history[row, token + 1] + layer * 8 * width, heads, PANEL, f32)
        for head in range(heads):
            score = f32(0)
            for i in range(PANEL):
                score += queries[head, i] * keys[head, i]
            scores[head, token] = score
    for head in range(heads):
        peak, total = _peak(scores[head]), f32(0)
        for token in range(count):
            scores[head, token] = _exp(scores[head, token] - peak)
            total += scores[head, token]
        for token in range(count):
            scores[head, token] /= total
        for i in range(PANEL):
            mixed[head, i] = 0
    for token in range(count):
        address = history[row, token + 1] + (layer * 8 + 4) * width
        values = view(address, heads, PANEL, f32)
        for head in range(heads):
            share = scores[head, token]
            for i in range(PANEL):
                mixed[head, i] += share * values[head, i]
