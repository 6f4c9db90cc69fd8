"""A checksum of each dataset's files. Those stored before have none."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column("datasets", sa.Column("checksum", sa.Text(), nullable=True))
