"""The second stage's pass over the respondents, which adds up their wrong answers."""

import numpy as np
from numpy.typing import NDArray

from analysis.models.kernel.compiled import compiled
from analysis.models.kernel.expectation import batch_posteriors
from analysis.models.kernel.lanes import add_to, clear, load
from analysis.models.kernel.layout import LANES, Blocks, Sample, Scratch, WrongAnswers


@compiled
def add_up_wrong_answers(
    lookup: NDArray,
    sample: Sample,
    weights: NDArray,
    answers: WrongAnswers,
    scratch: Scratch,
    blocks: Blocks,
) -> None:
    """Add to the blocks' totals. The scratch must also have room for two rows an item."""
    start, items, categories, standing, strata, log_priors = answers
    slab, posterior, shares, people = scratch
    for batch in range(len(strata)):
        stratum, first, width = strata[batch], sample.batches[batch, 2], sample.batches[batch, 3]
        size, _ = batch_posteriors(lookup, log_priors[stratum], sample, batch, weights, scratch)
        chosen, mass = blocks.chosen[stratum], blocks.mass[stratum]
        for slot in range(size):
            person = people[slot]
            weight = weights[person]
            for at in range(start[person], start[person + np.uint64(1)]):
                category, moment = categories[at], weight * standing[at]
                chosen[0, category] += weight
                chosen[1, category] += moment
        for lane in range(0, width, LANES):
            clear(slab[0, : 2 * len(mass) * LANES])
            for slot in range(size):
                person, weighted = people[slot], load(posterior, slot, lane) * shares[0, slot]
                for at in range(start[person], start[person + np.uint64(1)]):
                    position, tilted = items[at] * 2 * LANES, weighted * standing[at]
                    add_to(slab, 0, position, weighted)
                    add_to(slab, 0, position + LANES, tilted)
            for row in range(2 * len(mass)):
                add_to(mass[0], row, first + lane, load(slab, 0, row * LANES))
