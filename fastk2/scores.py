"""The scores. All are natural logarithms, and higher is better.

For a child with r states, q parent configurations and counts N_jk, most are

    Σ f(a, N_jk) − Σ f(r·a, N_j) − penalty,    f(a, x) = lnΓ(a + x) − lnΓ(a), or x·ln x where a is 0,

so each is written as its choice of a and its penalty. The others are functions of the family's whole table.
"""

import ast
import dataclasses
import functools
import math
from collections.abc import Callable
from dataclasses import dataclass, field
from numbers import Real
from typing import Any, ClassVar, Literal, NamedTuple

from fastk2.errors import InputError, positive_number, unknown, whole_number
from fastk2.regret import regret
from fastk2_kernels.contract import Floats, Longs


class Shape(NamedTuple):
    """What a penalty may depend on. The arrays broadcast to one value a family."""

    q: Floats
    r: Floats
    n_parents: Floats
    n_rows: float
    n_variables: int


@dataclass(frozen=True)
class Score:
    """What all scores share. `edge_penalty` is taken off for each edge: a prior ∝ exp(−edge_penalty · edges).

    "auto" stands for ln(variables × rows). It keeps chance edges rare, in wide tables and in resamples too.
    """

    name: ClassVar[str]
    uses_shape: ClassVar[bool] = True
    """Whether `prior` or `penalty` differs between families."""

    edge_penalty: float | Literal["auto"] = field(default=0.0, kw_only=True)

    def __post_init__(self) -> None:
        given = self.edge_penalty
        if given != "auto" and not (isinstance(given, Real) and 0 <= given < math.inf):
            raise InputError(f"edge_penalty must be 'auto' or a number of at least 0, not {given!r}.")
        for parameter in "alpha", "ess":
            if not 1e-12 <= positive_number(parameter, getattr(self, parameter, 1)) <= 1e12:
                raise InputError(f"{parameter} must lie between 1e-12 and 1e12, not {getattr(self, parameter)}.")

    def prior(self, q: Any, r: Any) -> Any:
        """a, the pseudo-count of one cell. 0 stands for the plain likelihood."""
        return 0.0

    def penalty(self, shape: Shape) -> Any:
        return 0.0

    def cost_of_an_edge(self, n_variables: int, n_rows: float) -> float:
        return math.log(n_variables * n_rows) if self.edge_penalty == "auto" else float(self.edge_penalty)

    def __str__(self) -> str:
        """The score as the command line spells it."""
        changed = [
            (f.name, getattr(self, f.name)) for f in dataclasses.fields(self) if getattr(self, f.name) != f.default
        ]
        settings = ",".join(f"{name}={value}" for name, value in changed if isinstance(value, Real | str))
        return f"{self.name}:{settings}" if settings else self.name


@dataclass(frozen=True)
class K2(Score):
    """Cooper and Herskovits' (1992) marginal likelihood, with the pseudo-count `alpha` in every cell."""

    name = "k2"
    uses_shape = False
    alpha: float = 1.0

    def prior(self, q: Any, r: Any) -> Any:
        return self.alpha


@dataclass(frozen=True)
class BDeu(Score):
    """The marginal likelihood with `ess` imaginary rows spread evenly over each table (Buntine 1991)."""

    name = "bdeu"
    ess: float = 1.0

    def prior(self, q: Any, r: Any) -> Any:
        return self.ess / (q * r)


@dataclass(frozen=True)
class BDs(BDeu):
    """BDeu whose q counts only the parent configurations that have rows (Scutari 2016)."""

    name = "bds"


@dataclass(frozen=True)
class LogLikelihood(Score):
    """Σ N_jk ln(N_jk / N_j). No parent ever lowers it, so a search needs `max_parents` or `edge_penalty`."""

    name = "loglik"
    uses_shape = False


@dataclass(frozen=True)
class AIC(Score):
    """The log-likelihood less q(r − 1), the number of free parameters."""

    name = "aic"

    def penalty(self, shape: Shape) -> Any:
        return shape.q * (shape.r - 1)


