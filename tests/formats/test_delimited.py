import subprocess
import sys

import pytest

from annotator.errors import InputError
from annotator.formats.files import read_collection

CLEAN = {"a.jpg": {"blue sky", "sea"}, "b.jpg": {"sea"}, "c.jpg": set()}
SAME_AS_CLEAN = {
    "native": "image,tags\na.jpg,blue sky;sea\nb.jpg,sea\nc.jpg,\n",
    "mark and CRLF": "\ufeffimage,tags\r\na.jpg,blue sky;sea\r\nb.jpg,sea\r\nc.jpg,\r\n",
    "old Mac": "image,tags\ra.jpg,blue sky;sea\rb.jpg,sea\rc.jpg",
    "semicolons": 'sep=;\nImage;TAGS\na.jpg;"blue sky;sea"\nb.jpg;sea\nc.jpg;\n',
    "semicolons unquoted": "image;tags\na.jpg;blue sky;sea\nb.jpg;sea\nc.jpg;\n",
    "tabs": "image\ttags\na.jpg\tblue sky, sea\nb.jpg\tsea\nc.jpg\t\n",
    "title": "Photos, 2024\n,,\nimage,tags,\n\na.jpg,blue sky|sea,\n,,\nb.jpg,sea,\nc.jpg,,\n",
    "commas": 'image,tags\na.jpg,"blue sky, sea"\nb.jpg,sea\nc.jpg,\n',
    "padded": 'image , tags\na.jpg , "blue sky ; sea" \nb.jpg , sea\nc.jpg ,\n',
    "no-break space": "image,tags\na.jpg,blue\xa0sky;sea\xa0\nb.jpg,sea\nc.jpg,\n",
    "JSON list": 'image,tags\na.jpg,"[""blue sky"", ""sea""]"\nb.jpg,"[""sea""]"\nc.jpg,[]\n',
    "Python list": "image,tags\na.jpg,\"['blue sky', 'sea']\"\nb.jpg,['sea']\nc.jpg,[]\n",
    "NumPy list": "image,tags\na.jpg,['blue sky' 'sea']\nb.jpg,['sea']\nc.jpg,[]\n",
    "row a tag": "image,tag\na.jpg,blue sky\nb.jpg,sea\na.jpg,sea\nc.jpg,\n",
    "row a tag, plural": "image,tags\na.jpg,blue sky\nb.jpg,sea\na.jpg,sea\nc.jpg,\n",
    "object of flags": "image,tags\na.jpg,\"{'blue sky': 1, 'sea': 1}\"\n"
    "b.jpg,sea\nc.jpg,{'sea': 0}",
    "repeats": "image,tags\na.jpg,blue sky;sea\nb.jpg,sea\nimage,tags\n./b.jpg,sea\nc.jpg,\n",
    "one-hot": "file,blue sky,sea\na.jpg,1,1\nb.jpg,0,1\nc.jpg,0,0\nTotal,1,2\n",
    "one-hot words": "file,blue sky,sea\na.jpg,True,TRUE\nb.jpg,False,yes\nc.jpg,no,\n",
    "one-hot floats": ",file,w,blue sky,sea\n0,a.jpg,64,1.0,1e0\n1,b.jpg,9,0,1\n2,c.jpg,8,0,-1\n",
    "one-hot, unnamed index": ",blue sky,sea\na.jpg,1,1\nb.jpg,0,1\nc.jpg,0,0\n",
    "extra columns": "id,labels,ok,path\n1,blue sky;sea,1,a.jpg\n2,sea,0,b.jpg\n3,,1,c.jpg\n",
    "numbered columns": "image,tag 1,tag 2\na.jpg,blue sky,sea\nb.jpg,sea,\nc.jpg,,\n",
    "other language": "Lista\nsłowa;plik\nblue sky, sea;a.jpg\nsea;b.jpg\n;c.jpg\n",
    "no header": "a.jpg,blue sky;sea\nb.jpg,sea\nc.jpg,\n",
    "pasted": "```csv\n# made today\nimage,tags\na.jpg,blue sky;sea\nb.jpg,sea\nc.jpg,\n```\n",
    "Open Images": "ImageID,Source,LabelName,Confidence\n"
    "a.jpg,v,blue sky,1\na.jpg,v,sea,1\nb.jpg,v,sea,1\nc.jpg,v,sea,0\n",
    "Label Studio": "annotation_id,annotator,what,created_at,id,image,lead_time\n"
    '1,1,"{""choices"": [""blue sky"", ""sea""]}",2024-01-01,1,a.jpg,1.5\n'
    "2,1,sea,2024-01-01,2,b.jpg,2\n3,1,,2024-01-01,3,c.jpg,1\n",
}


