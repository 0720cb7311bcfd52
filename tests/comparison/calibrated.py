from analysis import calibrate, rank, simulate


def ranked(study):
    return rank(study, jobs=1, cache=False, progress=False)


def sample(students, curves, seed, **design):
    return simulate(students, curves, seed, resampling={"replicates": 150}, **design)


def calibrated(study):
    return calibrate(ranked(study), weight=1.0, modules=[])
