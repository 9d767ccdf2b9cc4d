"""The layers of transformers and vocoders as Numba kernels, for x86 processors.

ONNX Runtime has attention only in float, copies all weights when it loads, and spends a third of
a decoder step between its operators. These kernels have int8 keys and values, read weights that
are mapped from the disk, and run a whole pass in one call.
"""

PANEL = 64
"""Columns that a product works on at once. It is also the width of a head, in every Whisper."""

TILE = 6
"""Rows that a product works on at once. With a panel, their sums fill the registers."""

BLOCK = 20 * TILE
"""Rows in one task: few enough to stay in the cache while all weights pass by."""

SPAN = 512
"""Values that an activation works on at once: whole rows, however few their channels."""

MOST_KEYS = 24 * PANEL

WINDOW = 32
"""Samples that a long convolution transforms at once."""

WINDOWS = 15
"""Windows in one task. The usual dilations divide it, and their two parts fill whole tiles."""

SCRATCH_BYTES = 1 << 18
"""Of each thread."""
