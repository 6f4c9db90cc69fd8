import html

from tests.cases import frames


def test_an_unreadable_file_gets_the_apis_reason_and_keeps_the_form(writer, team):
    files = {"ratings": ("bad.csv", "user,item,rating\n1,2,3\n1,3,4\n2,2,five\n")}
    reason = team.post("/v1/datasets", files=files).json()["detail"]
    reply = writer.post("/datasets", files=files, data={"name": "mine", "scale": ""})
    assert reply.status_code == 422 and 'value="mine"' in reply.text
    assert reason.split("`")[0][1:] in html.unescape(reply.text)


def test_reading_options_reach_the_reader(writer):
    files = {"ratings": ("a.csv", frames()[0].write_csv())}
    reply = writer.post("/datasets", files=files, data={"scale": "0,10"}, follow_redirects=True)
    assert "explicit, from 0 to 10" in reply.text


def test_the_form_takes_all_three_files(writer):
    files = {
        "ratings": ("r", "user,item,event\na,x,<i>view\n"),
        "items": ("i", "item,title\nx,X\n"),
        "users": ("u", "user,<b>age\na,30\n"),
    }
    page = writer.post("/datasets", files=files, follow_redirects=True).text
    assert "<td>&lt;b&gt;age</td><td>quantity</td>" in page
    assert "&lt;i&gt;view 1" in page


def test_without_scripts_a_refused_upload_asks_for_each_of_its_files_again(writer):
    files = {"ratings": ("r", "nothing"), "items": ("i", "item,title\nx,X\n")}
    page = writer.post("/datasets", files=files).text
    assert 'name="items" required' in page and 'name="users">' in page


def test_a_dataset_shows_the_rows_that_were_left_out(writer):
    files = {"ratings": ("r", "user,item,rating\n" + "1,2,3\n1,3,4\n" * 20 + "2,2,five\n2,3,0\n")}
    options = {"skip_bad_rows": "true", "not_rated": "0"}
    page = writer.post("/datasets", files=files, data=options, follow_redirects=True).text
    assert "<code>skip_bad_rows</code></th><td>true<" in page
    assert "of the ratings</th><td>1, at line 42<" in page
    assert "count of 0</th><td>1<" in page and "user and item</th><td>38<" in page


def test_the_list_says_which_dataset_a_name_means(writer, team):
    team.post("/v1/datasets", files={"ratings": ("ratings.csv", frames(1)[0].write_csv())})
    newer, older = writer.get("/datasets").text.split("<tr>")[-2:]
    assert "A spec names it <code>ratings<" in newer
    assert f"A newer upload has its name. A spec names it <code>{team.dataset}<" in older


def test_deleting_takes_no_experiment_that_the_confirmation_did_not_name(writer, team, waiting):
    named, unnamed = waiting(), waiting()
    reply = writer.post(f"/datasets/{team.dataset}/delete", data={"newest": named})
    assert reply.status_code == 409 and unnamed in reply.text
    assert team.get(f"/v1/datasets/{team.dataset}").is_success
