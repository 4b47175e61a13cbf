"""The scores and K2 in plain Python: slow, short enough to check by eye, and sharing no code with the product."""

import math
from collections import Counter
from decimal import Decimal, localcontext

SCORES = ("k2", "bdeu", "bds", "loglik", "aic", "bic", "mdl", "qnml")


def log_rising(a, x):
    """lnΓ(a + x) − lnΓ(a), or x·ln x where a is 0."""
    if x == 0:
        return 0.0
    if a == 0:
        return x * math.log(x)
    if a < 1e4:
        return math.lgamma(a + x) - math.lgamma(a)

    def stirling(z):
        return (z - Decimal("0.5")) * z.ln() - z + 1 / (12 * z)

    with localcontext(prec=40):  # the two values nearly cancel
        return float(stirling(Decimal(a) + Decimal(x)) - stirling(Decimal(a)))


def regret(n, states):
    """The log of the multinomial NML normaliser, by Kontkanen and Myllymäki's recurrence. Exact, so slow."""
    if states == 1 or n == 0:
        return 0.0
    binary = math.fsum(
        math.exp(log_rising(1, n) - log_rising(0, n) + sum(log_rising(0, h) - log_rising(1, h) for h in (k, n - k)))
        for k in range(n + 1)
    )
    total, ratio = math.log(binary), binary
    for k in range(1, states - 1):  # C(k + 2) = C(k + 1) + C(k)·n/k, kept as the ratio of neighbours
        ratio = 1 + n / (k * ratio)
        total += math.log(ratio)
    return total


class Reference:
    """Scores over `columns`, one sequence of state numbers a variable. Variables are given by position."""

    def __init__(self, columns, arity=None, weights=None):
        self.columns = [[int(state) for state in column] for column in columns]
        self.arity = [max(column) + 1 for column in self.columns] if arity is None else [int(r) for r in arity]
        self.weights = [1] * len(self.columns[0]) if weights is None else [int(weight) for weight in weights]
        self.n_rows = sum(self.weights)

    def counts(self, variables):
        """The weight of each combination of states that some row has."""
        counts = Counter()
        for weight, *states in zip(self.weights, *(self.columns[v] for v in variables), strict=True):
            counts[tuple(states)] += weight
        return counts

    def terms(self, child, parents, a, divisor=1):
        """Each f(a, N_jk) and each −f(r·a, N_j)."""
        cells = [log_rising(a, n / divisor) for n in self.counts([*parents, child]).values()]
        return cells + [-log_rising(self.arity[child] * a, n / divisor) for n in self.counts(parents).values()]

    def local(self, child, parents=(), score="k2", alpha=1, ess=1):
        """One family's score."""
        r, q, n = self.arity[child], math.prod(self.arity[parent] for parent in parents), self.n_rows
        if score == "k2":
            return math.fsum(self.terms(child, parents, alpha))
        if score == "bdeu":
            return math.fsum(self.terms(child, parents, ess / (q * r)))
        if score == "bds":
            occupied = sum(count > 0 for count in self.counts(parents).values())
            return math.fsum(self.terms(child, parents, ess / (occupied * r)))
        loglik = math.fsum(self.terms(child, parents, 0))
        if score == "qnml":
            return loglik - regret(n, q * r) + regret(n, q)
        bic = q * (r - 1) * math.log(n) / 2
        mdl = bic + len(parents) * math.log(len(self.columns))
        return loglik - {"loglik": 0, "aic": q * (r - 1), "bic": bic, "mdl": mdl}[score]

    def total(self, parents, **score):
        """The score of a graph, given as {child: parents}. A variable that is left out has none."""
        return math.fsum(self.local(child, parents.get(child, ()), **score) for child in range(len(self.columns)))

    def k2(self, order, max_parents=math.inf, **score):
        """Cooper and Herskovits' search. Returns {child: parents, as they were added}."""
        least_gain = max(1e-6, 1e-14 * log_rising(0, self.n_rows))
        graph = {}
        for position, child in enumerate(order):
            parents = graph[child] = []
            while len(parents) < max_parents:
                choice, best = None, self.local(child, parents, **score)
                for candidate in order[:position]:
                    if candidate not in parents:
                        value = self.local(child, [*parents, candidate], **score)
                        if value > best + least_gain:
                            choice, best = candidate, value
                if choice is None:
                    break
                parents.append(choice)
        return graph
