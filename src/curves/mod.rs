//! Finished curves: for each group, the four cells at each threshold where they change.
//!
//! Every kind of sweep ends in this form, so adding and picking curves is written once.

mod auto;
mod bins;
mod grid;
mod guide;
mod sketch;
mod source;
mod tied;

use std::ops::Range;

pub use auto::fill;
pub use bins::MOST_BINS;
pub use sketch::{Binned, Sketch};
pub use source::{Area, Source, exact};

use crate::accumulator::{ByClass, Cells};
use crate::base::error::{Error, Result};
use crate::base::label::DROPPED;
use crate::base::memory;
use crate::ranking::Ranked;

#[derive(Clone, Copy, Default)]
pub struct Point<V> {
    pub threshold: f64,
    /// The highest score of the rows that this threshold is the first to reach. Only an "auto"
    /// curve has one above the threshold.
    pub highest: f64,
    pub cells: Cells<V>,
}

impl<V> Point<V> {
    #[inline(always)]
    pub fn new(threshold: f64, cells: Cells<V>) -> Self {
        Self { threshold, highest: threshold, cells }
    }
}

/// Each group's thresholds descend. Rows may lie below the last, as they do on a grid.
pub struct Curves<V> {
    totals: Vec<ByClass<V>>,
    /// Where each group's points start, and last their end.
    starts: Vec<usize>,
    points: Vec<Point<V>>,
}

/// One group of [`Curves`].
#[derive(Clone, Copy)]
pub struct Curve<'c, V> {
    pub totals: ByClass<V>,
    pub points: &'c [Point<V>],
}

impl<V: Ranked> Curve<'_, V> {
    /// The cells at a threshold that reaches just this many points.
    #[inline]
    fn after(&self, points: usize) -> Cells<V> {
        match points.checked_sub(1) {
            Some(last) => self.points[last].cells,
            None => [self.totals[0], V::default(), self.totals[1], V::default()],
        }
    }

    fn at(&self, threshold: f64) -> Cells<V> {
        self.after(self.points.partition_point(|point| point.threshold >= threshold))
    }
}

impl<V: Ranked> Curves<V> {
    pub fn new(totals: Vec<ByClass<V>>, starts: Vec<usize>, points: Vec<Point<V>>) -> Result<Self> {
        let fits = starts.len() == totals.len() + 1
            && starts.is_sorted()
            && (starts[0], starts[totals.len()]) == (0, points.len());
        let curves = fits.then_some(Self { totals, starts, points });
        curves.ok_or(Error::Malformed("its curves do not fit its arrays"))
    }

    fn empty() -> Self {
        Self { totals: Vec::new(), starts: vec![0], points: Vec::new() }
    }

    /// Makes the points since the last group a group of their own.
    fn end_group(&mut self, totals: ByClass<V>) -> Result<()> {
        memory::push(&mut self.totals, totals)?;
        memory::push(&mut self.starts, self.points.len())
    }

    fn span(&self, group: usize) -> Range<usize> {
        self.starts[group]..self.starts[group + 1]
    }

