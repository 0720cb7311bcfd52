"""The report. `topics` hand values, tables and plots to the chapters, which hold the sentences."""
