import pandas as pd
import polars as pl
import pytest

from elicitlab.client import Refusal
from tests.client.fixtures import ITEMS, RATINGS


def test_a_file_and_a_frame_give_the_same_dataset(client, dataset, project):
    assert client.upload("ratings.csv", project / "items.csv").hash == dataset.hash
    assert client.upload(RATINGS.lazy(), ITEMS.lazy()).hash == dataset.hash


def test_a_pandas_frame_gives_the_same_dataset(client, dataset):
    ratings, items = (pd.DataFrame(frame.to_dict(as_series=False)) for frame in (RATINGS, ITEMS))
    ratings = ratings.astype({"user": "category", "item": "Int64"}).sample(frac=1, random_state=0)
    ratings["timestamp"] = pd.to_datetime(ratings["timestamp"], unit="s", utc=True)
    assert client.upload(ratings, items.set_index("item")).hash == dataset.hash


def test_a_folder_of_parquet_parts_gives_the_same_dataset(client, dataset, project):
    RATINGS.write_parquet("parts", partition_by="rating")
    (project / "parts/_SUCCESS").touch()
    first = client.upload("parts", ITEMS)
    assert (first.hash, first.name) == (dataset.hash, "parts")
    next(project.glob("parts/*/*")).touch()
    assert client.upload("parts", ITEMS).id == first.id
    (project / "parts/empty.parquet").touch()
    with pytest.raises(Refusal, match=r"empty\.parquet is not Parquet"):
        client.upload("parts")


@pytest.mark.parametrize("target", ["elsewhere", "gone"])
def test_no_linked_part_is_left_out_in_silence(client, project, target):
    RATINGS.write_parquet("parts", partition_by="rating")
    (part := next(project.glob("parts/*"))).rename("elsewhere")
    part.symlink_to(project / target)
    with pytest.raises(Refusal, match=f"{part.name} is a link"):
        client.upload("parts")


def test_a_frame_of_users_gives_attributes(client, dataset):
    users = RATINGS.select(pl.col("user").unique(), age=30, country=pl.lit("DE"))
    read = client.upload(RATINGS, ITEMS, users=users, name="with users")
    kinds = [(one.name, one.kind, one.missing) for one in read.reading.attributes]
    assert kinds == [("age", "quantity", 0), ("country", "category", 0)]
    assert read.hash != dataset.hash


def test_reading_options_reach_the_service(client):
    frame = RATINGS.select(a="item", b="user", c=pl.col("rating").replace(1, 0))
    columns = {"user_column": "b", "item_column": 1, "rating_column": "c"}
    read = client.upload(frame, name="odd", scale=(1, 10), not_rated=0, **columns)
    assert (read.name, read.users, read.scale) == ("odd", 150, (1, 10))
    assert read.ratings == (RATINGS["rating"] > 1).sum()


@pytest.mark.parametrize(
    ("ratings", "options", "cause"),
    [
        ("absent.csv", {}, "absent.csv is not a file"),
        ([1, 2], {}, "not a list"),
        ("ratings.csv", {"user_colum": "a"}, "did you mean 'user_column'"),
        ("ratings.csv", {"scale": (5, 1)}, "`scale`: give the lowest rating"),
        ("ratings.csv", {"user_column": "usr"}, "unknown column 'usr'"),
    ],
)
def test_a_bad_upload_is_refused(client, project, ratings, options, cause):
    with pytest.raises(Refusal, match=cause):
        client.upload(ratings, **options)


def test_a_dataset_is_not_named_by_one_letter(client, project):
    RATINGS.head(500).write_csv("u.data")
    assert client.upload("u.data").name == "u.data"
