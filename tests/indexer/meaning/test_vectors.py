import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from indexer.index import bitset
from indexer.meaning.vectors import Vectors, cosines, quantize, scales_of
from tests.models import cosine

DOCS = 70


def sample(seed, rows):
    """Many passages are copies, so that there are ties."""
    draw = np.random.default_rng(seed)
    distinct = quantize(draw.normal(size=(41, 24)))
    codes = distinct[draw.integers(40, size=rows)]
    docs = np.sort(draw.integers(DOCS, size=rows)).astype(np.uint8)
    return Vectors(codes, scales_of(codes), docs), distinct[40], draw.random(DOCS) < draw.random()


def plainly(vectors, query):
    """Each doc's best row and cosine."""
    best = {}
    for row, value in enumerate(cosines(vectors.codes, vectors.scales, query).tolist()):
        if value > best.get(doc := int(vectors.docs[row]), (0, -2))[1]:
            best[doc] = row, value
    return best


def listed(neighbors):
    return list(zip(*(column.tolist() for column in neighbors), strict=True))


@pytest.mark.parametrize("width", [1, 7, 384, 1024])
def test_codes_keep_the_cosine(width):
    floats = np.random.default_rng(0).normal(size=(20, width)) + 0.5
    codes = quantize(floats)
    found = cosines(codes, scales_of(codes), codes[1])
    assert found == pytest.approx([cosine(row, codes[1]) for row in codes], abs=1e-6)
    assert found == pytest.approx([cosine(row, floats[1]) for row in floats], abs=0.01)
    assert not cosines(codes, scales_of(codes), quantize(np.zeros(width))).any()


def test_the_greatest_products_do_not_overflow():
    codes = np.array([[127] * 1024, [-127] * 1024], np.int8)
    assert cosines(codes, scales_of(codes), codes[0]) == pytest.approx([1, -1])


def test_one_large_dimension_does_not_blur_the_others():
    floats = np.random.default_rng(0).normal(size=(200, 384))
    floats[:, 5] = 60
    codes = quantize(floats)
    expected = [cosine(row, floats[0]) for row in floats]
    assert cosines(codes, scales_of(codes), codes[0]) == pytest.approx(expected, abs=0.001)


def test_a_query_of_another_model_or_type_is_refused():
    vectors, query, _ = sample(0, 5)
    for wrong in query[1:], query.astype(np.float32):
        with pytest.raises(ValueError, match="Cannot compare"):
            vectors.scan(wrong).nearest(1)


@settings(max_examples=200, deadline=None)
@given(st.integers(0, 9999), st.integers(0, 400), st.none() | st.integers(0, 12), st.floats(-1, 0.5), st.integers(0, 2))
def test_the_nearest_are_those_of_a_plain_loop(seed, rows, limit, floor, form):
    vectors, query, mask = sample(seed, rows)
    best = [(doc, *found) for doc, found in plainly(vectors, query).items() if mask[doc] or not form]
    best = sorted((each for each in best if each[2] >= np.float32(floor)), key=lambda each: -each[2])
    kept = {value for _, _, value in best[:limit]}
    found = vectors.scan(query).nearest(limit, [None, mask, bitset.of_mask(mask)][form], floor)
    assert listed(found) == [each for each in best if each[2] in kept]


@settings(max_examples=50, deadline=None)
@given(st.integers(0, 9999), st.integers(1, 5))
def test_the_division_into_segments_changes_nothing(seed, parts):
    vectors, query, _ = sample(seed, 300)
    merged = []
    for part in range(parts):
        rows = np.flatnonzero(vectors.docs % parts == part)
        segment = Vectors(vectors.codes[rows], scales_of(vectors.codes[rows]), vectors.docs[rows])
        merged += [(doc, rows[row], value) for doc, row, value in listed(segment.scan(query).nearest(5))]
    assert sorted(merged, key=lambda each: (-each[2], each[0]))[:5] == listed(vectors.scan(query).nearest(5))[:5]


@settings(max_examples=100, deadline=None)
@given(st.integers(0, 9999), st.integers(0, 200), st.lists(st.integers(0, 300)))
def test_named_docs_have_the_cosines_of_the_scan(seed, rows, docs):
    vectors, query, _ = sample(seed, rows)
    best = plainly(vectors, query)
    expected = [(doc, *best.get(doc, (-1, np.nan))) for doc in docs]
    np.testing.assert_equal(listed(vectors.scan(query).of_docs(np.array(docs, np.int64))), expected)
