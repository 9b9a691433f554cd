//! Describes a caller's buffers as a sequence of rows, without copying them.
//!
//! Another thread may write to those buffers during a count. Rust does not define such a race, and
//! only a copy could rule it out. So no value that was read from them is trusted on a second read,
//! and in practice the write can change the counts but not crash.

mod bits;
mod encoder;
mod keys;
mod matrix;
mod reader;
mod strided;
mod text;
mod two_texts;

use std::ops::Range;

pub use bits::Bits;
pub use encoder::Encoder;
pub(crate) use encoder::{likely_distinct, offsets_from};
pub use matrix::{Matrix, Tile, Tiles};
pub use reader::{Reader, Values};
pub use strided::Strided;
pub use text::Text;

use crate::base::error::{Error, Result};
use crate::base::label::Label;
use crate::base::memory;
use crate::base::number::Kind;

/// Rows that only their owner can read, such as Python objects.
pub trait Foreign: Sync {
    /// Writes the code of each row from `start` on.
    fn encode(&self, start: usize, codes: &mut [u32], encoder: &mut Encoder) -> Result<()>;
}

pub enum Source<'a> {
    Numbers {
        kind: Kind,
        swapped: bool,
        items: Strided<'a>,
    },
    Bits(Bits<'a>),
    Text(Text<'a>),
    /// Each index picks a row of `values`. A negative one is missing.
    Dictionary {
        kind: Kind,
        indices: Strided<'a>,
        values: Box<Column<'a>>,
    },
    Foreign(&'a dyn Foreign),
}

pub enum Validity<'a> {
    All,
    /// A set bit is a present value, as in Arrow.
    Present(Bits<'a>),
    /// A byte that is not zero is a missing value, as in a masked array.
    Masked(Strided<'a>),
}

struct Chunk<'a> {
    start: usize,
    end: usize,
    source: Source<'a>,
    validity: Validity<'a>,
    /// Chunks with the same number have the same dictionary.
    dictionary: usize,
}

#[derive(Default)]
pub struct Column<'a> {
    chunks: Vec<Chunk<'a>>,
    /// A column whose rows have a score for each class has this in place of chunks.
    matrix: Option<Box<Matrix<'a>>>,
}

impl<'a> Column<'a> {
    pub fn of_matrix(matrix: Matrix<'a>) -> Self {
        Self { chunks: Vec::new(), matrix: Some(Box::new(matrix)) }
    }

    /// The rows' scores, if each has one for this many classes.
    pub fn matrix(&self, classes: usize) -> Result<&Matrix<'a>> {
        let matrix = self.matrix.as_deref().filter(|matrix| matrix.classes() == classes);
        matrix.ok_or(Error::Malformed("the scores are not one for each class"))
    }

    /// Appends a chunk, once its buffers are seen to hold that many rows.
    pub fn push(&mut self, rows: usize, source: Source<'a>, validity: Validity<'a>) -> Result<()> {
        let source_fits = match &source {
            Source::Numbers { kind, items, .. } => items.holds(rows, kind.width()),
            Source::Dictionary { kind, indices, .. } => {
                indices.holds(rows, kind.width()) && !kind.is_float()
            }
            Source::Bits(bits) => bits.holds(rows),
            Source::Text(text) => text.holds(rows),
            Source::Foreign(_) => true,
        };
        let validity_fits = match &validity {
            Validity::All => true,
            Validity::Present(bits) => bits.holds(rows),
            Validity::Masked(mask) => mask.holds(rows, 1),
        };
        let start = self.rows();
        match start.checked_add(rows) {
            _ if rows == 0 => Ok(()),
            Some(end) if source_fits && validity_fits => memory::push(
                &mut self.chunks,
                Chunk { start, end, source, validity, dictionary: start },
            ),
            _ => Err(Error::Malformed("a buffer is shorter than its rows")),
        }
    }

    /// Notes that the last chunk has the dictionary of the one before, so that it is read once.
    pub fn share_last_dictionary(&mut self) {
        if let [.., before, last] = &mut self.chunks[..] {
            last.dictionary = before.dictionary;
        }
    }

    pub fn rows(&self) -> usize {
        let of_matrix = || self.matrix.as_deref().map_or(0, Matrix::rows);
        self.chunks.last().map_or_else(of_matrix, |chunk| chunk.end)
    }

    /// Whether reading needs the owner, and so must stay on the calling thread.
    pub fn is_foreign(&self) -> bool {
        self.chunks.iter().any(|chunk| match &chunk.source {
            Source::Foreign(_) => true,
            Source::Dictionary { values, .. } => values.is_foreign(),
            _ => false,
        })
    }

    /// The type in which its numbers meet a threshold.
    pub fn kind(&self) -> Kind {
        if let Some(matrix) = &self.matrix {
            return matrix.scores().kind();
        }
        let kinds = self.chunks.iter().map(|chunk| match chunk.source {
            Source::Numbers { kind, .. } => kind,
            _ => Kind::Bool,
        });
        let has_floats = kinds.clone().any(Kind::is_float);
        kinds.reduce(Kind::common).filter(|_| has_floats).unwrap_or(Kind::F64)
    }

    /// Whether `f32` holds every value.
    pub fn is_single_precision(&self) -> bool {
        self.kind().is_narrow_float()
    }

    /// The time to read a row, as the bytes of plain memory that take as long.
    pub fn row_bytes(&self) -> usize {
        if let Some(matrix) = &self.matrix {
            return matrix.classes() * matrix.scores().row_bytes();
        }
        self.chunks.first().map_or(0, |chunk| match &chunk.source {
            Source::Numbers { kind, items, .. } if items.is_contiguous() => kind.width(),
            Source::Numbers { .. } => 12,
            Source::Bits(_) => 2,
            Source::Dictionary { .. } => 24,
            Source::Text(_) => 48,
            Source::Foreign(_) => 96,
        })
    }

    /// The end of the chunk that holds `row`. A block must not reach past it.
    pub fn chunk_end(&self, row: usize) -> usize {
        self.chunks.get(self.chunk_index(row)).map_or_else(|| self.rows(), |chunk| chunk.end)
    }

    /// Where the rows come from, if they are one chunk with no missing value.
    pub fn whole(&self) -> Option<&Source<'a>> {
        match &self.chunks[..] {
            [Chunk { source, validity: Validity::All, .. }] => Some(source),
            _ => None,
        }
    }

    /// The memory of these rows, where they are adjacent numbers of one chunk; otherwise none.
    pub fn memory_of(&self, rows: Range<usize>) -> &'a [u8] {
        let Some(Chunk { start, end, source: Source::Numbers { items, .. }, .. }) =
            self.chunks.get(self.chunk_index(rows.start))
        else {
            return &[];
        };
        items.in_place(rows.start - start..rows.end.min(*end) - start).unwrap_or_default()
    }

    pub fn label(&self, row: usize) -> Result<Label> {
        self.matrix.as_ref().map_or_else(|| Reader::new(self).label(row), |all| all.label(row))
    }

    fn chunk_index(&self, row: usize) -> usize {
        self.chunks.partition_point(|chunk| chunk.end <= row)
    }
}
