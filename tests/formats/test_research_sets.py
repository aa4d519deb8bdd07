import struct

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from scipy.io import arff

from annotator.collection import ReadOptions
from annotator.errors import InputError
from annotator.formats.datasets.vectors import read_vectors
from annotator.formats.files import read_collection

HEADER = """% a comment
@RELATION pets
@attribute size numeric
@attribute 'blue sky' {0, 1}
@attribute fur {long,short,'no, none'}
@attribute note string
@attribute "it's"\t{0,1} % another
@data
"""
LABELS = """<labels xmlns="http://mulan.sourceforge.net/labels">
<label name="blue sky"><label name="it's"/></label></labels>"""
MULAN = {
    "pets.xml": LABELS,
    "pets-train.arff": HEADER + "1.5,1,short,'a, b',0\n\n2.5, 0, 'no, none', ?, 1, {3}\n",
    "pets-test.arff": HEADER + "{0 ?, 1 1, 4 1}\n{}\n",
    "pets.arff": HEADER + "1,1,long,x,1\n",
}


def vectors(rows, length="H", value="H"):
    return b"".join(struct.pack(f"<{length}{len(row)}{value}", len(row), *row) for row in rows)


TAGPROP = {
    "set_dictionary.txt": "sky\nsea\n",
    "set_train_list.txt": "1/a\n1/b\n",
    "set_test_list.txt": "2/c\n",
    "set_train_annot.hvecs": vectors([[1, 0], [1, 1]]),
    "set_test_annot.hvecs": vectors([[0, 1]]),
    "set_train_Gist.fvec": vectors([[0.5], [1.5]], "I", "f"),
    "set_test_Gist.fvec": vectors([[2.5]], "I", "f"),
    "set_test_Rgb.hvecs32": vectors([[70000]], "I", "I"),
}


@pytest.mark.parametrize("named", ["", "pets.xml", "pets-train.arff", "pets-test.arff"])
def test_mulan_dense_and_sparse(named, make, tmp_path):
    make(MULAN)
    collection = read_collection(tmp_path / named)
    assert collection.tags == ("blue sky", "it's")
    assert collection.labels.toarray().tolist() == [[1, 0], [0, 1], [1, 1], [0, 0]]
    assert collection.is_test.tolist() == [0, 0, 1, 1]
    # A sparse row's omitted value is the first; a missing number is the training mean.
    expected = [[1.5, 0, 1, 0], [2.5, 0, 0, 1], [2, 1, 0, 0], [0, 1, 0, 0]]
    assert collection.features["attributes"].tolist() == expected


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("1,1,long,x", "line 9: 4 values for 5"),
        ("big,1,long,x,0", "line 9: 'big' is no value of 'size'"),
        ("1,2,long,x,0", "line 9: '2' is no value of 'blue sky'"),
        ("{5 1}", "line 9: positions must run from 0 to 4"),
        ("{0 1, 1", "line 9: a sparse row"),
    ],
)
def test_bad_arff_rows(row, message, make):
    with pytest.raises(InputError, match=message):
        read_collection(make({"pets.arff": HEADER + row, "pets.xml": LABELS}))


def test_arff_needs_its_labels_named(make):
    with pytest.raises(InputError, match="which attributes are tags"):
        read_collection(make({"pets.arff": MULAN["pets.arff"]}))
    meka = MULAN["pets.arff"].replace("pets", "'pets: -C -1'")
    assert read_collection(make({"pets.arff": meka})).tags == ("it's",)


@given(arrays.arrays(np.float32, (3, 4), elements=st.floats(-1e6, 1e6, width=32)), st.booleans())
def test_arff_numbers_survive(tmp_path_factory, values, is_sparse):
    lines = ["@relation 'x: -C 1'", "@attribute t {0,1}"]
    lines += [*(f"@attribute f{n} real" for n in range(4)), "@data"]
    for row in values.tolist():
        entries = ", ".join(f"{at} {value}" for at, value in enumerate([1, *row]) if value)
        lines.append(f"{{{entries}}}" if is_sparse else ",".join(map(str, [1, *row])))
    (path := tmp_path_factory.mktemp("arff") / "x.arff").write_text("\n".join(lines))
    np.testing.assert_array_equal(read_collection(path).features["attributes"], values)


def test_scene_matches_scipy(shared_data):
    folder = shared_data / "formats/mulan"
    collection = read_collection(folder / "scene.xml")
    reference = np.concatenate(
        [arff.loadarff(folder / f"scene-{one}.arff")[0] for one in ("train", "test")]
    )
    assert collection.is_test.sum() == 1196
    np.testing.assert_allclose(collection.features["attributes"][:, 293], reference["Att294"], 1e-6)
    for column, tag in enumerate(collection.tags):
        assert (collection.labels.toarray()[:, column] == (reference[tag] == b"1")).all()


@pytest.mark.parametrize("named", ["", "set_dictionary.txt", "set_test_annot.hvecs"])
def test_tagprop(named, make, tmp_path, tags_by_image, held_out):
    make(TAGPROP)
    collection = read_collection(tmp_path / named)
    assert tags_by_image(collection) == {"1/a": {"sky"}, "1/b": {"sky", "sea"}, "2/c": {"sea"}}
    assert held_out(collection) == ["2/c"]
    assert {name: one.tolist() for name, one in collection.features.items()} == {
        "Gist": [[0.5], [1.5], [2.5]]
    }
    assert any("'Rgb'" in note for note in collection.notes)


@pytest.mark.parametrize(
    "name", ["set_train_annot.hvecs", "set_train_Gist.fvec", "set_test_Rgb.hvecs32"]
)
@pytest.mark.parametrize("kept", [0.5, 0.9])
def test_a_cut_off_vector_file_is_named(name, kept, make, tmp_path):
    make(TAGPROP | {name: TAGPROP[name][: int(len(TAGPROP[name]) * kept)]})
    with pytest.raises(InputError, match=f"{name}.*cut off"):
        read_collection(tmp_path)


@pytest.mark.parametrize(
    "content", [struct.pack("<If", 2**32 - 1, 1), struct.pack("<IfIf", 1, 1, 9, 1)]
)
def test_a_length_field_that_lies(content, make):
    with pytest.raises(InputError, match=r"x\.fvecs.*length"):
        read_vectors(make({"x.fvecs": content}))


@given(arrays.arrays(np.uint16, arrays.array_shapes(min_dims=2, max_dims=2)))
def test_vectors_survive(tmp_path_factory, values):
    (path := tmp_path_factory.mktemp("vectors") / "x.hvecs").write_bytes(vectors(values.tolist()))
    np.testing.assert_array_equal(read_vectors(path), values)


def test_tagprops_corel_equals_the_native_one(shared_data):
    options = ReadOptions(images=shared_data / "corel5k/images")
    theirs = read_collection(shared_data / "formats/tagprop", options)
    native = read_collection(shared_data / "corel5k/tags.csv")
    assert (theirs.tags, theirs.files) == (native.tags, native.files)
    assert (theirs.labels != native.labels).nnz == 0
    assert (theirs.is_test == native.is_test).all()
