"""Does a ranking hold elsewhere? Comparing and pooling data sets, stability, and planning."""
