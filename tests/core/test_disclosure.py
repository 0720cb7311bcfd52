from dataclasses import replace
from itertools import pairwise, product

import numpy as np
import pandas as pd
import pytest

from analysis.core.disclosure import Gate, shareable
from analysis.errors import InputError
from analysis.study.data import Item, study_from_codes
from analysis.study.settings import Settings


def awkward_study(seed):
    """Small groups, small waves, absences and blanks, under a floor of 3 to 20."""
    rng = np.random.default_rng(seed)
    size, waves = rng.choice([22, 35, 60, 150]), rng.integers(1, 4)
    sat = rng.random((size, waves)) < rng.choice([0.1, 0.7, 0.95, 1], waves)
    sat[~sat.any(axis=1), 0] = True
    students, wave = np.nonzero(sat)
    group = rng.choice([-1, 0, 1, 2], size, p=rng.dirichlet([0.3, 4, 3, 0.5]))
    codes = rng.choice([-1, 0, 1, 2], (len(students), 8), p=[0.02, 0.48, 0.3, 0.2])
    return study_from_codes(
        codes,
        [Item(f"Q{n}", ("A",), ("B", "C")) for n in range(1, 9)],
        Settings(privacy={"min_group": int(rng.choice([3, 10, 20]))}),
        students,
        pd.Categorical.from_codes(wave, list("xyz"[:waves])),
        pd.Categorical.from_codes(group[students], list("abc")),
    )


def fewest_in_a_combination(study, figures):
    """By brute force, over every sum and difference of the figures."""
    cells, first = np.unique(figures, axis=1, return_inverse=True)
    signs = np.array(list(product([-1, 0, 1, 2], repeat=len(figures))))
    supports = np.unique(signs @ cells != 0, axis=0)
    return min(len(set(study.students[inside[first]])) for inside in supports if inside.any())


@pytest.mark.slow
def test_no_sum_of_exact_figures_is_about_fewer_students_than_the_floor():
    kinds = set()
    for seed in range(120):
        gate = Gate(study := awkward_study(seed))
        slices, rows = [*gate.ends, *gate.slices("all", "group", "ability")], np.arange(len(study))
        kinds |= {(one.by, one.rounded) for one in slices}
        before, after = (np.isin(rows, sets).astype(int) for sets in gate.followed)
        exact = [np.isin(rows, one.sets) for one in slices if not one.rounded]
        for _ in range(3):
            some = np.random.default_rng([seed, _]).permutation(len(exact))[:5]
            figures = np.array([rows >= 0, after - before, *(exact[n] for n in some)])
            assert fewest_in_a_combination(study, figures) >= study.settings.privacy.min_group, seed
    assert kinds == set(product(["all", "followed", "group", "ability"], [False, True]))


def test_a_slice_is_all_the_students_that_it_names():
    for seed in range(30):
        study = awkward_study(seed)
        for one in Gate(study).slices("all", "group"):
            named = (study.waves == one.wave) | (one.wave == "")
            named &= (study.groups == one.level) | (one.by == "all")
            assert np.array_equal(one.sets, np.flatnonzero(named))


def test_leaving_out_the_bands_changes_no_other_slice():
    for seed in range(20):
        gates = Gate(study := awkward_study(seed)), Gate(study, bands=False)
        full, quick = (
            [(one.wave, one.level, one.rounded) for one in gate.slices("all", "group")]
            for gate in gates
        )
        assert full == quick and not gates[1].slices("ability")


def plain_study(size, **labels):
    codes = np.random.default_rng(0).integers(0, 3, (size, 30))
    items = [Item(f"Q{n}", ("A",), ("B", "C")) for n in range(1, 31)]
    return study_from_codes(codes, items, **{k: pd.Categorical(v) for k, v in labels.items()})


def test_large_groups_are_described_whole_and_bands_rise():
    study = plain_study(400, groups=["a", "b"] * 200)
    assert [len(one.sets) for one in Gate(study).slices("all", "group")] == [400, 200, 200]
    totals = [study.number_correct[one.sets] for one in Gate(study).slices("ability")]
    assert len(totals) == 5 and sum(map(len, totals)) == 400
    assert all(low.max() < high.min() for low, high in pairwise(totals))


def test_one_student_apart_rounds_the_smaller_group():
    study = plain_study(103, groups=["a"] * 60 + ["b"] * 42 + ["c"])
    large, small = Gate(study).slices("group")
    assert (len(large.sets), large.rounded, len(small.sets), small.rounded) == (60, False, 42, True)
    counts = np.array([2, 3, 17, 42])
    assert small.count(counts).tolist() == [0, 5, 15, 40] and large.count(counts) is counts
    assert small.mean(12.345, 20) == pytest.approx(12.4)


def test_a_small_study_and_a_rare_item_are_not_shareable():
    with pytest.raises(InputError, match=r"privacy\.min_group"):
        shareable(plain_study(9))
    study = plain_study(50)
    study.codes[9:, 2] = -1
    assert "Q3" not in shareable(study).item_names
    assert list(shareable(study).cleaning.set_aside) == ["Q3"]


def test_a_group_that_is_one_class_is_left_out():
    study = plain_study(120, classes=list("pqrs") * 30, groups=list("aabc") * 30)
    assert list(shareable(study).groups.categories) == ["a"]
    assert shareable(replace(study, groups=study.classes)).groups is None
    one_class = replace(study, classes=pd.Categorical(["p"] * 120))
    assert list(shareable(one_class).groups.categories) == ["a", "b", "c"]


def test_a_group_that_is_nearly_one_class_is_left_out():
    study = plain_study(120, classes=list("pqrs") * 30, groups=["b", *"abc", *"aabc" * 29])
    assert list(shareable(study).groups.categories) == ["a"]


def test_the_other_groups_do_not_give_a_class_back():
    study = plain_study(180, classes=list("pqrstu") * 30, groups=list("aaabbc") * 30)
    assert [one.level for one in Gate(study).slices("group")] == ["a"]
    assert "withheld for “b”" in Gate(study).notes()[0]
