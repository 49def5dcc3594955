import mpmath
import numba
import numpy as np
import pytest
from scipy import stats

from volflow.numerics import elementary, normal
from volflow.numerics.bridge import apply_bridge, plan_bridge
from volflow.numerics.least_squares import levenberg_marquardt
from volflow.numerics.random import gaussian, random_bits

sincos, atan2 = elementary.sincos, elementary.atan2
rng = np.random.default_rng(0)


def mills(z):
    return mpmath.ncdf(-z) / mpmath.npdf(z)


def evaluate(function, points):
    return numba.njit(lambda xs: [function(x) for x in xs], error_model="numpy")(points)


@pytest.mark.parametrize(
    ("function", "exact", "points", "relative"),
    [
        (elementary.exp, mpmath.exp, rng.uniform(-700, 700, 300), 4e-16),
        (elementary.log, mpmath.log, np.exp(rng.normal(size=300) ** 3 * 10), 7e-16),
        (elementary.log1p, mpmath.log1p, np.geomspace(1e-20, 10, 300), 7e-16),
        (normal.mills_ratio, mills, np.geomspace(0.25, 1e4, 300) - 1, 2e-15),
        (normal.normal_cdf, mpmath.ncdf, np.linspace(-8, 8, 300), 1e-14),
        (normal.normal_quantile, lambda p: stats.norm.ppf(float(p)), rng.uniform(0, 1, 300), 1e-7),
    ],
    ids=["exp", "log", "log1p", "mills", "cdf", "quantile"],
)
def test_against_mpmath(function, exact, points, relative):
    with mpmath.workdps(40):
        expected = [float(exact(mpmath.mpf(x))) for x in points]
    np.testing.assert_allclose(evaluate(function, points), expected, rtol=relative)


def test_angles():
    angles = np.r_[rng.uniform(-4, 4, 500), rng.uniform(-1e6, 1e6, 100)]
    sines, cosines = np.transpose(evaluate(sincos, angles))
    np.testing.assert_allclose(cosines + 1j * sines, np.exp(1j * angles), rtol=0, atol=1e-15)
    recovered = evaluate(numba.njit(lambda z: atan2(z.imag, z.real)), 3 * np.exp(1j * angles))
    np.testing.assert_allclose(recovered, np.angle(np.exp(1j * angles)), rtol=0, atol=1e-15)


def test_nan_passes_through_and_exp_saturates():
    assert np.isnan(evaluate(elementary.log, np.array([np.nan]))[0])
    low, high, missing = evaluate(elementary.exp, np.array([-1e4, 1e4, np.nan]))
    assert (low, high, np.isnan(missing)) == (0, np.inf, True)


def test_gaussian_is_the_quantile_in_both_tails():
    small = np.unique(np.geomspace(1, 2**31, 2000).astype(np.int64)) - 1
    bits = np.r_[small, 2**32 - 1 - small]
    expected = stats.norm.ppf((bits + 0.5) / 2**32)
    np.testing.assert_allclose(evaluate(gaussian, bits), expected, rtol=0, atol=1.5e-5)


def test_random_bits_are_splitmix64():
    # The first two outputs of the reference implementation from a state of zero.
    pairs = evaluate(numba.njit(lambda counter: random_bits(0, counter)), np.array([1, 2]))
    assert [high << 32 | low for high, low in pairs] == [0xE220A8397B1DCDAF, 0x6E789E6AA1B965F4]


@pytest.mark.parametrize("count", [1, 2, 7, 64])
def test_bridge_is_orthogonal_and_its_first_draw_fixes_the_end(count):
    steps, matrix = rng.uniform(0.1, 1, count), np.eye(count)
    apply_bridge(plan_bridge(steps), matrix, np.empty((count + 1, count)))
    np.testing.assert_allclose(matrix @ matrix.T, np.eye(count), atol=1e-12)
    end = np.sqrt(steps / steps.sum()) @ matrix
    np.testing.assert_allclose(end, np.eye(count)[0], atol=1e-12)


@pytest.mark.parametrize(("cap", "expected"), [(5.0, [1, 1]), (0.5, [0.5, 0.25])])
def test_least_squares_solves_rosenbrock_inside_a_box(cap, expected):
    def rosenbrock(x):
        return np.array([10 * (x[1] - x[0] ** 2), 1 - x[0]]), np.array([[-20 * x[0], -1], [10, 0]])

    box = np.full(2, -5.0), np.array([cap, 5.0])
    solution = levenberg_marquardt(rosenbrock, np.array([-1.2, 1.0]), *box, tolerance=1e-14)
    assert solution.converged
    np.testing.assert_allclose(solution.x, expected, atol=1e-6)
