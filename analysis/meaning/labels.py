from analysis.meaning.label_checks import labels_for_file

__all__ = ["labels_for_file"]
