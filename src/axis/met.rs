//! The curves that a part of the rows has met: one for each group, or for each class of each.

use super::{GroupKeys, Groups};
use crate::base::error::{Error, Result};
use crate::base::label::{DROPPED, Label};
use crate::base::memory;
use crate::scan::{Findings, Scan};

/// A curve's code is that of its group times the classes, plus its class.
pub struct Met {
    groups: Groups,
    /// Whether each group has a counted row, even one that weighs nothing.
    occurs: Vec<bool>,
    classes: Option<usize>,
    pub findings: Findings,
}

impl Met {
    pub fn new(classes: Option<usize>) -> Self {
        let (groups, occurs, findings) = Default::default();
        Self { groups, occurs, classes, findings }
    }

    /// One more than the highest code of a curve.
    pub fn end(&self) -> usize {
        self.groups.end() * self.classes.unwrap_or(1)
    }

    /// The code of each row's group, none without keys; and the end of the curves' codes.
    pub fn load<'b>(&'b mut self, scan: &'b Scan) -> Result<(&'b [u32], usize)> {
        let (codes, end) = self.groups.load(&scan.keys)?;
        memory::resize(&mut self.occurs, end, false)?;
        for (row, &code) in codes.iter().enumerate() {
            self.occurs[code as usize] |= scan.skipped.get(row).is_none_or(|&skipped| skipped == 0);
        }
        let end = end.saturating_mul(self.classes.unwrap_or(1));
        if end < DROPPED as usize { Ok((codes, end)) } else { Err(Error::OutOfMemory) }
    }

    pub fn ended(mut self, mut scan: Scan) -> Result<Self> {
        self.findings = scan.findings();
        self.groups.take_labels(scan.keys);
        memory::resize(&mut self.occurs, self.groups.end(), false).map(|()| self)
    }

    /// The code here of each of a later part's curves.
    pub fn merge(&mut self, later: Self) -> Result<Vec<u32>> {
        let codes = self.groups.absorb(later.groups)?;
        memory::resize(&mut self.occurs, self.groups.end(), false)?;
        for (&code, occurs) in codes.iter().zip(later.occurs) {
            self.occurs[code as usize] |= occurs;
        }
        self.findings.merge(later.findings)?;
        of_each_class(&codes, self.classes.unwrap_or(1))
    }

    /// The keys of the curves that have rows, and each code's position among them. Where there are
    /// any keys, the position of the class is the last.
    pub fn sorted(self) -> Result<(GroupKeys, Vec<u32>)> {
        let (mut sorted, positions) = self.groups.sorted(&self.occurs)?;
        if let Some(classes) = self.classes.filter(|_| !sorted.keys.is_empty()) {
            let curves = 0..sorted.groups() * classes;
            for (_, each) in &mut sorted.keys {
                *each = memory::collect(curves.clone().map(|curve| each[curve / classes]))?;
            }
            let labels = memory::collect((0..classes).map(|class| Label::Int(class as i128)))?;
            sorted.keys.push((labels, memory::collect(curves.map(|at| (at % classes) as u32))?));
        }
        Ok((sorted, of_each_class(&positions, self.classes.unwrap_or(1))?))
    }
}

/// Turns each group's number into those of its curves, one for each class.
fn of_each_class(groups: &[u32], classes: usize) -> Result<Vec<u32>> {
    let curve = |group: u32, class| group.saturating_mul(classes as u32).saturating_add(class);
    let curves = |&group| (0..classes as u32).map(move |class| curve(group, class));
    memory::collect(groups.iter().flat_map(curves))
}
