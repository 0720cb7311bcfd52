"""The report: its findings, tables, figures and sentences, and the Quarto driver."""