@pytest.mark.parametrize("text", SAME_AS_CLEAN.values(), ids=SAME_AS_CLEAN)
def test_ordinary_mess_gives_the_clean_result(text, read_csv, tags_by_image):
    collection = read_csv(text)
    assert tags_by_image(collection) == CLEAN
    assert not collection.has_split


def test_tags_that_look_like_values_stay_text(read_csv):
    assert read_csv("image,tags\n007,NA\nb,null\nc,007\nd,None\n").tags == (
        "007",
        "NA",
        "None",
        "null",
    )


def test_commas_stay_within_a_native_tag(read_csv):
    collection = read_csv('image,tags\na.jpg,"Paris, France;sky"\nb.jpg,"Rome, Italy"\n')
    assert collection.tags == ("Paris, France", "Rome, Italy", "sky")


def test_spellings_merge_into_the_commonest_and_are_reported(read_csv):
    collection = read_csv("image,tags\na,sky;cafe\u0301\nb,Sky;café\nc, Sky ;Maße;Masse\n")
    assert collection.tags == ("café", "Masse", "Maße", "Sky")
    assert collection.tag_counts.tolist() == [2, 1, 1, 3]
    assert any("'sky' into 'Sky'" in note for note in collection.notes)


def test_spaces_separate_words_that_recombine(read_csv):
    planet = "image_name,tags\nt_0,haze primary\nt_1,clear primary water\nt_2,clear primary\n"
    spaced, whole = read_csv(planet), read_csv(planet, tag_separator="none")
    assert spaced.tags == ("clear", "haze", "primary", "water")
    assert any("--tag-separator none" in note for note in spaced.notes)
    assert "haze primary" in whole.tags


@pytest.mark.parametrize(
    "text",
    [
        "image,tags\na,red car\nb,blue car\nc,red bus\nd,blue bus\n",
        "id,label\na,golden retriever\nb,labrador retriever\nc,pug\nd,great dane\n",
    ],
)
def test_names_of_several_words_stay_whole(text, read_csv):
    collection = read_csv(text)
    assert collection.tag_counts.tolist() == [1, 1, 1, 1]
    assert any("--tag-separator space" in note for note in collection.notes)


def test_rows_that_hold_tags_apart_are_not_cut_at_spaces(read_csv):
    collection = read_csv("image,tags\na,blue sky\na,sky\nb,blue sea\nb,sea\n")
    assert collection.tags == ("blue sea", "blue sky", "sea", "sky")


def test_a_stray_comma_does_not_change_a_spaced_column(read_csv):
    rows = [f"{n},clear w{n} w{n + 1}" for n in range(20)]
    assert "w5" in read_csv("\n".join(["id,tags", *rows, 'x,"haze, clear"'])).tags


@pytest.mark.parametrize(
    ("column", "cells", "expected"),
    [
        ("split", "Train TEST _ train", ["b"]),
        ("split", "train val valid train", ["b", "c"]),
        ("split", "train valid test train", ["c"]),
        ("is_valid", "False True 0 1", ["b", "d"]),
        ("is_train", "1 0 1 1", ["b"]),
        ("część", "train train test test", ["c", "d"]),
    ],
)
def test_splits(column, cells, expected, read_csv, held_out):
    rows = [f"{cell.strip('_')},{name},x" for name, cell in zip("abcd", cells.split(), strict=True)]
    text = "\n".join([f"{column},image,tags", *rows])
    assert held_out(read_csv(text)) == expected
    assert not read_csv(text, split_column="none").has_split


def test_an_image_in_two_splits_is_never_trained_on(read_csv, held_out):
    collection = read_csv("image,tags,split\nd/a,x,train\nb,x,train\nd\\a,y,test\n")
    assert held_out(collection) == ["d/a"]
    assert any("two splits" in note for note in collection.notes)


def test_column_options_settle_doubt(read_csv, tags_by_image):
    text = "what,where,which\ncat,garden,a.jpg\ndog,street,b.jpg\n"
    with pytest.raises(InputError, match="--tags-column"):
        read_csv(text)
    assert read_csv(text, tags_column="WHAT").tags == ("cat", "dog")
    both = read_csv(text, image_column="3", tags_column="what,where")
    assert tags_by_image(both)["a.jpg"] == {"cat", "garden"}


