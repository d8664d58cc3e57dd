import pytest
from hypothesis import given
from hypothesis import strategies as st

from cropaudit.core.geometry import Size, box_around
from cropaudit.errors import InputError

sizes = st.tuples(st.integers(1, 5000), st.integers(1, 5000))


@given(sizes, sizes, st.floats(0, 0.999), st.floats(0, 0.999))
def test_a_box_around_a_point_is_the_largest_inside_the_image(image, shape, x, y):
    point = (x * image[0], y * image[1])
    box = box_around(point, image, shape)
    assert 0 <= box.left < box.right <= image[0]
    assert 0 <= box.top < box.bottom <= image[1]
    assert box.width == image[0] or box.height == image[1]
    assert box.holds(point)
    assert abs(box.width * shape[1] - box.height * shape[0]) <= max(shape)


@pytest.mark.parametrize("text", ["583", "0x5", "5x-1", "axb", "1.5x2", ""])
def test_bad_sizes(text):
    with pytest.raises(InputError, match="WIDTHxHEIGHT"):
        Size.parse(text)
