//! A score for each class of each row, and its reader, which hands out a tile of rows at a time.

use std::ops::Range;

use super::{Column, Reader, Source, Strided, Values};
use crate::base::cpu::{AHEAD, prefetch_ahead, vectorised};
use crate::base::error::{Error, Result};
use crate::base::label::Label;
use crate::base::memory;
use crate::base::number::{Float, Kind, convert, with_numbers};

/// The scores have the axes (outer, class, inner), and the rows the axes (outer, inner).
pub struct Matrix<'a> {
    scores: Column<'a>,
    classes: usize,
    /// This is 1 where each row's scores lie together, and the number of rows for a list of columns.
    inner: usize,
}

impl<'a> Matrix<'a> {
    pub fn new(scores: Column<'a>, classes: usize, inner: usize) -> Result<Self> {
        match classes.checked_mul(inner) {
            Some(slab @ 1..) if scores.rows().is_multiple_of(slab) && classes < 1 << 31 => {
                Ok(Self { scores, classes, inner })
            }
            _ => Err(Error::Malformed("a matrix's scores do not fill its rows")),
        }
    }

    pub fn rows(&self) -> usize {
        self.scores.rows() / self.classes
    }

    pub fn classes(&self) -> usize {
        self.classes
    }

    /// Every score, at the position that [`Self::position`] gives.
    pub fn scores(&self) -> &Column<'a> {
        &self.scores
    }

    pub fn position(&self, row: usize, class: usize) -> usize {
        (row / self.inner * self.classes + class) * self.inner + row % self.inner
    }

    /// How many rows from this one on have each class's scores together. `None` if it is each
    /// row's scores that are together.
    pub fn run_from(&self, row: usize) -> Option<usize> {
        (self.inner > 1).then(|| self.inner - row % self.inner)
    }

    /// The type and the memory of scores that need no conversion.
    pub fn native(&self) -> Option<(Kind, &Strided<'a>)> {
        match self.scores.whole()? {
            Source::Numbers { kind, swapped: false, items } => Some((*kind, items)),
            _ => None,
        }
    }

    /// What an error shows of a row: that a score is missing, or else its highest.
    pub(super) fn label(&self, row: usize) -> Result<Label> {
        let (mut reader, mut highest) = (Reader::new(&self.scores), f64::NEG_INFINITY);
        for class in 0..self.classes {
            match reader.label(self.position(row, class))? {
                Label::Missing => return Ok(Label::Missing),
                score => highest = highest.max(score.as_float().unwrap_or(highest)),
            }
        }
        Ok(Label::from_float(highest))
    }
}

/// All the scores of some neighbouring rows. A null or masked score is NaN.
#[derive(Clone, Copy)]
pub struct Tile<'b, T> {
    pub rows: usize,
    pub classes: usize,
    scores: &'b [T],
    /// The distance from one class's scores to the next's, or `None` if each row's lie together.
    step: Option<usize>,
}

impl<'b, T: Copy> Tile<'b, T> {
    /// Whether to read it with [`Self::row`], and not with [`Self::class`].
    #[inline(always)]
    pub fn is_by_rows(&self) -> bool {
        self.step.is_none()
    }

    /// One row's score for each class.
    #[inline(always)]
    pub fn row(&self, row: usize) -> &'b [T] {
        debug_assert!(self.is_by_rows());
        &self.scores[row * self.classes..][..self.classes]
    }

    /// One class's score in each row.
    #[inline(always)]
    pub fn class(&self, class: usize) -> &'b [T] {
        debug_assert!(!self.is_by_rows());
        &self.scores[class * self.step.unwrap_or(0)..][..self.rows]
    }

    #[inline(always)]
    pub fn get(&self, row: usize, class: usize) -> T {
        self.scores[self.step.map_or(row * self.classes + class, |step| class * step + row)]
    }
}

/// No tile has more rows.
const TILE_ROWS: usize = 1024;
/// Shorter rows do not fill the vectors, so their tiles are turned to lie by class.
const SHORTEST_ROW: usize = 48;
const TURNED_ROWS: usize = 64;
/// The scores in a tile that is copied, unless its rows are too long for that.
const COPIED: usize = 32 << 10;

pub struct Tiles<'a, T> {
    matrix: &'a Matrix<'a>,
    /// All the scores, if they are adjacent and of this type.
    in_place: Option<&'a [T]>,
    reader: Reader<'a>,
    copied: Vec<T>,
    turned: Vec<T>,
}

