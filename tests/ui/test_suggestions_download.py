import pandas as pd

from annotator.report.tables import as_csv
from annotator.ui.session import transfer


def test_namesakes_are_numbered_without_taking_another_files_name():
    uploads = [("a.png", b"1"), ("a.png", b"2"), ("a (2).png", b"3"), ("a.png", b"1")]
    names = transfer.keep_uploads(uploads)
    assert {file.read_bytes(): name for file, name in names.items()} == {
        b"1": "a.png",
        b"2": "a (3).png",
        b"3": "a (2).png",
    }


def test_an_image_with_no_suggestion_has_an_empty_row():
    table = pd.DataFrame({"image": ["c", "c"], "tag": ["x", "y"], "probability": [0.9, 0.5]})
    assert as_csv(transfer.with_every_image(table, ["b", "c"])).split()[1:] == [
        *("b,,", "c,x,0.9", "c,y,0.5")
    ]
    nothing = pd.DataFrame([], columns=table.columns)
    assert as_csv(transfer.with_every_image(nothing, ["b"])).split()[1:] == ["b,,"]


def test_the_page_offers_a_row_for_each_dropped_file(tab, zoo, monkeypatch):
    offered = []
    monkeypatch.setattr(
        "annotator.ui.widgets.elements.download", lambda _, table, *__: offered.append(table)
    )
    settings = {"method": "frequency", "give": "Its top tags", "least": "95"}
    page = tab("explore/tag", launch={"features": ["rgb"]}, **settings)
    for image in ("6-1.png", "0-1.png"):
        page.file_uploader[0].upload("same.png", (zoo.parent / image).read_bytes())
    assert [card["title"] for card in page.draw().cards] == ["same.png", "same (2).png"]
    assert as_csv(offered[-1]).splitlines()[1:] == ["same.png,,", "same (2).png,,"]
