"""The names of the learners, which the command line needs before any of them is imported."""

METHODS = (
    "k2",
    "restarts",
    "order_search",
    "hill_climb",
    "tabu",
    "anneal",
    "genetic",
    "exact",
    "pc",
    "sgs",
    "tpda",
    "markov_network",
    "sparse_candidate",
    "mmhc",
    "structural_em",
)

TAKE_AN_ORDER = ("k2", "sparse_candidate", "structural_em")
