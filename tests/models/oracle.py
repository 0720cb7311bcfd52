"""The nested logit's penalised likelihood in plain NumPy, sharing no code with the kernel."""

import numpy as np
from scipy.optimize import minimize, root
from scipy.special import log_expit, log_softmax, logsumexp, softmax


def log_joint(codes, slopes, intercepts, nodes):
    """[respondent, node], and the nodes."""
    theta = np.linspace(-6, 6, nodes)
    joint = np.tile(log_softmax(-(theta**2) / 2), (len(codes), 1))
    for answers, slope, intercept in zip(codes.T, slopes, intercepts, strict=True):
        logits = slope[:, None] * theta + intercept[:, None]
        wrong = log_expit(-logits[0])
        by_code = [
            log_expit(logits[0]),
            *(wrong + log_softmax(logits[1:], axis=0)),
            wrong,
            0 * wrong,
        ]
        joint += np.array(by_code)[answers]
    return joint, theta


def log_likelihood(codes, slopes, intercepts, nodes, weights=1):
    return (weights * logsumexp(log_joint(codes, slopes, intercepts, nodes)[0], axis=1)).sum()


def penalty(slopes, intercepts):
    wrong = slopes[:, 1:] - slopes[:, 1:].mean(axis=1, keepdims=True)
    return (
        (wrong**2).sum() / 9 + (slopes[:, 0] ** 2).sum() / 9 + (intercepts[:, 0] ** 2).sum() / 36
    ) / 2


def maximise(codes, shape, nodes, weights=1):
    """Slopes and intercepts by a general optimiser, with numerical derivatives."""

    def cost(flat):
        slopes, intercepts = flat.reshape(2, *shape)
        return penalty(slopes, intercepts) - log_likelihood(
            codes, slopes, intercepts, nodes, weights
        )

    start = np.zeros((2, *shape))
    start[0, :, 0] = 1
    return minimize(cost, start.ravel(), jac="3-point", method="BFGS").x.reshape(2, *shape)


def right_wrong_posteriors(codes, nodes, weights=1):
    """The 2PL's slopes, and each respondent's posterior [respondent, node] under it."""
    scored = np.where(codes == -1, -1, codes != 0)
    slopes, intercepts = maximise(scored, (codes.shape[1], 2), nodes, weights)
    joint, theta = log_joint(scored, slopes, intercepts, nodes)
    return slopes[:, 0], softmax(joint, axis=1), theta


def under_own_priors(posterior, theta, strata, weights):
    """The factor [respondent, node] that gives each stratum its own normal prior."""
    centre = posterior @ theta
    precision = 1 / (posterior @ theta**2 - centre**2)
    tilt = np.ones_like(posterior)
    for members in [strata == each for each in set(strata)] if strata.any() else []:
        mean, variance = 0, 1
        for _ in range(10):
            own = precision[members] - 1 + 1 / variance
            abilities = ((centre * precision)[members] + mean / variance) / own
            mean = np.average(abilities, weights=weights[members])
            squares = weights[members] @ ((abilities - mean) ** 2 + 1 / own)
            variance = (squares + 10) / (weights[members].sum() + 10)
        tilt[members] = np.exp((theta**2 - (theta - mean) ** 2 / variance) / 2)
    return tilt


def second_stage(answers, posterior, theta, standing, strata, weights):
    """One item's distractor slopes: the root of its equations, by a general solver."""
    wrong, posterior = answers > 0, posterior / posterior.sum(axis=1, keepdims=True)
    chose, stratum = (
        np.eye(answers.max())[answers[wrong] - 1],
        np.eye(strata.max() + 1)[strata[wrong]],
    )

    def unpack(free):
        return np.pad(free.reshape(-1, chose.shape[1] - 1), ((0, 0), (1, 0)))

    def equations(free):
        slopes, intercepts = unpack(free)[0], stratum @ unpack(free)[1:]
        shares = softmax(intercepts[..., None] + slopes[:, None] * theta, axis=1)
        missed = (chose - np.einsum("ikq,iq->ik", shares, posterior[wrong])) * weights[wrong, None]
        tilt = standing[wrong] @ missed - (slopes - slopes.mean()) / 9
        return np.vstack([tilt, stratum.T @ missed])[:, 1:].ravel()

    found = root(equations, np.zeros((stratum.shape[1] + 1) * (chose.shape[1] - 1)))
    assert found.success
    return unpack(found.x)[0]


def second_stage_by_likelihood(answers, posterior, theta):
    """One item's distractor slopes that maximise the likelihood given the posteriors."""
    wrong = answers > 0

    def cost(flat):
        slopes, intercepts = flat.reshape(2, -1)
        shares = softmax(slopes[:, None] * theta + intercepts[:, None], axis=0)
        chances = (shares[answers[wrong] - 1] * posterior[wrong]).sum(axis=1)
        return ((slopes - slopes.mean()) ** 2).sum() / 18 - np.log(chances).sum()

    return minimize(cost, np.zeros(2 * answers.max())).x[: answers.max()]
