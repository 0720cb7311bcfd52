"""Find the sets of wrong answers whose residuals go together."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import gammaln, ndtri, ndtri_exp

from analysis.core.inference import ALPHA
from analysis.meaning.mimics import is_favourite_letter, sheet_followers
from analysis.meaning.residuals import Residuals, independent_sets, residuals_of
from analysis.models import Fit, fit
from analysis.models.calibration import Member, Module
from analysis.study.data import ENOUGH_TO_ORDER, Study

LEAST_LOADING = 0.2
LEAST_SHARE = 0.55  # of the module's median loading
ONE_TENDENCY = 0.7  # two halves that correlate less are two modules
FEWEST_TO_PART = 3
NEGLIGIBLE = 0.005  # a correlation that the regressions' imperfections can leave
SEEDS = 60
LARGEST_CORE = 12
PATIENCE = 5  # candidates that may fail in a row
RESAMPLES = 100
MOST_ROUNDS = 4  # of removing shared answer sheets


@dataclass(frozen=True, eq=False)
class Links:
    """For each two columns, the summed `products`, their `overlap` and the sum's `variance`."""

    products: NDArray
    overlap: NDArray
    variance: NDArray

    @classmethod
    def of(cls, residuals: Residuals) -> "Links":
        # A third of the observed variance removes the skew that rare options give a product.
        squares, overlap = residuals.adjusted**2, residuals.overlap
        variance = (2 * overlap + (squares.T @ squares) * (overlap > 0)) / 3
        return cls(residuals.products.copy(), overlap, variance)

    def among(self, columns: NDArray) -> "Links":
        block = np.ix_(columns, columns)
        return Links(self.products[block], self.overlap[block], self.variance[block])


def find_modules(fitted: Fit) -> list[Module]:
    """The modules, strongest evidence first. Fewer than 100 students give none."""
    return search(fitted.study, fitted)[0]


def search(study: Study, fitted: Fit | None = None) -> tuple[list[Module], Residuals | None]:
    """The modules, and the residuals that they were found in: None for too few students."""
    if len(np.unique(study.students)) < ENOUGH_TO_ORDER:
        return [], None
    if fitted is None or fitted.estimation != "two-stage":  # a joint fit's ability can be a module
        fitted = fit(study, estimation="two-stage")
    sets = independent_sets(fitted)
    for _ in range(MOST_ROUNDS):
        if len(np.unique(study.students[sets])) < ENOUGH_TO_ORDER:
            return [], None
        links = Links.of(residuals := residuals_of(fitted, sets))
        found = _search(residuals, links)
        followers = np.any([sheet_followers(fitted, residuals, one) for _, one in found], axis=0)
        if not followers.any():
            break
        sets = sets[~followers]  # an idea outlasts the loss of its look-alikes; a sheet does not
    rng = np.random.default_rng(study.settings.resampling.seed)
    draws = rng.poisson(size=(RESAMPLES * bool(found), residuals.units.max() + 1))
    weights = draws.astype(np.float32)[:, residuals.units]
    return [
        _describe(residuals, columns, _stability(residuals, links, columns, margin, weights))
        for margin, columns in found
    ], residuals


def loadings(products: NDArray, overlap: NDArray, inside: NDArray) -> NDArray[np.float64]:
    """Least squares for correlation[a, b] = loading[a] loading[b], over the pairs with b `inside`.

    The arrays may have a leading axis of resamples.
    """
    weights = 0.4 * inside
    for _ in range(12):
        top = (products @ weights[..., None])[..., 0]
        fitted = top / np.maximum((overlap @ weights[..., None] ** 2)[..., 0], 1e-9)
        weights = np.clip((weights + fitted) / 2, 0.01, 1) * inside  # undamped, it oscillates
    return np.clip(fitted, -1, 1)


def own_loadings(residuals: Residuals, columns: NDArray) -> NDArray[np.float64]:
    block = np.ix_(columns, columns)
    return loadings(residuals.products[block], residuals.overlap[block], np.ones(len(columns)))


