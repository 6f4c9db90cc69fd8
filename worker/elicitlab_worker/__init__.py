"""The store, the Celery application and its workers, and the sweeper."""
