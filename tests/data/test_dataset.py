import polars as pl

from elicitlab.data.dataset import Dataset, _pair_order

RATINGS = pl.DataFrame({"user": ["b", "10", "b"], "item": ["y", "y", "x"], "rating": [1, 2, 3]})
ITEMS = pl.DataFrame(
    {"item": ["z", "y"], "title": ["Z", "Y"], "features": [["a"], ["c", "b", "c"]]}
)


def dataset(ratings=RATINGS, items=ITEMS):
    return Dataset.from_frames(ratings, items, scale=(1, 5))


def test_canonical_form():
    assert dataset().users["user"].to_list() == ["10", "b"]
    assert dataset().items.rows() == [("x", None, []), ("y", "Y", ["b", "c"])]
    assert dataset().ratings.rows() == [(0, 1, 2), (1, 0, 3), (1, 1, 1)]
    assert dataset().ratings.dtypes == [pl.Int32, pl.Int32, pl.Float64]


def test_hash_follows_what_results_depend_on():
    assert dataset(RATINGS.reverse(), ITEMS.with_columns(title=None)).hash == dataset().hash
    assert dataset(RATINGS.with_columns(rating=2)).hash != dataset().hash
    assert dataset(items=None).hash != dataset().hash


def test_attributes_follow_the_users_and_enter_the_hash():
    users = pl.DataFrame({"user": ["b", "z"], "age": [30, 40], "sex": ["F", "M"]})
    described = dataset().with_users(users)
    assert described.users.rows() == [("10", None, None), ("b", 30, "F")]
    assert described.users.dtypes == [pl.String, pl.Float64, pl.String]
    assert described.hash == dataset().with_users(users[::-1, ::-1]).hash != dataset().hash
    assert described.hash != dataset().with_users(users.with_columns(age=31)).hash
    assert described.with_users(users.select("user")).hash == dataset().hash


def test_files_round_trip():
    copy = Dataset.from_files(dataset().to_files(), scale=(1, 5), feedback="explicit")
    assert copy.hash == dataset().hash
    assert copy.items.equals(dataset().items)


def test_ids_too_many_to_pack_beside_a_row_number_sort_the_same():
    ids = pl.Series([2, 0, 1, 0], dtype=pl.Int32), pl.Series([0, 1, 0, 0], dtype=pl.Int32)
    assert (
        _pair_order(*ids, 2**31, 2**31).to_list()
        == _pair_order(*ids, 3, 2).to_list()
        == [3, 1, 2, 0]
    )
