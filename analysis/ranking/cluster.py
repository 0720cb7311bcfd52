from analysis.ranking.remote import on_workers as on_cluster

__all__ = ["on_cluster"]
