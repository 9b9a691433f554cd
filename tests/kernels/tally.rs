use std::collections::BTreeMap;

use fastrand::Rng;
use fourfold::accumulator::Sum;
use fourfold::base::error::Result;
use fourfold::table::{Index, Occupied, Table};
use fourfold::tally::{SLICES, Tally};

use crate::support::{draw, occupied};

/// A slice, a cell and a count.
type Event = (u64, Index, i64);

fn naive(events: &[Event], oldest: u64) -> BTreeMap<Index, i64> {
    let mut cells = BTreeMap::new();
    for &(_, cell, count) in events.iter().filter(|event| event.0 >= oldest) {
        *cells.entry(cell).or_default() += count;
    }
    cells
}

fn sorted(cells: Result<Occupied<i64>>) -> BTreeMap<Index, i64> {
    cells.unwrap().cells().iter().copied().collect()
}

#[test]
fn follows_a_list_of_its_events() {
    for seed in 0..20 {
        let rng = &mut Rng::with_seed(seed);
        // Dense and sparse in turn.
        let shape = [[1, 2, 3], [1, 100_000, 100_000]][seed as usize % 2];
        let (mut tally, mut events) = (Tally::<i64>::new(shape), Vec::new());
        let (mut now, mut since_reset) = (0, 0);
        for _ in 0..400 {
            let pause = if rng.u8(..40) == 0 { rng.u64(SLICES - 1..SLICES + 2) } else { 0 };
            // Seed 0 stands for a tally without a window, whose time stays at zero.
            now += if seed == 0 { 0 } else { pause + rng.u64(..3) };
            let window = naive(&events[since_reset..], (now + 1).saturating_sub(SLICES));
            match rng.u8(..60) {
                0 => {
                    assert_eq!(sorted(tally.reset(now)), window, "seed {seed}");
                    since_reset = events.len();
                }
                1..15 => assert_eq!(sorted(tally.snapshot(now)), window, "seed {seed}"),
                _ => {
                    let mut position = |axis: usize| shape[axis] as u32 - rng.u32(1..3);
                    let cells = draw(3, || [0, position(1), position(2)]);
                    let counts = BTreeMap::from_iter(
                        cells.into_iter().skip(rng.usize(..4)).map(|cell| (cell, rng.i64(1..9))),
                    );
                    let mut table = Table::new(0);
                    let finished = Occupied::new(shape, Vec::from_iter(counts.clone())).unwrap();
                    table.merge(shape, &finished, [None; 3]).unwrap();
                    match rng.u8(..3) {
                        0 => tally.merge(now, &finished).unwrap(),
                        1 => tally.merge(now, &table).unwrap(),
                        _ => {
                            for (&cell, &count) in &counts {
                                (0..count).for_each(|_| tally.add(now, cell, ()).unwrap());
                            }
                        }
                    }
                    events.extend(counts.into_iter().map(|(cell, count)| (now, cell, count)));
                }
            }
            assert_eq!(sorted(tally.lifetime()), naive(&events, 0), "seed {seed}");
        }
    }
}

#[test]
fn an_event_from_a_clock_that_lags_joins_the_newest_slice() {
    let mut tally = Tally::new([1, 2, 2]);
    for now in [10, 9, 9] {
        tally.add(now, [0; 3], ()).unwrap();
    }
    assert_eq!(sorted(tally.snapshot(0)), [([0; 3], 3)].into());
    assert_eq!(sorted(tally.snapshot(9 + SLICES)), [([0; 3], 3)].into());
    assert_eq!(sorted(tally.snapshot(10 + SLICES)), [].into());
}

#[test]
fn merged_weights_age_out_with_their_slice() {
    let mut tally = Tally::<Sum>::new([1, 2, 2]);
    let batch = Occupied::new([1, 2, 2], vec![([0, 1, 1], 0.5), ([0, 0, 1], 2.0)]).unwrap();
    tally.add(0, [0, 1, 1], 0.25).unwrap();
    tally.merge(0, &batch).unwrap();
    tally.merge(1, &batch).unwrap();
    let all = [([0, 0, 1], 4.0), ([0, 1, 1], 1.25)];
    assert_eq!(occupied(&tally.snapshot(1).unwrap()), all);
    assert_eq!(occupied(&tally.snapshot(SLICES).unwrap()), batch.cells());
    assert_eq!(occupied(&tally.lifetime().unwrap()), all);
}
