from analysis.meaning.module_search import find_modules, search_study

search = search_study
__all__ = ["find_modules", "search"]
