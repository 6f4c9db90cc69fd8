"""A number for each experiment. Those stored before are numbered in the order of submission."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    for table, name in ("projects", "last_number"), ("experiments", "number"):
        op.add_column(table, sa.Column(name, sa.Integer(), nullable=False, server_default="0"))
    op.execute(
        "UPDATE experiments SET number = numbered.place FROM ("
        "SELECT id, row_number() OVER (PARTITION BY project_id ORDER BY id) AS place "
        "FROM experiments) AS numbered WHERE numbered.id = experiments.id"
    )
    op.execute(
        "UPDATE projects SET last_number = "
        "(SELECT count(*) FROM experiments WHERE project_id = projects.id)"
    )
