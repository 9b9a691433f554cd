//! Which step of a tally an event belongs to: by when it arrives, or by its own time.

use std::sync::atomic::{AtomicBool, AtomicI64, AtomicU64, Ordering::Relaxed};
use std::time::{Instant, SystemTime};

use crate::base::cpu::vectorised;
use crate::base::error::Result;
use crate::base::threads;

/// The step of a time that is missing, or out of range.
pub const NO_STEP: i64 = i64::MIN;
const RUNNING: u64 = u64::MAX;
/// The start of the year 2, in microseconds since 1970. Python has a date for any later time.
const EARLIEST: f64 = -62_104_060_800e6;
const WHOLE: f64 = (3u64 << 51) as f64;
const MINUTE: f64 = 60e6;

pub struct Clock {
    /// Zero where all events are in one step.
    step_nanoseconds: u64,
    /// For time by arrival: when the clock was started, and what it showed then.
    started: Option<(Instant, u64)>,
    frozen: AtomicU64,
    /// Times up to this microsecond are known not to lie too far ahead.
    allowed: AtomicI64,
}

fn system_microseconds() -> f64 {
    SystemTime::UNIX_EPOCH.elapsed().map_or(0.0, |since| since.as_micros() as f64)
}

/// A step is at least a millisecond long, so its number has fewer than 51 bits.
#[inline(always)]
fn step(microseconds: f64, each: f64, latest: f64) -> i64 {
    let is_valid = (microseconds >= EARLIEST) & (microseconds <= latest);
    // Seconds such as 4.1 fall just short of their microsecond, so they are rounded as Python does.
    let microseconds = microseconds.round_ties_even();
    // Adding this rounds to a whole number and leaves it in the low bits. Unlike a division and a
    // cast, that is quick in vectors. The nearest start of a step is the right one or the next.
    let nearest = microseconds * (1.0 / each) + WHOLE;
    let is_next = (nearest - WHOLE) * each > microseconds;
    let step = nearest.to_bits().wrapping_sub(WHOLE.to_bits() + u64::from(is_next)) as i64;
    if is_valid { step } else { NO_STEP }
}

/// Rounds down to whole microseconds. It works in floats, since integers have no vector division.
#[inline(always)]
pub fn of_nanoseconds(time: i64) -> f64 {
    // 2**32 is 4,294,966,000 plus 1,296. The even factor keeps the product exact.
    let (high, low) = (f64::from((time >> 32) as i32), f64::from(time as u32));
    let microseconds = high * 4_294_966.0 + ((high * 1296.0 + low) / 1000.0).floor();
    // NumPy's NaT is the lowest integer, which in nanoseconds would be a real time.
    if time == i64::MIN { f64::NAN } else { microseconds }
}

/// Returns how many of the times have no step.
#[inline(always)]
fn write<T: Copy>(
    times: &[T],
    microseconds: impl Fn(T) -> f64,
    [each, latest]: [f64; 2],
    steps: &mut [i64],
) -> u64 {
    let mut faults = 0;
    for (out, &time) in steps.iter_mut().zip(times) {
        *out = step(microseconds(time), each, latest);
        faults += u64::from(*out == NO_STEP);
    }
    faults
}

impl Clock {
    /// Without what it shows at first, the clock goes by the events' own times.
    pub fn new(step_nanoseconds: u64, shown: Option<u64>) -> Self {
        let started = shown.map(|shown| (Instant::now(), shown));
        Self { step_nanoseconds, started, frozen: RUNNING.into(), allowed: i64::MIN.into() }
    }

    pub fn goes_by_events(&self) -> bool {
        self.started.is_none()
    }

    /// The nanoseconds of a clock that goes by arrival.
    pub fn shown(&self) -> u64 {
        match (self.frozen.load(Relaxed), self.started) {
            (RUNNING, Some((at, shown))) => shown.saturating_add(at.elapsed().as_nanos() as u64),
            (frozen, _) => frozen,
        }
    }

    pub fn freeze(&self, nanoseconds: u64) {
        self.frozen.store(nanoseconds, Relaxed);
    }

    /// The step of an event that comes now, with no time of its own.
    #[inline]
    pub fn now(&self) -> i64 {
        match self.step_nanoseconds {
            0 => 0,
            _ if self.goes_by_events() => {
                step(system_microseconds(), self.step_microseconds(), f64::INFINITY)
            }
            each => (self.shown() / each) as i64,
        }
    }

    fn step_microseconds(&self) -> f64 {
        (self.step_nanoseconds / 1000) as f64
    }

    /// The latest time that an event may have now.
    fn latest(&self) -> f64 {
        let latest = system_microseconds() + self.step_microseconds().max(MINUTE);
        self.allowed.store(latest as i64, Relaxed);
        latest
    }

    /// The system's clock is read only for a time past those that it has allowed already.
    #[inline]
    pub fn step_of(&self, microseconds: f64) -> i64 {
        let allowed = self.allowed.load(Relaxed) as f64;
        let latest = if microseconds <= allowed { allowed } else { self.latest() };
        step(microseconds, self.step_microseconds(), latest)
    }

    /// False if some time has no step.
    pub fn write_steps<T: Copy + Sync>(
        &self,
        times: &[T],
        microseconds: impl Fn(T) -> f64 + Copy + Sync,
        steps: &mut [i64],
    ) -> Result<bool> {
        const PART: usize = 1 << 16;
        let (latest, parts) = (self.latest(), times.chunks(PART).zip(steps.chunks_mut(PART)));
        let (each, are_valid) = (self.step_microseconds(), AtomicBool::new(true));
        threads::for_each(threads::worth(times.len() * 32), parts, |(), (times, steps)| {
            let faults = vectorised!(write(times, microseconds, [each, latest], steps));
            are_valid.fetch_and(faults == 0, Relaxed);
            Ok(())
        })?;
        Ok(are_valid.into_inner())
    }
}
