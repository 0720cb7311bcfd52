"""Quarto's pre-render step: `python -m analysis.report`."""

import gc

if __name__ == "__main__":
    # A preview waits for this at each save, and collecting during imports adds a third to it.
    gc.disable()
    from analysis.report.prepare import main

    gc.freeze()
    gc.enable()
    main()
    gc.freeze()  # or Python spends time collecting garbage as it exits
