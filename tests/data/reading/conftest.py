from types import SimpleNamespace

import pytest

from elicitlab.data.reading import ReadLimits, ReadOptions, read_dataset
from elicitlab.errors import Refusal


@pytest.fixture(scope="session")
def read(tmp_path_factory):
    """Read text or bytes, saved under names that say nothing, as uploads are."""
    folder = tmp_path_factory.mktemp("uploads")

    def save(name, content):
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return folder / name

    def read(ratings, items=None, limits=None, users=None, **options):
        dataset, reading = read_dataset(
            save("a", ratings),
            None if items is None else save("b", items),
            ReadOptions(**options),
            ReadLimits(**limits or {}),
            users=None if users is None else save("c", users),
        )
        users, ids = dataset.users["user"], dataset.items["item"]
        return SimpleNamespace(
            dataset=dataset,
            reading=reading,
            rows=[(users[u], ids[i], *rest) for u, i, *rest in dataset.ratings.rows()],
            items={item: tuple(rest) for item, *rest in dataset.items.rows()},
        )

    return read


@pytest.fixture(scope="session")
def refused(read):
    def refused(*files, **options):
        with pytest.raises(Refusal) as caught:
            read(*files, **options)
        return caught.value

    return refused
