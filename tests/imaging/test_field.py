import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from napari_retina.imaging.field import field_diameter, find_field
from napari_retina.imaging.frame import Frame


@pytest.mark.parametrize("surround", [0, 20, 255])
def test_margins_and_burnt_in_text_are_outside_the_field(retina, surround):
    alone = find_field(retina)
    framed = np.pad(
        np.where(alone[..., None], retina, np.uint8(surround)), ((60, 10), (500, 300), (0, 0)), constant_values=surround
    )
    cv2.putText(framed, "OS 12:31 ID 0042", (10, 50), cv2.FONT_HERSHEY_SIMPLEX, 1.2, [255 - surround] * 3, 3)
    field = find_field(framed)
    assert field.sum() == pytest.approx(alone.sum(), rel=0.025)
    assert not field[:, :495].any()


def test_a_clipped_aperture_keeps_its_diameter(retina):
    field = find_field(retina[120:-120])
    assert field_diameter(field) == pytest.approx(field_diameter(find_field(retina)), rel=0.01)
    assert field[0].any()
    assert not field[0, 0]


def test_without_an_aperture_everything_is_in_view(retina):
    assert find_field(retina[150:550, 150:550]).all()


@given(st.integers(-50, 50), st.integers(-50, 50), st.integers(20, 900), st.floats(0, 99), st.floats(0, 99))
def test_a_point_comes_back_from_the_square(top, left, side, row, column):
    frame = Frame(top, left, side, (100, 100))
    assert frame.point_to_photograph(frame.point_to_square((row, column), 64), 64) == pytest.approx(
        (row, column), abs=1e-9
    )
