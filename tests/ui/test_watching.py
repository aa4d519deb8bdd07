import pytest

from annotator import open_collection
from annotator.ui.session.watching import Watcher


@pytest.mark.parametrize("names_the_folder", [True, False])
@pytest.mark.parametrize(
    ("file", "is_noticed"), [("tags.csv", True), ("0.png", True), ("server.log", False)]
)
def test_a_change_is_noticed_if_it_could_change_the_collection(
    small, names_the_folder, file, is_noticed
):
    tag_file = small([["a"], ["b"], ["a"]])
    source = tag_file.parent if names_the_folder else tag_file
    watcher = Watcher(source)
    watcher.include(open_collection(source))
    assert not watcher.look(now=True)
    with tag_file.with_name(file).open("a") as stream:
        stream.write("\n")
    assert watcher.look(now=True) == is_noticed


@pytest.mark.parametrize("suffix", [".txt", ".caption", ".xmp", ".xml", ".json"])
def test_a_new_sidecar_of_any_kind_is_noticed(tmp_path, suffix):
    watcher = Watcher(tmp_path)
    (tmp_path / f"a{suffix}").write_text("cat")
    assert watcher.look(now=True)
