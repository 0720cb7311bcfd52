"""This has moved to `Fit.key_covariances`."""

from operator import attrgetter

key_covariances = attrgetter("key_covariances")
