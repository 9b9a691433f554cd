//! An axis of a score for each class: a row's code is the first class with its highest score.

use std::ops::Range;

use super::{Axis, Codes};
use crate::base::cpu::{prefetch_ahead, vectorised};
use crate::base::error::Result;
use crate::base::number::{Float, Kind};
use crate::column::{Column, Matrix, Tile, Tiles};
use crate::scan::marks::{INVALID, MISSING, Marks};
use crate::scan::{Rules, Side};

/// A float that compares as an integer of its own width, which vectorises for every type.
pub trait Ordered: Float {
    type Key: Copy + Ord + Default;
    const INFINITY: Self::Key;

    /// Both zeros have one key, and every NaN lies above infinity.
    fn key(self) -> Self::Key;

    /// The highest key, in fewer steps than making each.
    fn highest(scores: &[Self]) -> Self::Key;

    /// Whether a score has this key, which is no NaN's.
    fn has_key(key: Self::Key) -> impl Fn(&Self) -> bool;
}

macro_rules! ordered {
    ($($type:ty: $key:ty),+) => {$(
        impl Ordered for $type {
            type Key = $key;
            const INFINITY: $key = <$type>::INFINITY.to_bits() as $key;

            #[inline(always)]
            fn key(self) -> $key {
                let bits = self.to_bits() as $key;
                let is_negative = bits <= <$type>::NEG_INFINITY.to_bits() as $key;
                if is_negative { <$key>::MIN.wrapping_sub(bits) } else { bits & <$key>::MAX }
            }

            #[inline(always)]
            fn highest(scores: &[Self]) -> $key {
                // As signed bits, positive floats are in order and negative ones in reverse.
                let (mut signed, mut unsigned) = (<$key>::MIN, 0);
                for score in scores {
                    signed = signed.max(score.to_bits() as $key);
                    unsigned = unsigned.max(score.to_bits());
                }
                if signed < 0 {
                    signed = scores.iter().fold(0, |least, score| least.min(score.to_bits() as $key));
                }
                let has_negative_nan = unsigned > <$type>::NEG_INFINITY.to_bits();
                if has_negative_nan { <$key>::MAX } else { Self::from_bits(signed as _).key() }
            }

            #[inline(always)]
            fn has_key(key: $key) -> impl Fn(&Self) -> bool {
                let bits = if key < 0 { <$key>::MIN.wrapping_sub(key) } else { key };
                let mask = if key == 0 { <$key>::MAX } else { -1 };
                move |score| score.to_bits() as $key & mask == bits
            }
        }
    )+};
}
ordered!(half::f16: i16, half::bf16: i16, f32: i32, f64: i64);

/// A row whose true class is among its `top` highest gets that class instead.
pub fn axis<'a>(column: &'a Column, classes: usize, top: usize) -> Result<Box<dyn Axis + 'a>> {
    let matrix = column.matrix(classes)?;
    let boxed = match matrix.native() {
        Some((Kind::F16, _)) => Highest::<half::f16>::boxed,
        Some((Kind::BF16, _)) => Highest::<half::bf16>::boxed,
        _ if column.is_single_precision() => Highest::<f32>::boxed,
        _ => Highest::<f64>::boxed,
    };
    Ok(boxed(column, matrix, top))
}

struct Highest<'a, T: Ordered> {
    column: &'a Column<'a>,
    classes: usize,
    tiles: Tiles<'a, T>,
    truth: Vec<u32>,
    top: u32,
    codes: Vec<u32>,
    /// The key of each row's highest score.
    keys: Vec<T::Key>,
    marks: Marks,
}

impl<'a, T: Ordered> Highest<'a, T> {
    fn boxed(column: &'a Column, matrix: &'a Matrix, top: usize) -> Box<dyn Axis + 'a> {
        let (classes, tiles) = (matrix.classes(), Tiles::new(matrix));
        let (truth, codes, keys, marks) = Default::default();
        let top = top.min(classes) as u32;
        Box::new(Self { column, classes, tiles, truth, top, codes, keys, marks })
    }
}

impl<T: Ordered> Side for Highest<'_, T> {
    fn meet(&mut self, truth: Codes) {
        self.truth.clear();
        if self.top > 1 {
            truth.append_to(&mut self.truth);
        }
    }

    fn load(&mut self, rows: Range<usize>, _: &Rules) -> Result<()> {
        self.codes.resize(rows.len(), 0);
        self.keys.resize(rows.len(), T::Key::default());
        let mut done = 0;
        while done < rows.len() {
            let tile = self.tiles.first_of(rows.start + done..rows.end)?;
            let part = done..done + tile.rows;
            done = part.end;
            let top = self.truth.get(part.clone()).map(|truth| (truth, self.top));
            find_highest(tile, top, &mut self.keys[part.clone()], &mut self.codes[part]);
        }
        vectorised!(self.marks.set(&self.keys, |key| {
            (u8::from(key > T::INFINITY) * MISSING) | (u8::from(key == T::INFINITY) * INVALID)
        }));
        Ok(())
    }

    fn codes(&self) -> Codes<'_> {
        Codes::Numbers(&self.codes)
    }

    fn column(&self) -> &Column<'_> {
        self.column
    }

    fn marks(&self) -> &Marks {
        &self.marks
    }
}

