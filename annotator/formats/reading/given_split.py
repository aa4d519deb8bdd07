"""The split that a source gives, gathered image by image."""

from collections.abc import Callable, Sequence

import numpy as np

from annotator.collection import SPLITS, TEST, TRAIN, VALIDATION
from annotator.wording import counted, listing

_BIT = {"": 0, TRAIN: 1, VALIDATION: 2, TEST: 4}
_SPLIT_WITH_BIT = {bit: split for split, bit in _BIT.items()}


class GivenSplit:
    """The splits that a source lists each image in, by the image's row.

    `is_named` says that some row names its own split, rather than only its file or folder.
    """

    def __init__(self) -> None:
        self.is_named = False
        self._bits = bytearray()

    def put(self, row: int, split: str) -> None:
        if row == len(self._bits):
            self._bits.append(0)
        self._bits[row] |= _BIT[split]

    def only_split_of(self, row: int) -> str:
        return _SPLIT_WITH_BIT.get(self._bits[row], "")

    def _array(self) -> np.ndarray:
        return np.array(self._bits, np.uint8)

    def _present(self) -> list[str]:
        bits = self._array()
        return [split for split in SPLITS if (bits & _BIT[split]).any()]

    @property
    def exists(self) -> bool:
        """Whether the source gives a split. A lone `train` folder or file is only a name."""
        return self.is_named or len(self._present()) > 1

    @property
    def is_complete(self) -> bool:
        return self.exists and 0 not in self._bits

    def complete(self, splits: Sequence[str]) -> bool:
        """Give these to the images that have no split, and say whether that changed any."""
        exists, before = self.exists, bytes(self._bits)
        for row, split in enumerate(splits):
            if split and not (exists and before[row]):
                self._bits[row] = _BIT[split]
        return self._bits != before

    def is_validation(self) -> np.ndarray:
        """True for each validation image that is not also listed for testing."""
        return self._array() & (_BIT[VALIDATION] | _BIT[TEST]) == _BIT[VALIDATION]

    def is_test(
        self, names: Sequence[str], is_tagged: np.ndarray, note: Callable[[str], None]
    ) -> np.ndarray:
        bits, present = self._array(), self._present()
        is_test, is_validation = bits & _BIT[TEST] > 0, self.is_validation()
        # Competitions hand out their test images without tags.
        is_hidden = not is_tagged[is_test].any() and is_tagged[is_validation].any()
        is_test |= is_validation & (is_hidden or TEST not in present)
        if VALIDATION in present:
            role = "are the test split" if is_test[is_validation].any() else "join the train split"
            role += ", since no test image has tags" * bool(is_hidden and TEST in present)
            note(f"The validation images {role}.")
        if blank := int((bits == 0).sum()):
            note(f"Put {counted(blank, 'image')} with no split in the train split.")
        if both := np.flatnonzero(is_test & ~np.isin(bits, list(_BIT.values()))).tolist():
            note(
                f"Put {counted(len(both), 'image')} listed in two splits in the test split only: "
                f"{listing(names[row] for row in both)}."
            )
        return is_test
