"""The nested logit's penalised likelihood in plain NumPy, sharing no code with the kernel."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_expit, log_softmax, logsumexp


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
