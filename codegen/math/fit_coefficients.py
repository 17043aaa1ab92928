"""Writes coefficients.h: python fit_coefficients.py | clang-format --assume-filename=x.h > coefficients.h

Each table is a weighted minimax fit, found by the Remez exchange on a grid in 60-digit arithmetic.
"""

from collections.abc import Callable
from itertools import groupby
from typing import Any

import mpmath as mp

Real = Any
Function = Callable[[Real], Real]
GRID_POINTS = 500
mp.mp.dps = 60


def evaluate(coefficients: list[Real], x: Real) -> Real:
    return mp.polyval(coefficients[::-1], x)


def alternating_peaks(errors: list[Real], count: int) -> list[int]:
    runs = groupby(range(len(errors)), key=lambda i: errors[i] > 0)
    peaks = [max(run, key=lambda i: abs(errors[i])) for _, run in runs]
    while len(peaks) > count:
        peaks.pop(0 if abs(errors[peaks[0]]) < abs(errors[peaks[-1]]) else -1)
    return peaks


def remez(f: Function, weight: Function, low: Real, high: Real, terms: int) -> tuple[list[Real], Real]:
    """The polynomial p that minimises max |weight (p - f)|, and that maximum."""
    xs = [low + (high - low) * mp.sin(mp.pi / 2 * (i + 0.5) / GRID_POINTS) ** 2 for i in range(GRID_POINTS)]
    ys, weights = [f(x) for x in xs], [weight(x) for x in xs]
    nodes = [i * (GRID_POINTS - 1) // terms for i in range(terms + 1)]
    while True:
        rows = [[xs[i] ** k for k in range(terms)] + [(-1) ** j / weights[i]] for j, i in enumerate(nodes)]
        p = list(mp.lu_solve(rows, [ys[i] for i in nodes]))[:terms]
        errors = [w * (evaluate(p, x) - y) for x, y, w in zip(xs, ys, weights, strict=True)]
        peaks = alternating_peaks(errors, terms + 1)
        if peaks == nodes:
            return p, max(map(abs, errors))
        nodes = peaks


def table(name: str, meaning: str, fit: tuple[list[Real], Real]) -> None:
    coefficients, error = fit
    digits = 9 if name.endswith("f32") else 17
    print(f"\n/* {meaning}, within {mp.nstr(error, 2)}. */")
    print(f"static const double {name}[] = {{{', '.join(mp.nstr(c, digits) for c in coefficients)}}};")


def exp_tail(r: Real) -> Real:
    return (mp.expm1(r) - r) / r**2


def log_tail(z: Real) -> Real:
    return (2 * mp.atanh(mp.sqrt(z)) / mp.sqrt(z) - 2) / z


def sin_tail(z: Real) -> Real:
    return (mp.sinc(mp.sqrt(z)) - 1) / z


def cos_tail(z: Real) -> Real:
    return (mp.cos(mp.sqrt(z)) - 1 + z / 2) / z**2


def erf_tail(x: Real) -> Real:
    return 8 * (1 - mp.erfc(x) ** 0.125) / x - 1


def atan_tail(z: Real) -> Real:
    return (mp.atan(mp.sqrt(z)) / mp.sqrt(z) - 1) / z


def erfc_tail(t: Real) -> Real:
    x = 2 * (1 + t) / (1 - t)
    return (1 + 2 * x) * mp.exp(x * x) * mp.erfc(x) - 1


def stirling_tail(z: Real) -> Real:
    x = 1 / mp.sqrt(z)
    return x * (mp.loggamma(x) - (x - 0.5) * mp.log(x) + x - mp.log(2 * mp.pi) / 2)


def main() -> None:
    print("/* Made by fit_coefficients.py: minimax polynomials P, lowest power first.")
    print(" * Each error is relative, and before any rounding. */")
    print("#ifndef TG_CODEGEN_MATH_COEFFICIENTS_H\n#define TG_CODEGEN_MATH_COEFFICIENTS_H")
    r, s2, angle2 = mp.log(2) / 2, (3 - mp.sqrt(8)) ** 2, (mp.pi / 4) ** 2
    for dtype, terms in ("f32", 5), ("f64", 11):
        fit = remez(exp_tail, lambda x: (abs(x) + 0.05) * x / mp.expm1(x), -r, r, terms)
        table(f"exp_{dtype}", "e^r - 1 = r + r^2 P(r) for |r| <= log(2) / 2", fit)
    for dtype, terms in ("f32", 3), ("f64", 7):
        fit = remez(log_tail, lambda z: z / 2, 0, s2, terms)
        table(f"log_{dtype}", "log((1 + s) / (1 - s)) = 2s + s^3 P(s^2) for |s| <= 0.172", fit)
    fit = remez(lambda z: (log_tail(z) - mp.mpf(2) / 3) / z, lambda z: z * z / 2, 0, s2, 8)
    table("long_log_f64", "The same as 2s + 2s^3 / 3 + s^5 P(s^2)", fit)
    for dtype, terms in ("f32", 3), ("f64", 6):
        fit = remez(sin_tail, lambda z: z, 0, angle2, terms)
        table(f"sin_{dtype}", "sin(r) = r + r^3 P(r^2) for |r| <= pi / 4", fit)
        fit = remez(cos_tail, lambda z: z * z, 0, angle2, terms)
        table(f"cos_{dtype}", "cos(r) = 1 - r^2 / 2 + r^4 P(r^2) there", fit)
    for dtype, terms, end in ("f32", 8, 4), ("f64", 26, 6):
        fit = remez(erf_tail, lambda x: x * mp.erfc(x) ** 0.875 / mp.erf(x), 0, end, terms)
        table(f"erf_{dtype}", f"erf(x) = 1 - (1 - (x + x P(x)) / 8)^8 for 0 <= x <= {end}", fit)
    for dtype, terms in ("f32", 9), ("f64", 21):
        table(f"atan_{dtype}", "atan(r) = r + r^3 P(r^2) for |r| <= 1", remez(atan_tail, lambda z: z, 0, 1, terms))
    for dtype, terms, end in ("f32", 11, 11), ("f64", 25, 28):
        fit = remez(erfc_tail, lambda t: 1, -1, mp.mpf(end - 2) / (end + 2), terms)
        table(f"erfc_{dtype}", f"(1 + 2x) e^(x^2) erfc(x) = 1 + P((x - 2) / (x + 2)) for 0 <= x <= {end}", fit)
    fit = remez(lambda t: mp.loggamma(2 + t) / t, lambda t: t / mp.loggamma(2 + t), -0.5, 0.5, 20)
    table("lgamma_f64", "lgamma(2 + t) = t P(t) for |t| <= 1/2", fit)
    fit = remez(stirling_tail, lambda z: mp.sqrt(z) / 8, 0, mp.mpf(1) / 64, 6)
    table("stirling_f64", "lgamma(x) = (x - 1/2) log(x) - x + log(2 pi) / 2 + P(1 / x^2) / x for x >= 8", fit)
    print("\n#endif")


if __name__ == "__main__":
    main()
