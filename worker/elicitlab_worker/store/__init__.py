"""What the service keeps. SQL is the truth; a bulk file counts only while a row names it."""

from elicitlab_worker.store.store import Store, Transaction

__all__ = ["Store", "Transaction"]
