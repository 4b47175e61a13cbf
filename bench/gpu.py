"""Time the GPU backend beside the CPU's, transfers included, and check that they find the same graphs."""

import argparse
import time
from collections.abc import Callable

import numpy as np

import fastk2
from fastk2.scoring.backends import describe_gpu

TARGET = 5


def simulate(rows: int, columns: int) -> fastk2.Dataset:
    """Sample a random network of variables with 2 to 4 states and up to 3 parents."""
    rng = np.random.default_rng(0)
    arity = rng.integers(2, 5, columns)
    codes = np.empty((columns, rows), np.uint8)
    for child in range(columns):
        parents = rng.choice(child, min(child, rng.integers(4)), replace=False)
        configuration = np.ravel_multi_index(tuple(codes[parents]), arity[parents]) if len(parents) else 0
        bounds = rng.dirichlet(np.full(arity[child], 0.5), arity[parents].prod()).cumsum(axis=1)
        draw = rng.random(rows)
        codes[child] = sum(draw > bound[configuration] for bound in bounds.T[:-1])
    return fastk2.Dataset(codes.T)


def k2(data: fastk2.Dataset, backend: str, threads: int) -> Callable[[], object]:
    """Run the search, and return a function that reads its answer."""
    result = fastk2.k2(data, data.names, max_parents=4, backend=backend, threads=threads, progress=False)
    return lambda: result.dag.edges


def bootstrap(data: fastk2.Dataset, backend: str, threads: int) -> Callable[[], object]:
    result = fastk2.bootstrap(
        data, n=200, order=data.names, score="k2", max_parents=4, backend=backend, threads=threads, progress=False
    )
    return lambda: [result.strength(a, b) for b in data.names for a in data.names[:b]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, default=16)
    parser.add_argument("--repeats", type=int, default=3, help="the fastest run counts, so starting CUDA does not")
    parser.add_argument("--shrink", type=int, default=1, help="divide the rows by this")
    options = parser.parse_args()

    print(f"GPU: {describe_gpu()}\nCPU: {options.threads} threads\n")
    print("| Job | Rows × columns | CPU, s | GPU, s | GPU, first run, s | Speed-up | Target | Same graphs |")
    print("|---" * 8 + "|")
    all_same = True
    for name, job, rows, columns in [("K2", k2, 1_000_000, 400), ("200 replicates", bootstrap, 100_000, 100)]:
        data = simulate(rows // options.shrink, columns)
        seconds: dict[str, list[float]] = {"gpu": [], "cpu": []}
        answers = []
        for backend in [*seconds] * options.repeats:
            began = time.perf_counter()
            read_answer = job(data, backend, options.threads)
            seconds[backend].append(time.perf_counter() - began)
            answers.append(read_answer())
        cpu, gpu = min(seconds["cpu"]), min(seconds["gpu"])
        same = all(answer == answers[0] for answer in answers)
        all_same &= same
        print(
            f"| {name} | {data.n_rows:,} × {columns} | {cpu:.3f} | {gpu:.3f} | {seconds['gpu'][0]:.3f} "
            f"| {cpu / gpu:.1f}× | {TARGET}× | {'yes' if same else 'NO'} |"
        )
    if not all_same:
        raise SystemExit("The backends found different graphs.")


if __name__ == "__main__":
    try:
        main()
    except fastk2.InputError as error:
        raise SystemExit(str(error)) from error
