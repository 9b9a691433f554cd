//! The flag of each label that a reader has met.

use crate::base::cpu::vectorised;
use crate::base::error::Result;
use crate::base::label::{Label, Labels, NO_LABEL};
use crate::base::memory;
use crate::scan::marks::{INVALID, Marks};

#[derive(Default)]
pub struct FlagTable {
    flags: Vec<u8>,
    /// The codes whose flag is not zero: mostly just the missing, the ignored and the positive.
    flagged: Vec<u32>,
}

impl FlagTable {
    pub fn catch_up(&mut self, labels: &Labels, flag: impl Fn(&Label) -> u8) -> Result<()> {
        for code in self.flags.len() as u32..labels.end() as u32 {
            let flag = flag(labels.get(code));
            memory::push(&mut self.flags, flag)?;
            if flag != 0 {
                memory::push(&mut self.flagged, code)?;
            }
        }
        Ok(())
    }

    pub fn flags_only_missing(&self) -> bool {
        self.flagged == [NO_LABEL]
    }

    pub fn mark(&self, codes: &[u32], marks: &mut Marks) {
        let flags = &self.flags[..];
        let flag = |code: u32| flags.get(code as usize).copied().unwrap_or(INVALID);
        if self.flagged.len() > 3 {
            return marks.set(codes, flag);
        }
        // Comparisons vectorise, and a table look-up does not.
        let few = [0, 1, 2]
            .map(|at| self.flagged.get(at).map_or((0, 0), |&code| (code, u32::from(flag(code)))));
        vectorised!(marks.set(
            codes,
            #[inline(always)]
            move |code| {
                let of = |(flagged, flag): (u32, u32)| if code == flagged { flag } else { 0 };
                (of(few[0]) | of(few[1]) | of(few[2])) as u8
            }
        ));
    }
}
