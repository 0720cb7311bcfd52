"""Quarto's pre-render step: `python -m analysis.report`."""

import gc

if __name__ == "__main__":
    # A preview waits for this at each save, and Python's usual collecting adds a third to it.
    gc.set_threshold(100_000)
    from analysis.report.prepare import main

    main()
    gc.freeze()  # or Python spends time collecting garbage as it exits
