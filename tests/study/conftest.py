import pandas as pd
import pytest

from tests.study.samples import HEADER, ROWS, write


@pytest.fixture
def frame():
    return pd.DataFrame(ROWS, columns=HEADER)


@pytest.fixture
def answers(tmp_path):
    return write(tmp_path / "answers.csv", [HEADER, *ROWS])
