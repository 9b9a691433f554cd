use std::collections::BTreeMap;

use fastrand::Rng;
use fourfold::accumulator::{Accumulator, Sum};
use fourfold::base::error::Result;
use fourfold::table::{Index, Occupied};
use fourfold::tally::{Events, SLICES, Tally};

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
    let ids = [7, 3, 11];
    for seed in 0..20 {
        let rng = &mut Rng::with_seed(seed);
        // Dense and sparse in turn.
        let shape = [[3, 2, 3], [3, 100_000, 100_000]][seed as usize % 2];
        let (mut tally, mut events) = (Tally::<i64>::new([shape[1], shape[2]]), Vec::new());
        let (mut now, mut since_reset) = (0, 0);
        for _ in 0..400 {
            let pause = if rng.u8(..40) == 0 { rng.u64(SLICES - 1..SLICES + 2) } else { 0 };
            // Seed 0 stands for a tally without a window, whose time stays at zero.
            now += if seed == 0 { 0 } else { pause + rng.u64(..3) };
            let window = naive(&events[since_reset..], (now + 1).saturating_sub(SLICES));
            match rng.u8(..60) {
                0 => {
                    assert_eq!(sorted(tally.read(now, &ids, Events::Taken)), window, "seed {seed}");
                    since_reset = events.len();
                }
                1..15 => assert_eq!(sorted(tally.read(now, &ids, Events::Held)), window, "{seed}"),
                15..35 => {
                    let cell = shape.map(|end| end as u32 - rng.u32(1..3));
                    let (id, own) = (ids[cell[0] as usize], [0, cell[1], cell[2]]);
                    let is_known = events.iter().any(|event: &Event| event.1[0] == cell[0]);
                    assert_eq!(tally.add(now, id, own, ()).unwrap(), is_known);
                    events.extend(is_known.then_some((now, cell, 1)));
                }
                _ => {
                    let cell = || (shape.map(|end| end as u32 - rng.u32(1..3)), rng.i64(1..9));
                    let counts = Vec::from_iter(BTreeMap::from_iter(draw(3, cell)));
                    tally.merge(now, &ids, &Occupied::new(shape, counts.clone()).unwrap()).unwrap();
                    events.extend(counts.into_iter().map(|(cell, count)| (now, cell, count)));
                }
            }
            assert_eq!(sorted(tally.read(now, &ids, Events::Ever)), naive(&events, 0), "{seed}");
        }
    }
}

#[test]
fn an_event_from_a_clock_that_lags_joins_the_newest_slice() {
    let mut tally = Tally::new([2, 2]);
    for now in [10, 9, 9] {
        tally.merge(now, &[0], &Occupied::of_four([1, 0, 0, 0])).unwrap();
    }
    assert_eq!(sorted(tally.read(0, &[0], Events::Held)), [([0; 3], 3)].into());
    assert_eq!(sorted(tally.read(9 + SLICES, &[0], Events::Held)), [([0; 3], 3)].into());
    assert_eq!(sorted(tally.read(10 + SLICES, &[0], Events::Held)), [].into());
}

#[test]
fn merged_weights_age_out_with_their_slice() {
    let mut tally = Tally::<Sum>::new([2, 2]);
    let weights = vec![([0, 0, 1], Sum::from_value(2.0)), ([0, 1, 1], Sum::from_value(0.5))];
    let batch = Occupied::new([1, 2, 2], weights).unwrap();
    tally.merge(0, &[0], &batch).unwrap();
    tally.add(0, 0, [0, 1, 1], 0.25).unwrap();
    tally.merge(1, &[0], &batch).unwrap();
    let all = [([0, 0, 1], 4.0), ([0, 1, 1], 1.25)];
    let mut read = |now, events| occupied(&tally.read(now, &[0], events).unwrap());
    assert_eq!(read(1, Events::Held), all);
    assert_eq!(read(SLICES, Events::Held), occupied(&batch));
    assert_eq!(read(SLICES, Events::Ever), all);
}

#[test]
fn only_an_empty_group_is_evicted_and_it_leaves_with_its_events() {
    let mut tally = Tally::new([2, 2]);
    for now in 0..2 {
        tally.merge(now, &[now], &Occupied::of_four([0, 0, 0, 5])).unwrap();
    }
    assert!(tally.evict(SLICES - 1, None).unwrap().0.is_empty());
    let (ids, events) = tally.evict(SLICES, None).unwrap();
    assert_eq!((ids, events.cells()), (vec![0], &[([0, 1, 1], 5)][..]));
    assert!(!tally.add(SLICES, 0, [0; 3], ()).unwrap());
}
