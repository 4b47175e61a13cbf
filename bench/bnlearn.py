"""R's bnlearn as a peer. It needs `Rscript` on the PATH, as from conda-forge's r-bnlearn."""

import functools
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np

import fastk2

_SCRIPT = """
suppressMessages(library(bnlearn))
data <- read.csv(commandArgs(TRUE)[1], colClasses = "factor", na.strings = "255")
for (name in names(data)) if (nlevels(data[[name]]) < 2) levels(data[[name]]) <- c(levels(data[[name]]), "unused")
best <- Inf; spent <- 0
while (spent < 1) {
    start <- Sys.time()
    result <- suppressWarnings(%s)
    seconds <- as.numeric(Sys.time() - start, units = "secs")
    best <- min(best, seconds); spent <- spent + seconds
}
cat(best, gsub("v", "", t(arcs(result))))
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


def run(call, codes):
    """Time an R expression that learns a graph from `data`, whose columns are v0, v1, … 255 is a missing cell."""
    with tempfile.TemporaryDirectory() as folder:
        table, script = Path(folder, "data.csv"), Path(folder, "run.R")
        np.savetxt(table, codes, "%d", ",", header=",".join(f"v{i}" for i in range(codes.shape[1])), comments="")
        script.write_text(_SCRIPT % call)
        printed = subprocess.run(["Rscript", script, table], stdout=subprocess.PIPE, text=True, check=True).stdout
    seconds, *ends = printed.split()
    return Run(float(seconds), list(zip(map(int, ends[::2]), map(int, ends[1::2]), strict=True)))