def test_a_row_without_an_image_is_listed(read_csv):
    assert read_csv("image,tags\na,x\n,y\n").skipped == (
        ("t.csv, line 3", "the row names no image"),
    )


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("image,tags\n", "no rows"),
        ("image,tags,cat,dog\na.jpg,,1,0\nb.jpg,,0,1\n", "has a tag"),
        ("image tags\na.jpg cat\nb.jpg dog\n", "no column of tags"),
        ('image,tags\na,x\nb,"y\nc,z\n', "line 3: a quote"),
        ('image,tags\na,"x\nb,"y"\nc,z\n', "line 2: a quote"),
        ("image,tags,split\na,x,train\nb,x,tset\n", "line 3: 'tset'"),
        ("image,tags,by\na,x,me\nb,x,y,me\n", "line 3: 4 cells"),
        ("file,a,b\n1,1,0\n2,0,1\n3,l,0\n4,1,1\n", "line 4: the 0/1 column 'a' holds 'l'"),
        ('image,labels\na,"[0, 1, 1]"\n', "lists of 0 and 1"),
        ("Pixel Value, Class\n0, background\n1, cat\n", "Roboflow segmentation"),
        (b"image,tags\n" + b"a,x\n" * 9000 + b"b,caf\xe9\n", "t.csv, line 9002: .*--encoding"),
        ("image,tags\na,x\n".encode("utf-16"), "--encoding utf-16"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_tables_say_where_and_why(content, message, read_csv):
    with pytest.raises(InputError, match=message):
        read_csv(content)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_a_named_encoding(encoding, read_csv):
    assert read_csv("image,tags\na,café\n".encode(encoding), encoding=encoding).tags == ("café",)


def test_an_unknown_encoding(read_csv):
    with pytest.raises(InputError, match="'ansi-ish' is not a text encoding"):
        read_csv("image,tags\na,x\n", encoding="ansi-ish")


def test_features_beside_a_native_file_come_with_it(make, read_csv):
    features = make({"features/dinov2.npz": b"", "loose.npy": b""})
    assert read_csv("image,tags\na,x\n").features == {"dinov2": features}


def test_a_native_file_imports_nothing_heavy(make):
    code = (
        "import sys; from annotator.formats import read_collection; read_collection(sys.argv[1]);"
        "print({'pandas', 'pyarrow', 'openpyxl', 'pi_heif', 'sklearn'} & set(sys.modules))"
    )
    command = [sys.executable, "-c", code, make({"t.csv": "image,tags\na,x\n"})]
    assert subprocess.run(command, capture_output=True, text=True, check=True).stdout == "set()\n"


def test_planet(shared_data):
    collection = read_collection(shared_data / "formats/planet/train_v2.csv")
    assert (len(collection), len(collection.tags)) == (1001, 17)


BREEDS = ["golden retriever", "labrador retriever", "fox terrier", "bull terrier", "pug"]


@pytest.mark.parametrize("header", ["image,labels", "image,tags", "id,tags", "id,breed"])
def test_names_that_share_their_last_word_stay_whole(header, read_csv):
    rows = [f"{n},{name}" for n, name in enumerate(BREEDS)]
    assert set(read_csv("\n".join([header, *rows])).tags) == set(BREEDS)


def test_names_that_recur_unchanged_stay_whole(read_csv):
    names = [f"{make} m{n} sedan 2012" for n, make in enumerate(["audi", "bmw", "fiat"] * 4)]
    rows = [f"{n}.jpg,{name}" for n, name in enumerate(names * 5)]
    assert set(read_csv("\n".join(["image,labels", *rows])).tags) == set(names)


@pytest.mark.parametrize("joint", [", ", " "])
@pytest.mark.parametrize("odd", [";d", ":|", ">;)"])
def test_an_emoticon_is_no_separator(joint, odd, read_csv):
    lists = [["solo", "hat", "sky"], ["solo", "sky"], ["sky", "hat"], ["solo", odd, "hat"]]
    rows = [f'{n}.jpg,"{joint.join(tags)}"' for n, tags in enumerate(lists)]
    assert set(read_csv("\n".join(["image,tags", *rows])).tags) == {"solo", "hat", "sky", odd}


def test_a_semicolon_within_one_tag_of_long_lists_is_no_separator(read_csv):
    cells = ["solo, hat, sky", "solo, sky, cup", "cup, hat, sky", "solo, steins;gate, hat"]
    rows = [f'{n}.jpg,"{cell}"' for n, cell in enumerate(cells)]
    assert "steins;gate" in read_csv("\n".join(["image,tags", *rows])).tags
