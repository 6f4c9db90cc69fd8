"""The stored data: records in SQL, and bulk files that are kept while a record names them."""

from elicitlab_worker.store.store import Store, Transaction

__all__ = ["Store", "Transaction"]
