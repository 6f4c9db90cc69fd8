"""Alembic runs this, on the connection and in the transaction that `database.migrate` holds."""

from alembic import context

from elicitlab_worker.store.tables import Record

if hasattr(context, "config"):  # it has none when a tool merely imports this module
    context.configure(
        context.config.attributes["connection"],
        target_metadata=Record.metadata,
        render_as_batch=True,
    )
    context.run_migrations()
