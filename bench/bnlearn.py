"""R's bnlearn as a peer. It needs `Rscript` on the PATH, as from conda-forge's r-bnlearn."""

import functools
import select
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np

import fastk2

_SCRIPT = """
suppressMessages(library(bnlearn))
cells <- matrix(readBin(commandArgs(TRUE)[1], "integer", %d, size = 1, signed = FALSE), ncol = %d)
data <- list2DF(lapply(seq_len(ncol(cells)), function(i) factor(cells[, i], exclude = 255)))
names(data) <- paste0("v", seq_along(data) - 1)
for (name in names(data)) if (nlevels(data[[name]]) < 2) levels(data[[name]]) <- c(levels(data[[name]]), "unused")
%s
cat("ready\\n"); flush(stdout())
best <- Inf; spent <- 0
while (spent < 1) {
    start <- Sys.time()
    result <- suppressWarnings(%s)
    seconds <- as.numeric(Sys.time() - start, units = "secs")
    best <- min(best, seconds); spent <- spent + seconds
}
cat(best, if (inherits(result, "bn")) gsub("v", "", t(arcs(result))))
"""


class Run(NamedTuple):
    seconds: float
    """Of the call alone, without starting R or reading the data."""
    arcs: list
    """An undirected edge is listed both ways."""

    def graph(self, n):
        """A `Dag` over 0 … n − 1, or a `Pdag` if some edge is undirected."""
        lines = [(a, b) for a, b in self.arcs if (b, a) in self.arcs]
        arrows = [edge for edge in self.arcs if edge not in lines]
        return fastk2.Pdag(range(n), arrows, lines) if lines else fastk2.Dag(range(n), arrows)


@functools.cache
def available():
    command = ["Rscript", "-e", "library(bnlearn)"]
    return bool(shutil.which("Rscript")) and subprocess.run(command, capture_output=True, check=False).returncode == 0


def run(call, codes, setup="", patience=None):
    """Time an R expression on `data`, whose columns are v0, v1, … 255 is a missing cell.

    `setup` is R code that is not timed. The result is None if the call takes more than `patience` seconds, or
    reading and `setup` take twenty more than that.
    """
    with tempfile.TemporaryDirectory() as folder:
        table, script = Path(folder, "data"), Path(folder, "run.R")
        table.write_bytes(codes.astype(np.uint8).tobytes("F"))
        script.write_text(_SCRIPT % (codes.size, codes.shape[1], setup, call))
        with subprocess.Popen(["Rscript", script, table], stdout=subprocess.PIPE, bufsize=0) as process:
            try:
                if not select.select([process.stdout], [], [], patience and patience + 20)[0]:
                    return None
                process.stdout.readline()
                printed = process.communicate(timeout=patience and patience + 2)[0]
            except subprocess.TimeoutExpired:
                return None
            finally:
                process.kill()
    if process.returncode:
        raise SystemExit(f"bnlearn failed on {call}.")
    seconds, *ends = printed.split()
    return Run(float(seconds), list(zip(map(int, ends[::2]), map(int, ends[1::2]), strict=True)))
