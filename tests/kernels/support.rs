//! Lengths, random rows, and columns over them.

use bytemuck::Pod;
use fastrand::Rng;
use fourfold::accumulator::{Accumulator, Repeats, Sum, Value};
use fourfold::axis::{GroupKeys, Predicts};
use fourfold::base::error::{Error, Result};
use fourfold::base::label::{Label, Labels};
use fourfold::base::number::Kind::{self, *};
use fourfold::base::number::Real;
use fourfold::column::{Column, Reader, Source, Strided, Validity};
use fourfold::ranking::{Group, Ranked, Ranking, Ranks, Sample};
use fourfold::scan::{Amounts, BLOCK, Inputs, Rules};
use fourfold::table::{Filled, Index, Occupied, fill};

/// The bytes that are added up in single bytes before the sums are widened.
pub const STRETCH_BYTES: usize = 224 * 8;

pub const KINDS: [Kind; 12] = [Bool, I8, I16, I32, I64, U8, U16, U32, U64, F16, F32, F64];

pub fn around(edges: impl IntoIterator<Item = usize>) -> impl Iterator<Item = usize> {
    edges.into_iter().flat_map(|edge| edge - 1..=edge + 1)
}

/// Each side of a word, a vector, an unrolled loop, a stretch and a block.
pub fn lengths() -> impl Iterator<Item = usize> {
    around([1, 4, 8, 16, 32, 64, 128, 256, STRETCH_BYTES, BLOCK, 2 * BLOCK])
}

pub fn draw<T>(len: usize, value: impl FnMut() -> T) -> Vec<T> {
    std::iter::repeat_with(value).take(len).collect()
}

pub fn zeros_and_ones(rng: &mut Rng, len: usize) -> Vec<i64> {
    draw(len, || rng.i64(0..2))
}

/// Eighths, zero among them, whose sums are exact in any order.
pub fn eighths(rng: &mut Rng, len: usize) -> Vec<f64> {
    draw(len, || f64::from(rng.u8(..20)) / 8.0)
}

/// The values as items of a type, in native byte order unless `swapped`.
pub fn encoded(kind: Kind, swapped: bool, values: &[i64]) -> Vec<u8> {
    let mut bytes = Vec::new();
    for &value in values {
        let bits = match kind {
            F16 => half::f16::from_f64(value as f64).to_bits().into(),
            F32 => (value as f32).to_bits().into(),
            F64 => (value as f64).to_bits(),
            _ => value as u64,
        };
        let item = &mut bits.to_le_bytes()[..kind.width()];
        if swapped == cfg!(target_endian = "little") {
            item.reverse();
        }
        bytes.extend_from_slice(item);
    }
    bytes
}

/// Arrow's bits, after `offset` bits that are set.
pub fn packed(offset: usize, bits: &[bool]) -> Vec<u8> {
    let mut bytes = vec![0xFF; (offset + bits.len()).div_ceil(8)];
    for (at, &bit) in (offset..).zip(bits) {
        bytes[at / 8] ^= u8::from(!bit) << (at % 8);
    }
    bytes
}

pub fn numbers<T: Pod>(kind: Kind, values: &[T]) -> Source<'_> {
    let items = Strided::contiguous(bytemuck::cast_slice(values), kind.width());
    Source::Numbers { kind, swapped: false, items }
}

pub fn one_chunk<'a>(rows: usize, source: Source<'a>, validity: Validity<'a>) -> Column<'a> {
    let mut column = Column::default();
    column.push(rows, source, validity).unwrap();
    column
}

pub fn column<T: Pod>(kind: Kind, values: &[T]) -> Column<'_> {
    one_chunk(size_of_val(values) / kind.width(), numbers(kind, values), Validity::All)
}

/// Every row's label, loaded as codes in blocks of at most `block` rows.
pub fn read(column: &Column, block: usize) -> Result<Vec<Label>> {
    let (mut reader, mut labels) = (Reader::new(column), Vec::new());
    while labels.len() < column.rows() {
        let start = labels.len();
        reader.load_codes(start..column.chunk_end(start).min(start + block))?;
        labels.extend(reader.codes().iter().map(|&code| reader.labels().get(code).clone()));
    }
    Ok(labels)
}

#[track_caller]
pub fn assert_reads(column: &Column, expected: &[Label]) {
    for block in [1, 7, 45, BLOCK] {
        assert_rows(&read(column, block).unwrap(), expected);
    }
    for row in (0..expected.len()).step_by(expected.len() / 8 + 1) {
        assert_eq!(column.label(row).unwrap(), expected[row], "row {row} alone");
    }
}

