import numpy as np
import pytest

from fastk2.errors import InputError
from fastk2.graph.knowledge import Knowledge

NAMES = ["a", "b", "c", "smoke"]


def edges(matrix):
    return {(NAMES[parent], NAMES[child]) for parent, child in np.argwhere(matrix)}


def test_allowed_lists_the_only_edges_besides_the_required():
    knowledge = Knowledge(required=[("a", "b")], allowed=[("b", "c"), ("b", "a"), ("c", "a")], forbidden=[("c", "a")])
    assert tuple(map(edges, knowledge.resolve(NAMES))) == ({("a", "b"), ("b", "c")}, {("a", "b")})
    assert not Knowledge(allowed=[]).resolve(NAMES)[0].any()


def test_tiers_forbid_only_later_to_earlier():
    allowed, _ = Knowledge(tiers=[["c"], ["a", "b"]]).resolve(NAMES)
    assert edges(~allowed) == {("a", "c"), ("b", "c"), *zip(NAMES, NAMES, strict=True)}


@pytest.mark.parametrize(
    ("knowledge", "options", "message"),
    [
        ({"required": [("a", "b")], "forbidden": [("a", "b")]}, {}, "forbidden too: 'a' → 'b'"),
        ({"required": [("a", "b"), ("b", "a")]}, {}, "required edges form a cycle"),
        ({"required": [("b", "a")], "tiers": [["a"], ["b"]]}, {}, "later tier to an earlier one: 'b' → 'a'"),
        ({"tiers": [["a"], ["a"]]}, {}, "'a' appears twice"),
        ({"tiers": ["a", "b"]}, {}, "a tier must be a list"),
        ({"required": ("a", "b")}, {}, "pairs"),
        ({"required": [("b", "a")]}, {"order": NAMES}, "against the order: 'b' → 'a'"),
        ({"tiers": [["c"], ["a"]]}, {"order": NAMES}, "order puts 'a' before 'c'"),
        ({"required": [("a", "c"), ("b", "c")]}, {"max_parents": 1}, "max_parents=1: 'a' → 'c', 'b' → 'c'"),
        ({"forbidden": [("smoek", "a")]}, {}, "Did you mean 'smoke'"),
        ({"tiers": [["smoek"]]}, {}, "Did you mean 'smoke'"),
    ],
)
def test_contradictions_are_refused(knowledge, options, message):
    with pytest.raises(InputError, match=message):
        Knowledge(**knowledge).resolve(NAMES, **options)
