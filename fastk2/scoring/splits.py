"""Folds and resamples, as row weights over data that was encoded once. A row of weight w stands for w cases."""

import numpy as np

from fastk2.data.dataset import Dataset
from fastk2.errors import InputError
from fastk2_kernels.contract import Weights
from fastk2_kernels.resampling import draw_rows
from fastk2_kernels.threads import for_each, share_of

RESAMPLES = ("replace", "half")
_HYPERGEOMETRIC_LIMIT = 10**9


def fold_weights(data: Dataset, folds: int, seed: int) -> Weights:
    """Folds × rows: a seeded split of the cases. Unweighted folds differ in size by one at most."""
    if data.n_rows < folds:
        raise InputError(f"{data.n_rows} rows cannot be split into {folds} folds. Use fewer folds.")
    random = np.random.default_rng([seed, folds])
    if data.weights is not None:
        return np.ascontiguousarray(random.multinomial(data.weights, np.full(folds, 1 / folds)).T)
    return np.asarray(random.permutation(data.n_rows) % folds == np.arange(folds)[:, None]).view(np.uint8)


def resample_weights(data: Dataset, resample: str, seed: int, replicates: range, threads: int = 1) -> Weights:
    """Replicates × rows: how often each row is drawn. A replicate depends only on `seed` and its own number."""
    if resample == "replace" and data.weights is None:
        weights = np.zeros((len(replicates), data.n_rows), np.uint8)
        share = share_of(len(replicates), threads, (1 << 22) // data.n_rows)
        firsts = range(0, len(replicates), share)
        for_each(lambda first: draw_rows(seed, replicates[first], weights[first : first + share]), firsts, threads)
        return weights
    return np.stack([_resample(data, resample, np.random.default_rng([seed, replicate])) for replicate in replicates])


def resampled(data: Dataset, resample: str, seed: int, replicate: int) -> Dataset:
    """One replicate as a table of its own, with all of the data's states."""
    counts = resample_weights(data, resample, seed, range(replicate, replicate + 1))[0]
    if data.weights is None:
        return data.with_codes(data.codes.take(np.repeat(np.arange(len(counts)), counts), axis=1))
    return data.with_codes(data.codes.compress(counts > 0, axis=1), counts[counts > 0].astype(np.int64))


def _resample(data: Dataset, resample: str, random: np.random.Generator) -> Weights:
    half = (data.n_rows + 1) // 2
    if data.weights is None:
        return (random.permutation(data.n_rows) < half).view(np.uint8)
    if resample == "replace":
        return random.multinomial(data.n_rows, data.weights / data.n_rows)
    if data.n_rows >= _HYPERGEOMETRIC_LIMIT:
        raise InputError(f"resample='half' takes fewer than {_HYPERGEOMETRIC_LIMIT:,} cases. Use resample='replace'.")
    return random.multivariate_hypergeometric(data.weights, half)