/// Names the first row that differs, where `assert_eq!` would print them all.
#[track_caller]
pub fn assert_rows<T: PartialEq + std::fmt::Debug>(found: &[T], expected: &[T]) {
    assert_eq!(found.len(), expected.len(), "lengths");
    for (row, (left, right)) in found.iter().zip(expected).enumerate() {
        assert_eq!(left, right, "row {row} of {}", found.len());
    }
}

/// Inputs that own their rules, and leave it to the accumulator what their amounts are.
#[derive(Clone)]
pub struct Case<'a> {
    pub truth: &'a Column<'a>,
    pub prediction: &'a Column<'a>,
    pub amounts: Option<&'a Column<'a>>,
    pub keys: &'a [Column<'a>],
    pub rules: Rules,
}

pub fn inputs<'a>(truth: &'a Column, prediction: &'a Column) -> Case<'a> {
    Case { truth, prediction, amounts: None, keys: &[], rules: Rules::default() }
}

impl Case<'_> {
    pub fn of<M: Measured>(&self) -> Inputs<'_> {
        let Self { truth, prediction, keys, rules, .. } = self;
        let amounts = self.amounts.map_or(Amounts::Ones, M::amounts_in);
        Inputs { truth, prediction, amounts, keys, rules }
    }

    pub fn fill<M: Measured>(&self, predicts: &Predicts) -> Result<Filled<M>> {
        fill(predicts, &self.of::<M>())
    }
}

pub fn rank<F: Real, M: Measured, G: Group>(case: &Case) -> Result<Ranks<Ranking<F, M, G>>> {
    Ranking::new(&case.of::<M>(), &Sample::of_column(case.prediction)?)
}

pub fn int(value: i64) -> Label {
    Label::Int(value.into())
}

pub fn listed(classes: &[i64]) -> Predicts {
    let mut labels = Labels::default();
    for &class in classes {
        labels.intern(int(class)).unwrap();
    }
    Predicts::Classes(Some(labels))
}

pub fn occupied<M: Measured>(cells: &Occupied<M>) -> Vec<(Index, f64)> {
    cells.cells().iter().map(|&(index, cell)| (index, cell.value().to_f64())).collect()
}

/// The four cells of each group.
pub fn four_cells<M: Measured>(cells: &Occupied<M>) -> Vec<[f64; 4]> {
    let mut dense = vec![[M::default(); 4]; cells.shape()[0]];
    cells.write_dense(dense.as_flattened_mut());
    dense.into_iter().map(M::floats).collect()
}

/// The labels of each group.
pub fn names(groups: &GroupKeys) -> Vec<Vec<Label>> {
    let name = |group: usize| {
        groups.keys.iter().map(|(labels, each)| labels[each[group] as usize].clone()).collect()
    };
    (0..groups.groups()).map(name).collect()
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Argument {
    Truth,
    Prediction,
    Amounts,
    Key(usize),
}

#[track_caller]
pub fn fault<T>(outcome: Result<T>) -> (Argument, usize, Label) {
    let fault = match outcome.err() {
        Some(Error::Fault(fault)) => fault,
        other => panic!("expected a fault, not {other:?}"),
    };
    let argument = match fault.input {
        0 => Argument::Truth,
        1 => Argument::Prediction,
        2 => Argument::Amounts,
        input => Argument::Key(input - 3),
    };
    (argument, fault.row, fault.value)
}

pub fn is_malformed<T>(outcome: Result<T>) -> bool {
    matches!(outcome, Err(Error::Malformed(_)))
}

/// Lets one check serve counts, frequencies and weighted sums.
pub trait Measured: Accumulator<Value: Ranked> {
    fn amounts_in<'a>(column: &'a Column<'a>) -> Amounts<'a>;
    fn weights(rng: &mut Rng, len: usize) -> Vec<f64>;

    fn floats<const N: usize>(cells: [Self; N]) -> [f64; N] {
        cells.map(|cell| cell.value().to_f64())
    }
}

impl Measured for i64 {
    fn amounts_in<'a>(_: &'a Column<'a>) -> Amounts<'a> {
        Amounts::Ones
    }
    fn weights(_: &mut Rng, len: usize) -> Vec<f64> {
        vec![1.0; len]
    }
}

impl Measured for Repeats {
    fn amounts_in<'a>(column: &'a Column<'a>) -> Amounts<'a> {
        Amounts::Frequencies(column)
    }
    fn weights(rng: &mut Rng, len: usize) -> Vec<f64> {
        draw(len, || rng.u8(1..9).into())
    }
}

impl Measured for Sum {
    fn amounts_in<'a>(column: &'a Column<'a>) -> Amounts<'a> {
        Amounts::Weights(column)
    }
    fn weights(rng: &mut Rng, len: usize) -> Vec<f64> {
        eighths(rng, len)
    }
}