def evidence(residuals: Residuals, columns: NDArray) -> float:
    """A z for the students' mean agreement on these columns being more than negligible.

    It is the root of Owen's empirical likelihood ratio, which allows for skew, and to which a few
    look-alike rows add little however well they agree.
    """
    agreement = np.bincount(residuals.units, residuals.agreement(columns))
    agreement -= NEGLIGIBLE * residuals.overlap[np.ix_(columns, columns)].sum() / 2 / len(agreement)
    if agreement.sum() <= 0:
        return 0.0
    # With few units, the lowest agreement seen says little of the lowest possible.
    low, high = 0.0, 1 / max(-agreement.min(), np.sqrt((agreement**2).mean()), 1)
    for _ in range(25):  # bisect for the multiplier; the log-likelihood ratio is concave in it
        middle = (low + high) / 2
        rising = (agreement / (1 + middle * agreement)).sum() > 0
        low, high = (middle, high) if rising else (low, middle)
    return float(np.sqrt(2 * max(np.log1p(low * agreement).sum(), 0)))


def _bar(options: int, size: int) -> float:
    """The z that any set of this size passes by chance with probability ALPHA / (size (size - 1)).

    Those probabilities sum to ALPHA, so it bounds the chance of a false module of any size.
    """
    sets = gammaln(options + 1) - gammaln(size + 1) - gammaln(options - size + 1)
    return float(-ndtri_exp(np.log(ALPHA / (size * (size - 1))) - sets))


def _search(residuals: Residuals, links: Links) -> list[tuple[float, NDArray]]:
    """Take the best candidate, keep it if it passes, remove what it explains, and go on.

    Each module's columns come with its evidence as a multiple of what was needed.
    """
    options = len(residuals.items)
    free, untried = np.ones((2, options), bool)
    found: list[tuple[float, NDArray]] = []
    failures = 0
    while failures < PATIENCE and len(core := _best_core(links, free & untried)):
        members, allowed = core, free.copy()
        while True:
            members, loading = _settle(links, members, allowed)
            if not (apart := _second_module(links, members, loading[members])).any():
                break
            allowed[members[apart]] = False
            members = members[~apart]
        margin = 0.0
        if len(np.unique(residuals.items[members])) > 1:
            tested = [members, core] if np.isin(core, members).all() else [members]
            margin = max([evidence(residuals, one) / _bar(options, len(one)) for one in tested])
        if margin > 1:
            if not is_favourite_letter(residuals, members):
                found.append((margin, members))
            free[members] = False
            # This takes out the members' rivals too, which fall together as the members rise.
            links.products[:] -= links.overlap * np.outer(loading, loading)
            failures = 0
        else:
            failures += 1
            untried[np.intersect1d(core, members) if np.isin(core, members).any() else core] = False
    return sorted(found, key=lambda one: -one[0])


def _best_core(links: Links, usable: NDArray) -> NDArray[np.int64]:
    """Grow a set from each promising option, one option an item, and keep the least likely."""
    columns = np.flatnonzero(usable)
    if len(columns) < 2:
        return columns[:0]
    part = links.among(columns)
    z = part.products / np.sqrt(np.maximum(part.variance, 1e-9))
    # A large study must not chase links too weak to matter.
    z = np.where(part.products < part.overlap * LEAST_LOADING**2 / 2, np.minimum(z, 0), z)
    seeds = np.argsort(-(np.maximum(z, 0) ** 4).sum(axis=1), kind="stable")[:SEEDS]
    z[part.overlap == 0] = -np.inf
    paths, pull, total = [seeds], z[seeds], np.zeros(len(seeds))
    best, core = 0.0, columns[:0]
    for size in range(2, min(LARGEST_CORE, len(columns)) + 1):
        paths.append(pull.argmax(axis=1))
        gain, pairs = pull.max(axis=1), size * (size - 1) / 2
        # A newcomer with under half the usual link belongs to another module, if to any.
        belongs = gain / (size - 1) >= 0.5 * total / max(pairs - size + 1, 1)
        total = np.where(belongs, total + gain, -np.inf)
        pull = pull + z[paths[-1]]
        if (margin := total.max() / np.sqrt(pairs) - _bar(len(usable), size)) > best:
            best, core = margin, columns[np.array(paths)[:, total.argmax()]]
    return core