impl<'a, T: Float> Tiles<'a, T> {
    pub fn new(matrix: &'a Matrix<'a>) -> Self {
        let in_place = matrix.native().filter(|&(kind, _)| kind == T::KIND);
        let in_place = in_place.and_then(|(_, items)| items.in_place(0..matrix.scores.rows()));
        Self {
            matrix,
            in_place: in_place.and_then(|bytes| bytemuck::try_cast_slice(bytes).ok()),
            reader: Reader::new(&matrix.scores),
            copied: Vec::new(),
            turned: Vec::new(),
        }
    }

    /// The tile that begins these rows. It holds at least one of them.
    pub fn first_of(&mut self, rows: Range<usize>) -> Result<Tile<'_, T>> {
        let Matrix { classes, inner, .. } = *self.matrix;
        let (first, most) = (self.matrix.position(rows.start, 0), rows.len().min(TILE_ROWS));
        if let Some(run) = self.matrix.run_from(rows.start) {
            let rows = most.min(run);
            if let Some(all) = self.in_place {
                return Ok(Tile { rows, classes, scores: &all[first..], step: Some(inner) });
            }
            let rows = rows.min(COPIED.div_ceil(classes));
            memory::resize(&mut self.copied, rows * classes, T::zeroed())?;
            for class in 0..classes {
                self.copy(first + class * inner, class * rows..(class + 1) * rows)?;
            }
            return Ok(Tile { rows, classes, scores: &self.copied, step: Some(rows) });
        }
        let rows = match self.in_place {
            _ if classes < SHORTEST_ROW => most.min(TURNED_ROWS),
            Some(_) => most,
            None => most.min(COPIED.div_ceil(classes)),
        };
        // Turning takes whole tiles, whatever lies past the last row.
        let len = classes * if classes < SHORTEST_ROW { TURNED_ROWS } else { rows };
        let scores = match self.in_place.and_then(|all| all.get(first..first + len)) {
            Some(scores) => scores,
            None => {
                memory::resize(&mut self.copied, len, T::zeroed())?;
                self.copy(first, 0..rows * classes)?;
                &self.copied[..len]
            }
        };
        if classes >= SHORTEST_ROW {
            return Ok(Tile { rows, classes, scores, step: None });
        }
        // A vector that straddles two cache lines takes twice as long.
        self.turned.resize(2 * len + 64, T::zeroed());
        let aligned = self.turned.as_ptr().align_offset(64).min(64);
        let (turned, spare) = self.turned[aligned..][..2 * len].split_at_mut(len);
        prefetch_ahead(scores, AHEAD.max(size_of_val(scores)));
        vectorised!(turn(scores, turned, spare));
        Ok(Tile { rows, classes, scores: turned, step: Some(TURNED_ROWS) })
    }

    /// Fills this part of the copy with the scores from `position` on.
    fn copy(&mut self, mut position: usize, part: Range<usize>) -> Result<()> {
        let mut rest = &mut self.copied[part];
        if let Some((_, items)) = self.matrix.native().filter(|&(kind, _)| kind == T::KIND) {
            items.gather(position, rest);
            return Ok(());
        }
        while !rest.is_empty() {
            let len = rest.len().min(self.matrix.scores.chunk_end(position) - position);
            let out;
            (out, rest) = rest.split_at_mut(len);
            self.reader.load(position..position + len)?;
            let Values::Numbers(kind, bytes) = self.reader.values() else {
                return Err(Error::Malformed("scores must be numbers"));
            };
            with_numbers!(kind, bytes, |values| vectorised!(convert(values, out)));
            for (out, &absent) in out.iter_mut().zip(self.reader.absent()) {
                *out = if absent == 0 { *out } else { T::from_f64(f64::NAN) };
            }
            position += len;
        }
        Ok(())
    }
}

/// Transposes [`TURNED_ROWS`] rows of any length. A riffle doubles each position, modulo the last,
/// so six of them take `row * classes + class` to `class * 64 + row`.
#[inline(always)]
fn turn<T: Copy>(scores: &[T], turned: &mut [T], spare: &mut [T]) {
    riffle(scores, spare);
    riffle(spare, turned);
    for _ in 1..TURNED_ROWS.ilog2() / 2 {
        riffle(turned, spare);
        riffle(spare, turned);
    }
}

/// Interleaves the two halves.
#[inline(always)]
fn riffle<T: Copy>(items: &[T], out: &mut [T]) {
    let (first, second) = items.split_at(items.len() / 2);
    for ((pair, &first), &second) in out.as_chunks_mut().0.iter_mut().zip(first).zip(second) {
        *pair = [first, second];
    }
}
