"""Which of an expansion's candidates a search keeps. A backend need not score the others exactly."""

import numpy as np

from fastk2_kernels.contract import BEST, NEAR, NEAREST, Floats
from fastk2_kernels.jit import inline, step


@step
def bar_for(keep: int, tie: float, own: float, answers: Floats, top: Floats) -> float:
    """What an answer must be above to be kept, if the family alone scores `own`. `top` is scratch, for NEAREST."""
    if keep == NEAR:
        return min(own + tie, _last_of_the_nearest(answers, top) - tie)
    best = own
    for answer in answers[: len(answers) if keep == BEST else 0]:
        if answer > best:
            best = answer
    return max(own + tie, best - 2 * tie)


@inline
def _last_of_the_nearest(answers: Floats, top: Floats) -> float:
    if len(answers) <= NEAREST:
        return -np.inf
    for place in range(NEAREST):
        top[place] = -np.inf
    for answer in answers:
        if answer > top[NEAREST - 1]:
            place = NEAREST - 1
            while place and top[place - 1] < answer:
                top[place] = top[place - 1]
                place -= 1
            top[place] = answer
    return float(top[NEAREST - 1])
