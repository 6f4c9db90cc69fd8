import pytest

from elicitlab.data.reading import read_dataset

DATASETS = {
    "ml-1m": (["ratings.dat", "movies.dat"], (1_000_209, 6_040, 3_706), (1, 5), 18),
    "ml-100k": (["u.data", "u.item"], (100_000, 943, 1_682), (1, 5), 19),
    "recbole-ml-100k": (["ml-100k.inter", "ml-100k.item"], (100_000, 943, 1_682), (1, 5), 19),
    "ml-latest-small": (["ratings.csv", "movies.csv"], (100_836, 610, 9_724), (0.5, 5), 19),
    "movietweetings": (["ratings.dat", "movies.dat"], (100_000, 16_554, 10_506), (0, 10), 25),
    "filmtrust": (["ratings.txt"], (35_497 - 3, 1_508, 2_071), (0.5, 4), 0),
    "lastfm": (["user_artists.dat"], (92_834, 1_892, 17_632), (1, 352_698), 0),
}


def load(folder, name):
    return read_dataset(*(folder / name / file for file in DATASETS[name][0]))


@pytest.mark.parametrize("name", DATASETS)
def test_reads_with_no_options(real_data, name):
    _, got = load(real_data, name)
    assert ((got.ratings, got.users, got.items), got.scale, got.features) == DATASETS[name][1:]
    assert got.feedback == ("implicit" if name == "lastfm" else "explicit")


@pytest.mark.parametrize(
    ("name", "file", "ages"), [("ml-1m", "users.dat", 7), ("ml-100k", "u.user", 61)]
)
def test_movielens_users_need_no_options(real_data, name, file, ages):
    folder = real_data / name
    dataset, got = read_dataset(folder / DATASETS[name][0][0], users=folder / file)
    found = {one.name: (one.kind, one.distinct) for one in got.attributes}
    assert found.pop("postcode")[0] == "category"
    categories = {"sex": ("category", 2), "occupation": ("category", 21)}
    assert found == {"age": ("quantity", ages)} | categories
    assert dataset.users.height == got.users_file.rows


def test_two_layouts_of_the_same_ratings_agree(real_data):
    (plain, _), (atomic, _) = load(real_data, "ml-100k"), load(real_data, "recbole-ml-100k")
    assert plain.ratings.equals(atomic.ratings)
    assert plain.users.equals(atomic.users)
    assert plain.items["item"].equals(atomic.items["item"])
