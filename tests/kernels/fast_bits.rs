use fastrand::Rng;
use fourfold::axis::Predicts;
use fourfold::column::{Bits, Source, Validity};
use fourfold::fast;

use crate::settings::with_each_instruction_set;
use crate::support::*;

#[test]
fn counts_bits_at_each_offset_and_length() {
    with_each_instruction_set(|| {
        let rng = &mut Rng::with_seed(1);
        for len in (1..140).chain(around([512, 4096])) {
            for offsets in (0..17).flat_map(|at| [[at, at], [at, at + 8], [at, at + 3]]) {
                // The bits before and after the rows are random too.
                let bytes = offsets.map(|offset| draw((offset + len).div_ceil(8), || rng.u8(..)));
                let bit = |side: usize, row: usize| {
                    let at = offsets[side] + row;
                    usize::from(bytes[side][at / 8] >> (at % 8) & 1)
                };
                let mut expected = [0; 4];
                (0..len).for_each(|row| expected[2 * bit(0, row) + bit(1, row)] += 1);
                let [truth, predicted] = [0, 1].map(|side| {
                    let bits = Bits { bytes: &bytes[side], offset: offsets[side] };
                    one_chunk(len, Source::Bits(bits), Validity::All)
                });
                let inputs = inputs(&truth, &predicted);
                let found = fast::four_cells(&Predicts::TwoClasses, &inputs.of::<i64>());
                let is_aligned = offsets[0] % 8 == offsets[1] % 8;
                assert_eq!(found, is_aligned.then_some(expected), "{len} rows from {offsets:?}");
                let filled = inputs.fill::<i64>(&Predicts::TwoClasses).unwrap();
                assert_eq!(four_cells(&filled.cells), [i64::floats(expected)]);
            }
        }
    });
}

#[test]
fn gives_up_at_nulls_or_another_positive_label() {
    let bits = || Bits { bytes: &[0b0110], offset: 0 };
    let whole = one_chunk(4, Source::Bits(bits()), Validity::All);
    let with_nulls = one_chunk(4, Source::Bits(bits()), Validity::Present(bits()));
    let mut flipped = inputs(&whole, &whole);
    (flipped.rules.positive, flipped.rules.negative) = (int(0), None);
    for inputs in [inputs(&whole, &with_nulls), inputs(&with_nulls, &whole), flipped] {
        assert_eq!(fast::four_cells(&Predicts::TwoClasses, &inputs.of::<i64>()), None);
    }
}
