//! Chooses the vector instructions at run time.

use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InstructionSet {
    /// What the target always has: SSE2 on x86-64, NEON on aarch64.
    Baseline = 1,
    Avx2,
    Avx512,
}

/// This is zero until its first use. It only ever holds a set that this CPU has.
static CHOSEN: AtomicU8 = AtomicU8::new(0);

impl InstructionSet {
    pub fn name(self) -> &'static str {
        match self {
            Self::Baseline => "baseline",
            Self::Avx2 => "avx2",
            Self::Avx512 => "avx512",
        }
    }

    pub fn vector_bytes(self) -> usize {
        8 << self as usize
    }

    /// The sets this CPU has, widest first.
    pub fn available() -> impl Iterator<Item = Self> {
        [Self::Avx512, Self::Avx2, Self::Baseline].into_iter().filter(|set| set.is_available())
    }

    #[cfg(target_arch = "x86_64")]
    fn is_available(self) -> bool {
        use std::arch::is_x86_feature_detected as has;
        match self {
            Self::Baseline => true,
            Self::Avx2 => has!("avx2") && has!("popcnt"),
            Self::Avx512 => {
                Self::Avx2.is_available()
                    && has!("avx512f")
                    && has!("avx512bw")
                    && has!("avx512dq")
                    && has!("avx512vl")
            }
        }
    }

    #[cfg(not(target_arch = "x86_64"))]
    fn is_available(self) -> bool {
        self == Self::Baseline
    }

    #[inline]
    pub fn current() -> Self {
        match CHOSEN.load(Relaxed) {
            1 => Self::Baseline,
            2 => Self::Avx2,
            3 => Self::Avx512,
            _ => Self::choose_widest(),
        }
    }

    #[cold]
    fn choose_widest() -> Self {
        let widest = Self::available().next().unwrap_or(Self::Baseline);
        widest.choose();
        widest
    }

    /// Makes every kernel use this set. Returns false, and changes nothing, if the CPU lacks it.
    pub fn choose(self) -> bool {
        let available = self.is_available();
        if available {
            CHOSEN.store(self as u8, Relaxed);
        }
        available
    }
}

/// Asks for the memory at this address, which need not exist.
#[inline(always)]
pub(crate) fn prefetch<T>(address: *const T) {
    fetch_into::<2, T>(address);
}

/// Scattered writes that miss the first cache wait for each other, but their prefetches do not.
#[inline(always)]
pub(crate) fn prefetch_to_write<T>(address: *const T) {
    fetch_into::<3, T>(address);
}

/// `LOCALITY` is 3 for the first cache, and 2 for the second.
#[inline(always)]
fn fetch_into<const LOCALITY: i32, T>(address: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 has SSE, and a prefetch never faults.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<LOCALITY>(address.cast());
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}

/// Asks for as much memory as these items take, from `ahead` bytes past their start.
///
/// The CPU's own guess stops at each page, and while a kernel works on what it has.
#[inline(always)]
pub(crate) fn prefetch_ahead<T>(items: &[T], ahead: usize) {
    for offset in (0..size_of_val(items)).step_by(64) {
        prefetch(items.as_ptr().wrapping_byte_add(ahead + offset));
    }
}

/// Asks for the memory that a walk through a long slice will reach a while after this item.
#[inline(always)]
pub(crate) fn prefetch_past<T>(item: &T) {
    prefetch(std::ptr::from_ref(item).wrapping_byte_add(AHEAD));
}

/// Visits each value with its place in `out`, and asks for later values meanwhile.
#[inline(always)]
pub(crate) fn stream<T: Copy, O>(values: &[T], out: &mut [O], mut visit: impl FnMut(T, &mut O)) {
    let step = 1024 / size_of::<T>();
    for (values, out) in values.chunks(step).zip(out.chunks_mut(step)) {
        prefetch_ahead(values, 2 * AHEAD);
        for (&value, out) in values.iter().zip(out) {
            visit(value, out);
        }
    }
}

/// Calls `locate` on four items with their hints, and only then `write` on each, with its place.
///
/// Many virtual machines let no load pass a store whose address is still unknown. Scattered writes
/// that take turns with the loads of their addresses then run one at a time.
#[inline(always)]
pub(crate) fn scatter<H: Copy, T: Copy, P>(
    hints: &[H],
    items: &[T],
    mut locate: impl FnMut(H, T) -> P,
    mut write: impl FnMut(T, P),
) {
    let ((hints, last_hints), (items, rest)) =
        (hints[..items.len()].as_chunks(), items.as_chunks());
    for (&[a, b, c, d], items) in hints.iter().zip::<&[[T; 4]]>(items) {
        let (a, b) = (locate(a, items[0]), locate(b, items[1]));
        let (c, d) = (locate(c, items[2]), locate(d, items[3]));
        write(items[0], a);
        write(items[1], b);
        write(items[2], c);
        write(items[3], d);
    }
    for (&hint, &item) in last_hints.iter().zip(rest) {
        let place = locate(hint, item);
        write(item, place);
    }
}

/// A prefetch this many bytes ahead gives memory the time to answer.
pub(crate) const AHEAD: usize = 8 << 10;

/// Compiles an expression once for each instruction set, and runs the chosen one.
///
/// Only what is inlined gets the wider instructions, so the functions that the expression calls
/// are `#[inline(always)]`. It is a closure, so a loop that writes to memory reads its variables
/// anew in each turn, unless they are the arguments of such a function.
macro_rules! vectorised {
    ($body:expr) => {
        $crate::base::cpu::dispatch(
            #[inline(always)]
            || $body,
        )
    };
}
pub(crate) use vectorised;

#[inline(always)]
pub(crate) fn dispatch<R>(kernel: impl FnOnce() -> R) -> R {
    #[cfg(target_arch = "x86_64")]
    {
        #[target_feature(enable = "avx2,popcnt")]
        fn avx2<R>(kernel: impl FnOnce() -> R) -> R {
            kernel()
        }
        #[target_feature(enable = "avx512f,avx512bw,avx512dq,avx512vl,popcnt")]
        fn avx512<R>(kernel: impl FnOnce() -> R) -> R {
            kernel()
        }
        match InstructionSet::current() {
            // SAFETY: `choose` stores a set only after detecting each of its features.
            InstructionSet::Avx512 => return unsafe { avx512(kernel) },
            // SAFETY: as above.
            InstructionSet::Avx2 => return unsafe { avx2(kernel) },
            InstructionSet::Baseline => {}
        }
    }
    kernel()
}
