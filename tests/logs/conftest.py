import pytest

import ktlib as kt


@pytest.fixture
def read(tmp_path):
    """Reads each text as a file. " / " separates lines."""

    def read(*texts, **options):
        paths = [tmp_path / f"log{number or ''}.csv" for number in range(len(texts))]
        for path, text in zip(paths, texts, strict=True):
            path.write_text(text.replace(" / ", "\n"), encoding="utf-8")
        return kt.read_log(paths, **options)

    return read
