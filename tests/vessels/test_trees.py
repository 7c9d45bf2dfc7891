import networkx as nx
import numpy as np
import pytest

import napari_retina as nr
import phantoms
from phantoms import disc, fork, heading, stroke

SIZE, ROOT = 400, 40 + 200j
DISC = disc(SIZE, ROOT, 25)


def tree(mask, **more):
    measurements = nr.measure(artery=mask, disc=DISC, **more)
    assert nx.is_branching(measurements.graphs["artery"])
    return measurements


def total_length(measurements):
    return sum(length for _, _, length in measurements.graphs["artery"].edges(data="arc_length_px"))


@pytest.mark.parametrize("degrees", [0, 7, 45, 90, 117, 135])
def test_a_straight_vessel_is_straight_at_every_angle(degrees):
    reach = 150 * heading(degrees)
    (segment,) = nr.measure(stroke(SIZE, 200 + 200j - reach, 200 + 200j + reach, 7)).segments.itertuples()
    assert segment.tortuosity == pytest.approx(1, abs=5e-4)
    assert segment.arc_length_px == pytest.approx(300, rel=0.015)
    assert (segment.inflections, segment.tortuosity_density) == (0, 0)


@pytest.mark.parametrize("width", [4, 9, 24])
def test_a_bump_is_no_branch_but_a_long_twig_is(width):
    trunk = stroke(SIZE, ROOT, 380 + 200j, width)
    bump, twig = (stroke(SIZE, 200 + 200j, 200 + 200j + 1j * length, 3) for length in (width, 3 * width + 10))
    assert len(tree(trunk | bump).junctions) == 0
    assert len(tree(trunk | twig).junctions) == 1


@pytest.mark.parametrize("width", [3, 8, 20])
@pytest.mark.parametrize("degrees", [0, 13, -25])
def test_a_vessel_continues_across_a_small_gap(width, degrees):
    along = ((phantoms.grid(SIZE) - ROOT) / heading(degrees)).real
    (segment,) = tree(
        stroke(SIZE, ROOT, ROOT + 330 * heading(degrees), width) & (abs(along - 170) > 1.5)
    ).segments.itertuples()
    assert segment.order == 1
    assert segment.arc_length_px == pytest.approx(305, rel=0.02)


def test_a_wide_gap_leaves_a_piece_that_is_still_measured():
    segments = tree(stroke(SIZE, ROOT, 150 + 200j, 6) | stroke(SIZE, 250 + 200j, 380 + 200j, 6)).segments
    detached = segments[segments.order.isna()].iloc[0]
    assert len(segments) == 2
    assert detached.missing == "it does not reach the disc"
    assert detached.arc_length_px == pytest.approx(130, abs=3)


def test_a_branch_that_stops_just_short_of_its_parent_is_joined():
    measurements = tree(stroke(SIZE, ROOT, 380 + 200j, 10) | stroke(SIZE, 208 + 210j, 300 + 330j, 5))
    assert sorted(measurements.segments.order) == [1, 2, 2]


@pytest.mark.parametrize("degrees", [30, 50, 90])
@pytest.mark.parametrize("width", [4, 12])
def test_a_crossing_of_one_class_is_no_junction(degrees, width):
    reach = 140 * heading(degrees + 3)
    measurements = tree(
        stroke(SIZE, ROOT, 380 + 218j, width) | stroke(SIZE, 220 + 210j - reach, 220 + 210j + reach, width)
    )
    assert len(measurements.junctions) == 0
    assert nx.number_weakly_connected_components(measurements.graphs["artery"]) == 2
    assert total_length(measurements) == pytest.approx(315 + 280, rel=0.02)
    assert measurements.segments.diameter_mean_px.to_numpy() == pytest.approx(width, abs=0.3)


@pytest.mark.parametrize("drawn_under", [True, False])
def test_an_artery_continues_under_a_vein(drawn_under):
    artery, vein = stroke(SIZE, ROOT, 380 + 210j, 6), stroke(SIZE, 170 + 60j, 250 + 350j, 14)
    measurements = tree(artery if drawn_under else artery & ~vein, vein=vein)
    assert measurements.segments.query("vessel_type == 'artery'").order.tolist() == [1, 1]
    assert measurements.summary["crossing_count"] == 1


