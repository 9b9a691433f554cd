//! The axis of groups: one code for each combination of keys that occurs.
//!
//! The first two keys' codes are paired into one, that with the third key's, and so on. So memory
//! follows the combinations that occur, and never the product of the keys.

use hashbrown::HashMap;

use crate::base::error::{Error, Result};
use crate::base::label::{DROPPED, Label, Labels};
use crate::base::memory;
use crate::scan::Key;

#[derive(Default)]
pub struct Groups {
    /// Each key's labels, once its scan is over.
    labels: Vec<Labels>,
    pairings: Vec<Pairing>,
    codes: Vec<u32>,
}

/// The groups that have rows, sorted.
#[derive(Default)]
pub struct GroupKeys {
    /// For each key: its labels, sorted, and each group's position among them. A single key needs
    /// no positions.
    pub keys: Vec<(Vec<Label>, Vec<u32>)>,
}

impl GroupKeys {
    /// The groups of one key with these sorted labels.
    pub fn of_one(labels: Vec<Label>) -> Self {
        Self { keys: vec![(labels, Vec::new())] }
    }

    /// Without keys, all rows are one group.
    pub fn groups(&self) -> usize {
        self.keys.first().map_or(1, |(labels, positions)| labels.len().max(positions.len()))
    }
}

impl Groups {
    /// The code of each row of the block, none without keys; and one more than the highest so far.
    pub fn load<'b>(&'b mut self, keys: &'b [Key]) -> Result<(&'b [u32], usize)> {
        let [first, others @ ..] = keys else { return Ok((&[], 1)) };
        let mut end = first.reader.labels().end();
        if others.is_empty() {
            return Ok((first.reader.codes(), end));
        }
        self.pairings.resize_with(others.len(), Pairing::default);
        self.codes.clear();
        self.codes.extend_from_slice(first.reader.codes());
        for (pairing, Key { reader, .. }) in self.pairings.iter_mut().zip(others) {
            pairing.reserve([end, reader.labels().end()], reader.column().rows())?;
            pairing.pair(&mut self.codes, reader.codes())?;
            end = pairing.pairs.len();
        }
        Ok((&self.codes, end))
    }

    pub fn take_labels(&mut self, keys: Vec<Key>) {
        self.pairings.resize_with(keys.len().saturating_sub(1), Pairing::default);
        self.labels.extend(keys.into_iter().map(|key| key.reader.into_labels()));
    }

    pub fn has_keys(&self) -> bool {
        !self.labels.is_empty()
    }

    /// One more than the highest code.
    pub fn end(&self) -> usize {
        let single = self.labels.first().map_or(1, Labels::end);
        self.pairings.last().map_or(single, |pairing| pairing.pairs.len())
    }

    /// The code here of each code of `other`.
    pub fn absorb(&mut self, other: Self) -> Result<Vec<u32>> {
        let mut keys = self.labels.iter_mut().zip(other.labels);
        let Some((first, others)) = keys.next() else { return Ok(vec![0]) };
        let mut codes = first.absorb(others)?;
        let mut end = first.end();
        for ((labels, others), (pairing, other)) in
            keys.zip(self.pairings.iter_mut().zip(other.pairings))
        {
            let key_codes = labels.absorb(others)?;
            let side = |at: usize, codes: &[u32]| {
                memory::collect(other.pairs.iter().map(|pair| codes[pair[at] as usize]))
            };
            codes = side(0, &codes)?;
            pairing.reserve([end, labels.end()], codes.len())?;
            pairing.pair(&mut codes, &side(1, &key_codes)?)?;
            end = pairing.pairs.len();
        }
        Ok(codes)
    }

    /// The groups whose code occurs, and each code's position among them.
    pub fn sorted(mut self, occurs: &[bool]) -> Result<(GroupKeys, Vec<u32>)> {
        let Some(last_key) = self.labels.pop() else { return Ok((GroupKeys::default(), vec![0])) };
        let Some(Pairing { pairs, .. }) = self.pairings.pop() else {
            let (labels, positions) = last_key.sorted(occurs)?;
            let each = memory::collect(0..labels.len() as u32)?;
            return Ok((GroupKeys { keys: vec![(labels, each)] }, positions));
        };
        let occurring = || (0..).zip(&pairs).filter(|&(code, _)| occurs[code as usize]);
        let mut sides = [memory::zeroed(self.end())?, memory::zeroed(last_key.end())?];
        for (_, &[left, right]) in occurring() {
            (sides[0][left as usize], sides[1][right as usize]) = (true, true);
        }
        let (GroupKeys { mut keys }, lefts) = self.sorted(&sides[0])?;
        let (labels, rights) = last_key.sorted(&sides[1])?;
        let mut order: Vec<([u32; 2], u32)> = memory::collect(
            occurring()
                .map(|(code, pair)| ([lefts[pair[0] as usize], rights[pair[1] as usize]], code)),
        )?;
        order.sort_unstable_by_key(|&(pair, _)| joined(pair));
        for (_, each) in &mut keys {
            *each = memory::collect(order.iter().map(|([left, _], _)| each[*left as usize]))?;
        }
        keys.push((labels, memory::collect(order.iter().map(|&([_, right], _)| right))?));
        let mut positions = memory::repeated(DROPPED, pairs.len())?;
        (0..).zip(order).for_each(|(position, (_, code))| positions[code as usize] = position);
        Ok((GroupKeys { keys }, positions))
    }
}

fn joined([left, right]: [u32; 2]) -> u64 {
    u64::from(left) << 32 | u64::from(right)
}

/// Numbers pairs of codes in the order they are met.
#[derive(Default)]
struct Pairing {
    pairs: Vec<[u32; 2]>,
    codes: HashMap<u64, u32>,
    /// While the two sides' product is small, this has each pair's code, or [`DROPPED`] until it
    /// has been looked up.
    known: Vec<u32>,
    shape: [usize; 2],
}

impl Pairing {
    const MOST_KNOWN: usize = 1 << 20;

    fn reserve(&mut self, ends: [usize; 2], rows: usize) -> Result<()> {
        if ends[0] > self.shape[0] || ends[1] > self.shape[1] {
            self.shape = ends.map(usize::next_power_of_two);
            let cells = self.shape[0].saturating_mul(self.shape[1]);
            let is_small = cells <= Self::MOST_KNOWN.min(rows.saturating_mul(4));
            self.known = memory::repeated(DROPPED, if is_small { cells } else { 0 })?;
        }
        Ok(())
    }

    /// Replaces each left code with that of its pair.
    fn pair(&mut self, lefts: &mut [u32], rights: &[u32]) -> Result<()> {
        let (mut known, shift) = (std::mem::take(&mut self.known), self.shape[1].trailing_zeros());
        for (left, &right) in lefts.iter_mut().zip(rights) {
            *left = match known.get_mut((*left as usize) << shift | right as usize) {
                Some(&mut code) if code != DROPPED => code,
                Some(unknown) => {
                    *unknown = self.look_up([*left, right])?;
                    *unknown
                }
                None => self.look_up([*left, right])?,
            };
        }
        self.known = known;
        Ok(())
    }

    #[inline(never)]
    fn look_up(&mut self, pair: [u32; 2]) -> Result<u32> {
        self.codes.try_reserve(1)?;
        let next = i32::try_from(self.pairs.len()).or(Err(Error::OutOfMemory))? as u32;
        let code = *self.codes.entry(joined(pair)).or_insert(next);
        if code == next {
            memory::push(&mut self.pairs, pair)?;
        }
        Ok(code)
    }
}
