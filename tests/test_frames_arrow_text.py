"""Arrow's text columns in each layout, against the means of their groups."""

import numpy as np
import pyarrow as pa
import pytest

import fastfit


@pytest.mark.parametrize("kind", [pa.string(), pa.large_string(), pa.string_view()], ids=str)
@pytest.mark.parametrize("threads", [1, 2, 5])
def test_sliced_chunks_with_nulls_and_long_texts(rng, kind, threads):
    words = [None, "a", "é", "東京", *("x" * size + end for size in (7, 11, 300) for end in "ab")]
    codes = rng.integers(0, len(words), 70_000)
    whole = pa.array([words[code] for code in codes], kind)
    table = pa.table({"word": pa.chunked_array([whole[3:1001], whole[5:5], whole[1001:]])})
    codes = codes[3:]
    y = codes + rng.normal(size=len(codes))
    fastfit.set_num_threads(threads)
    model = fastfit.LinearRegression().fit(table, y)
    means = np.bincount(codes, y) / np.bincount(codes)
    np.testing.assert_allclose(model.predict(table), means[codes], atol=1e-10)