def test_a_loop_is_opened_without_losing_length():
    corners = [140 + 200j, 220 + 140j, 300 + 200j, 220 + 260j]
    sides = [stroke(SIZE, a, b, 6) for a, b in zip(corners, np.roll(corners, 1))]
    measurements = tree(np.any([stroke(SIZE, ROOT, corners[0], 8), stroke(SIZE, corners[2], 380 + 200j, 6), *sides], 0))
    assert total_length(measurements) == pytest.approx(75 + 400 + 80, rel=0.02)
    assert measurements.segments.order.notna().all()


@pytest.mark.parametrize(("radius", "is_at_rim"), [(150, True), (195, False)])
def test_a_sharp_bend_parts_two_vessels_only_at_the_rim(radius, is_at_rim):
    bend = stroke(SIZE, 120 + 130j, 200 + 54j, 6) | stroke(SIZE, 200 + 54j, 290 + 130j, 6)
    segments = nr.measure(bend, field=disc(SIZE, 200 + 200j, radius)).segments
    assert (len(segments), segments.tortuosity.max() < 1.02) == (1 + is_at_rim, is_at_rim)


def test_a_ring_has_a_length_but_no_tortuosity():
    (ring,) = nr.measure(abs(abs(phantoms.grid(SIZE) - 200 - 200j) - 100) < 4).segments.itertuples()
    assert ring.arc_length_px == pytest.approx(200 * np.pi, rel=0.01)
    assert ring.mean_curvature_per_px == pytest.approx(0.01, rel=0.05)
    assert np.isnan(ring.tortuosity)
    assert "closed ring" in ring.missing


def test_two_trunks_that_meet_at_the_margin_both_leave_the_disc():
    apex = ROOT + 31
    segments = tree(stroke(SIZE, apex, 300 + 60j, 7) | stroke(SIZE, apex, 300 + 340j, 7)).segments
    assert segments.order.tolist() == [1, 1]


def test_orders():
    upper = 150 + 200j + 110 * heading(-35)
    mask = fork(SIZE, ROOT, 150 + 200j, 12, [(-35, 9), (35, 9)], 110) | fork(
        SIZE, 150 + 200j, upper, 9, [(-30, 6), (30, 6)], 90
    )
    segments = tree(mask).segments
    assert sorted(zip(segments.order, segments.strahler_order)) == [(1, 2), (2, 1), (2, 2), (3, 1), (3, 1)]


def test_junction_measures():
    (junction,) = tree(fork(SIZE, ROOT, 200 + 207j, 16, [(20, 14), (-50, 9)], 170)).junctions.itertuples()
    assert (junction.row, junction.column) == pytest.approx((207, 200), abs=1)
    assert junction.branching_angle_edges_deg == pytest.approx(70, abs=1.5)
    assert junction.angular_asymmetry_deg == pytest.approx(30, abs=1)
    assert junction.branching_coefficient == pytest.approx((14**2 + 9**2) / 16**2, rel=0.02)
    assert junction.asymmetry_ratio == pytest.approx((9 / 14) ** 2, rel=0.03)
    assert junction.junctional_exponent_deviation == pytest.approx(np.cbrt(16**3 - 14**3 - 9**3) / 16, rel=0.06)
    assert junction.optimality_ratio == pytest.approx(np.cbrt((14**3 + 9**3) / 2 / 16**3), rel=0.01)


def test_a_wave_of_half_circles():
    mask = np.any([phantoms.arc(SIZE, 80 + 80 * n + 200j, 40, 90 * (-1) ** n, 180, 6) for n in range(4)], axis=0)
    (wave,) = nr.measure(mask).segments.itertuples()
    assert wave.inflections == 3
    assert wave.tortuosity == pytest.approx(np.pi / 2, rel=0.01)
    assert wave.tortuosity_density == pytest.approx(3 / 4 * 4 * (np.pi / 2 - 1) / (160 * np.pi), rel=0.05)
    assert wave.curvature_tortuosity_per_px2 == pytest.approx(40**-2, rel=0.15)


def test_two_vessels_that_meet_in_a_sharp_point_are_not_one_tortuous_vessel():
    segments = tree(stroke(SIZE, ROOT, 360 + 100j, 7) | stroke(SIZE, 360 + 100j, 220 + 250j, 7)).segments
    assert segments.tortuosity.tolist() == pytest.approx([1, 1], abs=0.003)
