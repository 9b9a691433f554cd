//! Reads a column as the kernels do, and compares it with the rows that a target expects.

use arbitrary::Arbitrary;
use fourfold::base::cpu::InstructionSet;
use fourfold::base::error::Error;
use fourfold::base::label::Label;
use fourfold::base::number::Kind::{self, *};
use fourfold::column::{Column, Reader};

pub const INTEGERS: [Kind; 8] = [I8, I16, I32, I64, U8, U16, U32, U64];

#[derive(Clone, Debug)]
pub struct Row {
    /// `None` if the row is damaged, and must be refused.
    pub label: Option<Label>,
    /// Damage that lies under a null may be refused or passed over.
    pub hides_damage: bool,
}

impl Row {
    pub fn new(label: Option<Label>) -> Self {
        Self { label, hides_damage: false }
    }
}

/// An item's bytes as an unsigned number.
pub fn bits(item: &[u8], swapped: bool) -> u64 {
    let join = |bits, &byte| bits << 8 | u64::from(byte);
    match swapped == cfg!(target_endian = "little") {
        true => item.iter().fold(0, join),
        false => item.iter().rev().fold(0, join),
    }
}

pub fn integer(kind: Kind, bits: u64) -> i128 {
    match kind {
        I8 => (bits as i8).into(),
        I16 => (bits as i16).into(),
        I32 => (bits as i32).into(),
        I64 => (bits as i64).into(),
        _ => bits.into(),
    }
}

/// One of NumPy's `S` items.
pub fn padded_bytes(mut item: &[u8]) -> Label {
    while let [rest @ .., 0] = item {
        item = rest;
    }
    Label::Bytes(item.into())
}

/// One of NumPy's `U` items.
pub fn padded_unicode(item: &[u8], swapped: bool) -> Option<Label> {
    let mut text = Vec::new();
    for point in item.chunks_exact(4).map(|unit| bits(unit, swapped) as u32) {
        match point {
            0xD800..0xE000 => {
                text.extend([0xED, 0x80 + (point / 64 % 64) as u8, 0x80 + (point % 64) as u8])
            }
            _ => text.extend(char::from_u32(point)?.to_string().bytes()),
        }
    }
    Some(padded_bytes(&text))
}

#[derive(Arbitrary, Debug)]
pub struct Reading {
    instruction_set: u8,
    block: u8,
}

impl Reading {
    pub fn check(&self, column: &Column, expected: &[Row]) {
        let sets = Vec::from_iter(InstructionSet::available());
        sets[usize::from(self.instruction_set) % sets.len()].choose();
        assert_eq!(column.rows(), expected.len());
        let (mut reader, mut start) = (Reader::new(column), 0);
        while start < expected.len() {
            let end = column.chunk_end(start).min(start + 1 + usize::from(self.block));
            let rows = &expected[start..end];
            if let Err(error) = reader.load_codes(start..end) {
                assert!(matches!(error, Error::Malformed(_)), "{error:?}");
                assert!(
                    rows.iter().any(|row| row.label.is_none() || row.hides_damage),
                    "{error:?}"
                );
                return;
            }
            assert_eq!(reader.codes().len(), rows.len());
            for (&code, row) in reader.codes().iter().zip(rows) {
                assert_eq!(Some(reader.labels().get(code)), row.label.as_ref());
            }
            start = end;
        }
        if let Some(last) = expected.last() {
            assert_eq!(column.label(expected.len() - 1).ok(), last.label);
        }
    }
}
