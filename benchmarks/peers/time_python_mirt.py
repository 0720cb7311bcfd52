"""Time the `mirt` package from PyPI on one file of coded answers, and print one JSON line."""

import json
import sys
import time

import mirt
import numpy as np

codes = np.genfromtxt(
    sys.argv[1], delimiter=",", skip_header=1, missing_values="NA", filling_values=-1, dtype=int
)
model = mirt.TwoPLNestedLogit(codes.shape[1], (codes.max(axis=0) + 1).tolist(), correct_response=0)
estimator = mirt.EMEstimator(n_quadpts=61, compute_standard_errors=False)
began = time.perf_counter()
result = estimator.fit(model, codes)
found = {
    "seconds": time.perf_counter() - began,
    "log_likelihood": result.log_likelihood,
    "converged": bool(result.converged),
}
print(json.dumps({"work": "cold refit", **found}))
