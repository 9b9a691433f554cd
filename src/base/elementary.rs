//! `exp` and `ln` without a branch or a call, so that loops over them vectorise. They use no fused
//! operation, and so give the same bits on every CPU.

use std::f64::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E};

/// Adding this rounds to a whole number and leaves it in the low bits.
const SHIFT: f64 = (3u64 << 51) as f64;
/// ln 2 in two parts. The first is short enough that its product with an exponent is exact.
const LN_2_PARTS: [f64; 2] = [2_977_044_472.0 / (1u64 << 32) as f64, -4.200_915_072_681_084_6e-11];
const TWO_TO_THE_64: f64 = (1u128 << 64) as f64;

/// The terms of [`exp`] for a relative error below 1e-15, and below 1e-8.
pub const FINE: usize = 13;
pub const COARSE: usize = 8;

const INVERSE_FACTORIALS: [f64; FINE] = {
    let (mut terms, mut n) = ([1.0; FINE], 1);
    while n < FINE {
        terms[n] = terms[n - 1] / n as f64;
        n += 1;
    }
    terms
};

/// The exponential of a number that is not positive. It may be minus infinity.
#[inline(always)]
pub fn exp<const TERMS: usize>(x: f64) -> f64 {
    let x = if x > -750.0 { x } else { -750.0 };
    // The power of two is made 2^64 too large, so that it is never subnormal.
    let shifted = x * LOG2_E + (SHIFT + 1023.0 + 64.0);
    let twos = shifted - (SHIFT + 1023.0 + 64.0);
    let rest = match TERMS {
        FINE => x - twos * LN_2_PARTS[0] - twos * LN_2_PARTS[1],
        _ => x - twos * LN_2,
    };
    let series = polynomial::<TERMS>(rest, |n| INVERSE_FACTORIALS[n] / TWO_TO_THE_64);
    series * f64::from_bits(shifted.to_bits() << 52)
}

/// The logarithm of a finite number from 0 up, with a relative error below 1e-15. Near 1 it uses
/// `less_one`, which callers know to more digits than `x - 1` has.
#[inline(always)]
pub fn ln(x: f64, less_one: f64) -> f64 {
    // This scales x out of the subnormals, and splits it into 2^twos and a factor from 0.71 to 1.41.
    let bits = (x * TWO_TO_THE_64).to_bits();
    let exponent = bits.wrapping_add(1f64.to_bits() - FRAC_1_SQRT_2.to_bits()) >> 52;
    let twos = f64::from_bits(SHIFT.to_bits() | exponent) - (SHIFT + 1023.0 + 64.0);
    let factor = f64::from_bits(bits.wrapping_sub(exponent << 52).wrapping_add(1f64.to_bits()));
    let excess = if twos == 0.0 { less_one } else { factor - 1.0 };
    // ln(1 + e) is 2 atanh(e / (2 + e)).
    let inverse = 1.0 / (2.0 + excess);
    let ratio = excess * inverse;
    let series = polynomial::<10>(ratio * ratio, |n| 2.0 / (2 * n + 1) as f64);
    if x == 0.0 { f64::NEG_INFINITY } else { twos * LN_2 + excess * (inverse * series) }
}

/// The probability that these log odds stand for.
#[inline(always)]
pub fn sigmoid(logit: f64) -> f64 {
    let odds = exp::<FINE>(-logit.abs());
    (if logit < 0.0 { odds } else { 1.0 }) * (1.0 / (1.0 + odds))
}

/// The even and the odd terms are summed apart, which halves the chain of dependent steps.
#[inline(always)]
fn polynomial<const TERMS: usize>(x: f64, coefficient: impl Fn(usize) -> f64) -> f64 {
    let mut halves = [0.0; 2];
    for n in (0..TERMS).rev() {
        let higher = halves[n % 2] * (x * x);
        halves[n % 2] = if n + 2 < TERMS { higher + coefficient(n) } else { coefficient(n) };
    }
    halves[0] + x * halves[1]
}

#[cfg(test)]
mod tests {
    use super::*;

    fn assert_close(found: f64, exact: f64, relative: f64) {
        let room = exact.abs() * relative + 5e-324;
        assert!(found == exact || (found - exact).abs() <= room, "{found:e} for {exact:e}");
    }

    #[test]
    fn both_are_as_accurate_as_stated() {
        let mut random = fastrand::Rng::with_seed(0);
        let ends = [0.0, 5e-324, f64::MIN_POSITIVE, 0.5, FRAC_1_SQRT_2, 1f64.next_down(), 1.0];
        let even = (0..=1_000_000).map(|step| f64::from(step) / 1e6);
        let any_size = (0..1_000_000).map(|_| f64::from_bits(random.u64(..1f64.to_bits())));
        for x in ends.into_iter().chain(even).chain(any_size) {
            assert_close(ln(x, x - 1.0), x.ln(), 1e-15);
            assert_close(ln(1.0 - x, -x), (-x).ln_1p(), 1e-15);
            assert_close(ln(1.0 + 9.0 * x, 9.0 * x), (9.0 * x).ln_1p(), 1e-15);
            for x in [-x, -800.0 * x, -1.0 / x] {
                assert_close(exp::<FINE>(x), x.exp(), 1e-15);
                assert_close(exp::<COARSE>(x), x.exp(), 1e-8);
            }
        }
        assert_eq!([exp::<FINE>(0.0), exp::<COARSE>(0.0), exp::<FINE>(-1e9)], [1.0, 1.0, 0.0]);
    }
}
