"""The second stage's pass over the respondents, which adds up their wrong answers."""

import numpy as np
from numpy.typing import NDArray

from analysis.models.kernel.compiled import compiled
from analysis.models.kernel.expectation import batch_posteriors
from analysis.models.kernel.lanes import add_to, clear, load, total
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
    """Add to the blocks' totals. The scratch must also have room for two rows a category."""
    start, categories, standing, strata, log_priors = answers
    slab, posterior, shares, people = scratch
    for batch in range(len(strata)):
        stratum, first, width = strata[batch], sample.batches[batch, 2], sample.batches[batch, 3]
        size, _ = batch_posteriors(lookup, log_priors[stratum], sample, batch, weights, scratch)
        chosen, mass = blocks.chosen[stratum], blocks.mass[stratum]
        for lane in range(0, width, LANES):
            clear(slab[0, : chosen.size * LANES])
            for slot in range(size):
                person, weighted = people[slot], load(posterior, slot, lane) * shares[0, slot]
                for at in range(start[person], start[person + np.uint64(1)]):
                    position, tilted = categories[at] * 2 * LANES, weighted * standing[at]
                    add_to(slab, 0, position, weighted)
                    add_to(slab, 0, position + LANES, tilted)
            # Each posterior sums to its respondent's weight, so their sum counts the choosers.
            for item in range(len(mass)):
                for category in range(blocks.start[item], blocks.start[item + 1]):
                    for part in range(2):
                        summed = load(slab, 0, (2 * category + part) * LANES)
                        add_to(mass[item], part, first + lane, summed)
                        chosen[part, category] += total(summed)
