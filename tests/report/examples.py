"""Small results to save and draw."""

import functools

import fastk2

ODD = ['a"b\\', "</script><b>&amp;", "=1+1", "高度", "{{ 7*7 }}", 3]
LABELS = ["<img src=x onerror=alert(1)>", "'低'"]


@functools.cache
def commute():
    return fastk2.Dataset(fastk2.example_path())


@functools.cache
def confidence():
    """Few enough rows that some edges are weak, and some directions open."""
    return fastk2.bootstrap(commute().with_codes(commute().codes[:, :300].copy()), 10, "hill_climb", score="bic")


@functools.cache
def odd_result():
    return fastk2.k2(dict.fromkeys(ODD, LABELS * 20), ODD)
