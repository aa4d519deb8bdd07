from tests.formats.conftest import held_out, make, read_csv, said, tags_by_image

__all__ = ["held_out", "make", "read_csv", "said", "tags_by_image"]