def _settle(links: Links, members: NDArray, free: NDArray) -> tuple[NDArray, NDArray]:
    """Let options join and leave until the set stands still. Also gives all options' loadings."""
    loading = np.zeros(len(free))
    for _ in range(10):
        part = links.among(members)
        weights = np.maximum(loadings(part.products, part.overlap, np.ones(len(members))), 0)
        top = links.products[:, members] @ weights
        loading = np.clip(top / np.maximum(links.overlap[:, members] @ weights**2, 1e-9), -1, 1)
        z = top / np.sqrt(np.maximum(links.variance[:, members] @ weights**2, 1e-9))
        before = np.sort(members)
        members = np.flatnonzero(free & _belongs(loading, z, np.median(weights), len(free)))
        if len(members) < 2 or np.array_equal(members, before):
            break
    return members, loading


def _second_module(links: Links, members: NDArray, loading: NDArray) -> NDArray[np.bool_]:
    """The weaker half, where the members are clearly two modules whose tendencies are related."""
    whole, part = np.zeros(len(members), bool), links.among(members)
    if len(members) < 2 * FEWEST_TO_PART:
        return whole
    left = part.products - part.overlap * np.outer(loading, loading)
    values, vectors = np.linalg.eigh(left / np.sqrt(np.maximum(part.variance, 1e-9)))
    halves = np.array([vectors[:, -1] > 0, vectors[:, -1] <= 0])
    # The largest eigenvalue of pure noise is near twice the root of its size.
    if values[-1] < 2 * np.sqrt(len(members)) + 1 or halves.sum(axis=1).min() < FEWEST_TO_PART:
        return whole
    one, other = own = np.maximum(loadings(part.products, part.overlap, halves), 0) * halves
    if one @ part.products @ other >= ONE_TENDENCY * (one**2 @ part.overlap @ other**2):
        return whole
    return halves[(own**2).sum(axis=1).argmin()]


def _belongs(loading: NDArray, z: NDArray, typical: NDArray, options: int) -> NDArray[np.bool_]:
    least = np.maximum(LEAST_LOADING, LEAST_SHARE * typical)
    return (loading >= least) & (z >= -ndtri(ALPHA / options))


def _stability(
    residuals: Residuals, links: Links, columns: NDArray, margin: float, weights: NDArray
) -> NDArray:
    """The share of bootstrap samples of students in which the module's evidence still suffices,
    and the member keeps its place.
    """
    plain, adjusted = residuals.plain.T[columns], residuals.adjusted[:, columns]
    products, part = np.array([(plain * row) @ adjusted for row in weights]), links.among(columns)
    products = (products + products.mT) / 2 * (part.overlap > 0)
    summed = products.sum(axis=(1, 2))
    inside = np.outer(margin * summed >= summed.mean(), np.ones(len(columns), bool))
    for _ in range(3):
        loading = loadings(products, part.overlap, inside)
        used = np.maximum(loading, 0) * inside
        z = (products @ used[..., None])[..., 0] / np.sqrt(
            np.maximum(used**2 @ part.variance, 1e-9)
        )
        typical = np.median(loading, axis=1, keepdims=True)
        inside &= _belongs(loading, z, typical, len(residuals.items))
    return inside.mean(axis=0)


def _describe(residuals: Residuals, columns: NDArray, stability: NDArray) -> Module:
    items = [residuals.study.items[index] for index in residuals.items[columns]]
    options = [residuals.options[column][1] for column in columns]
    labels = Counter(
        label
        for item, option in zip(items, options, strict=True)
        for marked, label in item.misconceptions
        if marked == option
    )
    clusters = {item.cluster for item in items}
    members = [
        Member(item=item.name, option=option, loading=round(loading, 4), stability=stable)
        for item, option, loading, stable in zip(
            items, options, own_loadings(residuals, columns), stability, strict=True
        )
    ]
    return Module(
        members=members,
        label=next((name for name, n in labels.most_common(1) if 2 * n > len(members)), None),
        cluster=clusters.pop() if len(clusters) == 1 else None,
    )
