//! The flags that an input gives each row of a block.

use crate::base::cpu::vectorised;

pub const POSITIVE: u8 = 1;
pub const MISSING: u8 = 2;
pub const IGNORED: u8 = 4;
pub const INVALID: u8 = 8;
pub const TROUBLE: u8 = MISSING | IGNORED | INVALID;

#[derive(Default)]
pub struct Marks {
    /// Sides without a positive class fill these only where `seen` has trouble.
    pub flags: Vec<u8>,
    /// Every flag of the block, or-ed together.
    pub seen: u8,
}

impl Marks {
    #[inline(always)]
    pub fn set<T: Copy>(&mut self, values: &[T], flag: impl Fn(T) -> u8) {
        self.flags.resize(values.len(), 0);
        let mut seen = 0;
        for (slot, &value) in self.flags.iter_mut().zip(values) {
            *slot = flag(value);
            seen |= *slot;
        }
        self.seen = seen;
    }

    /// Whatever lies under a null or a mask, the row is missing.
    pub fn set_absent(&mut self, absent: &[u8]) {
        if !absent.is_empty() {
            self.seen = vectorised!(override_absent(&mut self.flags, absent));
        }
    }
}

#[inline(always)]
fn override_absent(flags: &mut [u8], absent: &[u8]) -> u8 {
    let mut seen = 0;
    for (flag, &absent) in flags.iter_mut().zip(absent) {
        *flag = if absent == 0 { *flag } else { MISSING };
        seen |= *flag;
    }
    seen
}