    fn curve(&self, group: usize) -> Curve<'_, V> {
        Curve { totals: self.totals[group], points: &self.points[self.span(group)] }
    }

    pub fn each(&self) -> impl ExactSizeIterator<Item = Curve<'_, V>> + Clone {
        (0..self.totals.len()).map(|group| self.curve(group))
    }

    pub fn points(&self) -> &[Point<V>] {
        &self.points
    }

    /// These groups, in this order.
    pub fn picked(&self, groups: &[u32]) -> Result<Self> {
        let mut picked = Self::empty();
        for &group in groups {
            if group as usize >= self.totals.len() {
                return Err(Error::Malformed("a group lies outside its table"));
            }
            let Curve { totals, points } = self.curve(group as usize);
            memory::reserve(&mut picked.points, points.len())?;
            picked.points.extend_from_slice(points);
            picked.end_group(totals)?;
        }
        Ok(picked)
    }

    /// The same curves with other cells, such as weights in place of counts.
    pub fn map<W: Ranked>(&self, convert: impl Fn(V) -> W) -> Result<Curves<W>> {
        let points = self.points.iter();
        Ok(Curves {
            totals: memory::collect(self.totals.iter().map(|totals| totals.map(&convert)))?,
            starts: memory::copied(&self.starts)?,
            points: memory::collect(points.map(|&Point { threshold, highest, cells }| Point {
                threshold,
                highest,
                cells: cells.map(&convert),
            }))?,
        })
    }

    /// The curves on another scale that never reverses their order. Points that meet become one.
    pub fn rescaled(&self, scale: impl Fn(f64) -> f64) -> Result<Self> {
        let mut rescaled = Self::empty();
        memory::reserve(&mut rescaled.points, self.points.len())?;
        for Curve { totals, points } in self.each() {
            let start = rescaled.points.len();
            for point in points {
                let ([threshold, highest], cells) =
                    ([point.threshold, point.highest].map(&scale), point.cells);
                match rescaled.points[start..].last_mut() {
                    Some(last) if last.threshold <= highest => {
                        (last.threshold, last.cells) = (threshold.min(last.threshold), cells);
                    }
                    _ => rescaled.points.push(Point { threshold, highest, cells }),
                }
            }
            rescaled.end_group(totals)?;
        }
        Ok(rescaled)
    }

    /// Adds curves, each to the one of `groups` that it names, or to none if that is [`DROPPED`].
    pub fn sum<'c>(groups: usize, parts: impl Iterator<Item = (u32, Curve<'c, V>)>) -> Result<Self>
    where
        V: 'c,
    {
        let mut parts =
            memory::collect(parts.filter(|&(group, _)| group != DROPPED).zip(0usize..))?;
        parts.sort_unstable_by_key(|&((group, _), order)| (group, order));
        let owners = memory::collect(parts.iter().map(|&((group, _), _)| group))?;
        let curves = memory::collect(parts.into_iter().map(|((_, curve), _)| curve))?;
        V::checked_total(curves.iter().flat_map(|curve| curve.totals))?;
        if owners.last().is_some_and(|&last| last as usize >= groups) {
            return Err(Error::Malformed("a table lies outside their sum"));
        }
        let (mut sum, mut start) = (Self::empty(), 0);
        for group in 0..groups as u32 {
            let end = start + owners[start..].iter().take_while(|&&owner| owner == group).count();
            let totals = add_all(&curves[start..end], &mut sum.points)?;
            sum.end_group(totals)?;
            start = end;
        }
        sum.points.shrink_to_fit();
        Ok(sum)
    }
}

/// Appends the points of the sum, and returns its totals. Halving keeps many curves from costing
/// their number times their points.
fn add_all<V: Ranked>(curves: &[Curve<V>], out: &mut Vec<Point<V>>) -> Result<ByClass<V>> {
    let nothing = Curve { totals: ByClass::default(), points: &[] };
    if curves.len() <= 2 {
        let [first, second] = [0, 1].map(|at| curves.get(at).copied().unwrap_or(nothing));
        return add_two(first, second, out);
    }
    let (earlier, later) = curves.split_at(curves.len().div_ceil(2));
    let (mut first, mut second) = (Vec::new(), Vec::new());
    let first = Curve { totals: add_all(earlier, &mut first)?, points: &first };
    let second = Curve { totals: add_all(later, &mut second)?, points: &second };
    add_two(first, second, out)
}

/// Cells are added and never subtracted, so a small sum of weights keeps its digits.
fn add_two<V: Ranked>(
    first: Curve<V>,
    second: Curve<V>,
    out: &mut Vec<Point<V>>,
) -> Result<ByClass<V>> {
    memory::reserve(out, first.points.len() + second.points.len())?;
    let cells_after = |reached: [usize; 2]| -> Cells<V> {
        let (own, other) = (first.after(reached[0]), second.after(reached[1]));
        std::array::from_fn(|cell| own[cell] + other[cell])
    };
    let (mut reached, mut before) = ([0; 2], cells_after([0; 2]));
    while reached != [first.points.len(), second.points.len()] {
        // A curve that has ended gives NaN, which `max` passes over and which equals nothing.
        let points = [first.points.get(reached[0]), second.points.get(reached[1])];
        let next = points.map(|point| point.map_or(f64::NAN, |point| point.threshold));
        let threshold = next[0].max(next[1]);
        if threshold.is_nan() {
            return Err(Error::Malformed("a threshold is no number"));
        }
        reached = [0, 1].map(|side| reached[side] + usize::from(next[side] == threshold));
        let cells = cells_after(reached);
        if !V::IS_WHOLE && cells == before {
            continue;
        }
        let met = points.into_iter().flatten().filter(|point| point.threshold == threshold);
        let highest = met.fold(threshold, |highest, point| highest.max(point.highest));
        out.push(Point { threshold, highest, cells });
        before = cells;
    }
    Ok([0, 1].map(|class| first.totals[class] + second.totals[class]))
}