@dataclass(frozen=True)
class BIC(Score):
    """The log-likelihood less ln(N)/2 for each free parameter."""

    name = "bic"

    def penalty(self, shape: Shape) -> Any:
        return shape.q * ((shape.r - 1) * (math.log(shape.n_rows) / 2))


@dataclass(frozen=True)
class MDL(BIC):
    """BIC less ln(number of variables) for each parent, the cost of writing the graph down."""

    name = "mdl"

    def penalty(self, shape: Shape) -> Any:
        return super().penalty(shape) + shape.n_parents * math.log(shape.n_variables)


@dataclass(frozen=True)
class QNML(Score):
    """Quotient normalised maximum likelihood (Silander et al. 2018). It has no parameter."""

    name = "qnml"

    def penalty(self, shape: Shape) -> Any:
        return regret(shape.n_rows, shape.q * shape.r) - regret(shape.n_rows, shape.q)


@dataclass(frozen=True)
class BDe(Score):
    """The marginal likelihood with `ess` imaginary rows spread as `prior_network` would (Heckerman et al. 1995).

    The prior's probabilities are estimated from one sample of `rows` rows, plus one row spread evenly over each table.
    """

    name = "bde"
    ess: float = 1.0
    prior_network: Any = None
    rows: int = 100_000

    def __post_init__(self) -> None:
        super().__post_init__()
        whole_number("rows", self.rows, 1)
        if not hasattr(self.prior_network, "sample"):
            raise InputError("BDe needs a Network as its prior_network. Without one, use BDeu.")


@dataclass(frozen=True)
class CrossValidated(Score):
    """The log-likelihood of each of `folds` seeded folds, under BDeu estimates from the others, added up."""

    name = "cv"
    folds: int = 10
    ess: float = 1.0

    def __post_init__(self) -> None:
        super().__post_init__()
        whole_number("folds", self.folds, 2, 100)

    prior = BDeu.prior


@dataclass(frozen=True)
class Holdout(CrossValidated):
    """The first fold of `CrossValidated` alone: one row in `folds` is held out."""

    name = "holdout"
    folds: int = 5


@dataclass(frozen=True)
class Custom(Score):
    """Your own score. `function` gets a family's counts, q parent configurations × r states, and returns a number."""

    name = "custom"
    function: Callable[[Longs], float]

    def __post_init__(self) -> None:
        super().__post_init__()
        if not callable(self.function):
            raise InputError(f"Custom needs a function of a family's counts, not {self.function!r}.")


PENALISED = LogLikelihood, AIC, BIC, QNML
"""The scores that are the log-likelihood less a penalty, which a further parent never lowers."""

BY_NAME: dict[str, type[Score]] = {
    kind.name: kind for kind in (K2, BDeu, BDs, LogLikelihood, AIC, BIC, MDL, QNML, Holdout, CrossValidated)
}

DEFAULT = "qnml:edge_penalty=auto"
"""Chosen by how well it recovers known networks: see docs/benchmarks.md."""


def as_score(given: object) -> Score:
    """A score from an object of this module, or from text such as "bic" or "bdeu:ess=10"."""
    if isinstance(given, Score):
        return given
    if not isinstance(given, str):
        raise InputError(
            f"score must be a name such as 'bic', or an object such as scores.BDeu(ess=10), not {given!r}."
        )
    return _parsed(given)


@functools.lru_cache(64)
def _parsed(text: str) -> Score:
    name, _, settings = text.partition(":")
    if (kind := BY_NAME.get(name.strip().lower())) is None:
        raise unknown("score", name, BY_NAME)
    parameters: dict[str, Any] = {}
    for setting in filter(None, settings.split(",")):
        key, _, value = map(str.strip, setting.partition("="))
        if key not in (known := [parameter.name for parameter in dataclasses.fields(kind)]):
            raise unknown(f"parameter of {kind.name}", key, known)
        try:
            parameters[key] = value if value == "auto" else ast.literal_eval(value)
        except (ValueError, SyntaxError):
            raise InputError(f"{key} must be a number, as in {kind.name}:{key}=2, not {value!r}.") from None
    return kind(**parameters)


def tie_margin(n_rows: float) -> float:
    """Scores closer than this are equal, so that rounding never chooses between them."""
    return max(1e-6, 1e-14 * n_rows * math.log(n_rows))
