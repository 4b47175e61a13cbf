"""Seeded random numbers inside kernels, and the bootstrap's draws."""

import numpy as np
from numpy.typing import NDArray

from fastk2_kernels.jit import kernel, step


@step
def mix(number: int) -> int:
    """Scramble a 64-bit integer, as the SplitMix generator does. −1 gives 0."""
    bits = np.uint64(number + 1) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ bits >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return np.int64(bits ^ bits >> np.uint64(31))  # type: ignore[return-value]


@step
def uniform(stream: int, number: int) -> float:
    """The random number in [0, 1) at a place in a stream. Streams should themselves be `mix`ed numbers."""
    return (mix(stream + number) & 2**53 - 1) * 2.0**-53


@kernel
def draw_rows(seed: int, first: int, counts: NDArray[np.uint8]) -> None:
    """Draw rows with replacement, and count them into `counts`: replicates from `first` on × rows, zeroed.

    A byte is enough, since 256 hits have odds of 1 in 10⁵⁰⁰.
    """
    for replicate in range(len(counts)):
        stream, hits = mix(mix(seed) + first + replicate), counts[replicate]
        for draw in range(len(hits)):
            hits[np.uint64(np.int64(uniform(stream, draw) * len(hits)))] += 1
