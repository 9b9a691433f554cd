use std::collections::BTreeMap;

use fastrand::Rng;
use fourfold::tally::{Cells, SLICES, Tally};

use crate::support::draw;

/// A slice, a cell and a count.
type Event = (u64, u64, u64);

fn naive(events: &[Event], oldest: u64) -> BTreeMap<u64, u64> {
    let mut cells = BTreeMap::new();
    for &(_, cell, count) in events.iter().filter(|event| event.0 >= oldest) {
        *cells.entry(cell).or_default() += count;
    }
    cells
}

fn sorted(cells: fourfold::error::Result<Cells>) -> BTreeMap<u64, u64> {
    cells.unwrap().into_iter().collect()
}

#[test]
fn follows_a_list_of_its_events() {
    for seed in 0..20 {
        let rng = &mut Rng::with_seed(seed);
        let (mut tally, mut events) = (Tally::default(), Vec::new());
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
                    let counts = draw(rng.usize(..4), || (rng.u64(..6) << 31, rng.u64(1..9)));
                    tally.add(now, counts.iter().copied()).unwrap();
                    events.extend(counts.into_iter().map(|(cell, count)| (now, cell, count)));
                }
            }
            assert_eq!(sorted(tally.lifetime()), naive(&events, 0), "seed {seed}");
        }
    }
}

#[test]
fn an_event_from_a_clock_that_lags_joins_the_newest_slice() {
    let mut tally = Tally::default();
    tally.add(10, [(0, 1)].into_iter()).unwrap();
    tally.add(9, [(0, 2)].into_iter()).unwrap();
    assert_eq!(sorted(tally.snapshot(0)), [(0, 3)].into());
    assert_eq!(sorted(tally.snapshot(9 + SLICES)), [(0, 3)].into());
    assert_eq!(sorted(tally.snapshot(10 + SLICES)), [].into());
}