impl<T: Ordered> Axis for Highest<'_, T> {
    fn end(&self) -> usize {
        self.classes
    }
}

/// Each row's true class, which may be anything in a row that is skipped, and how many count.
type Top<'b> = Option<(&'b [u32], u32)>;

/// Writes each row's highest key and its class.
pub fn find_highest<T: Ordered>(tile: Tile<T>, top: Top, keys: &mut [T::Key], codes: &mut [u32]) {
    match tile.is_by_rows() {
        true => vectorised!(by_rows(tile, top, keys, codes)),
        false => vectorised!(by_classes(tile, top, keys, codes)),
    }
}

#[inline(always)]
fn by_rows<T: Ordered>(tile: Tile<T>, top: Top, keys: &mut [T::Key], codes: &mut [u32]) {
    // Only the stretch with the highest score is searched for it.
    let stretch = 4096 / size_of::<T>();
    for (at, (highest, code)) in keys.iter_mut().zip(codes).enumerate() {
        let (row, mut start) = (tile.row(at), 0);
        for (index, scores) in row.chunks(stretch).enumerate() {
            let key = T::highest(scores);
            if index == 0 || key > *highest {
                (*highest, start) = (key, index * stretch);
            }
        }
        // Memory would be idle during the search.
        prefetch_ahead(&row[..row.len().min(stretch)], size_of_val(row));
        *code = (start + first_with(*highest, &row[start..row.len().min(start + stretch)])) as u32;
        if let Some((truth, top)) = top
            && truth[at] != *code
            && let Some(own) = row.get(truth[at] as usize).map(|own| own.key())
        {
            let (before, after) = row.split_at(truth[at] as usize);
            if count(before, |key| key >= own) + count(after, |key| key > own) < top {
                *code = truth[at];
            }
        }
    }
}

/// Finds the first score with this key. A NaN, or another thread's write, can leave none: then 0.
#[inline(always)]
fn first_with<T: Ordered>(key: T::Key, scores: &[T]) -> usize {
    const LANES: usize = 64;
    let (is_it, mut start) = (T::has_key(key), 0);
    for part in scores.as_chunks::<LANES>().0 {
        if part.iter().fold(0u32, |found, score| found + u32::from(is_it(score))) > 0 {
            break;
        }
        start += LANES;
    }
    let mut first = u32::MAX;
    for (lane, score) in (0..).zip(&scores[start..scores.len().min(start + LANES)]) {
        first = first.min(if is_it(score) { lane } else { u32::MAX });
    }
    if first == u32::MAX { 0 } else { start + first as usize }
}

#[inline(always)]
fn count<T: Ordered>(scores: &[T], test: impl Fn(T::Key) -> bool) -> u32 {
    scores.iter().fold(0, |count, score| count + u32::from(test(score.key())))
}

#[inline(always)]
fn by_classes<T: Ordered>(tile: Tile<T>, top: Top, keys: &mut [T::Key], codes: &mut [u32]) {
    codes.fill(0);
    keys.iter_mut().zip(tile.class(0)).for_each(|(key, score)| *key = score.key());
    for class in 1..tile.classes {
        if tile.rows > 64 && class + 1 < tile.classes {
            prefetch_ahead(tile.class(class + 1), 0);
        }
        for ((highest, code), score) in keys.iter_mut().zip(&mut *codes).zip(tile.class(class)) {
            *code = (*code).max(u32::from(score.key() > *highest) * class as u32);
            *highest = (*highest).max(score.key());
        }
    }
    let Some((truth, top)) = top else { return };
    const LANES: usize = 64;
    for (part, (truth, codes)) in truth.chunks(LANES).zip(codes.chunks_mut(LANES)).enumerate() {
        let (start, mut own, mut ahead) = (part * LANES, [T::Key::default(); LANES], [0; LANES]);
        for (row, (own, &truth)) in own.iter_mut().zip(truth).enumerate() {
            *own = tile.get(start + row, (truth as usize).min(tile.classes - 1)).key();
        }
        for class in 0..tile.classes {
            let rows = ahead.iter_mut().zip(&own).zip(truth).zip(&tile.class(class)[start..]);
            for (((ahead, &own), &truth), score) in rows {
                let wins_tie = (score.key() == own) & ((class as u32) < truth);
                *ahead += u32::from((score.key() > own) | wins_tie);
            }
        }
        for ((code, &truth), ahead) in codes.iter_mut().zip(truth).zip(ahead) {
            *code = if ahead < top && truth < tile.classes as u32 { truth } else { *code };
        }
    }
}
