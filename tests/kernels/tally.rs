use std::collections::BTreeMap;

use fastrand::Rng;
use fourfold::accumulator::{Accumulator, Less, Sum};
use fourfold::table::{Growing, Index, Occupied};
use fourfold::tally::{Events, Tally};

use crate::support::{draw, occupied};

const WINDOW: i64 = 60;

/// A step of time, a cell and a count.
type Event = (i64, Index, i64);

fn naive(events: &[Event], oldest: i64) -> BTreeMap<Index, i64> {
    let mut cells = BTreeMap::new();
    for &(_, cell, count) in events.iter().filter(|event| event.0 >= oldest) {
        *cells.entry(cell).or_default() += count;
    }
    cells
}

/// The cells of all groups, each with its group's id as its first position.
fn read<A: Less>(tally: &mut Tally<Growing<A>>, events: Events) -> Occupied<A> {
    let mut reading = tally.reading(None, events, i64::MIN..i64::MAX, None).unwrap();
    tally.seal(&reading);
    while !tally.read_on(&mut reading).unwrap() {}
    let (places, table) = reading.finish();
    let cells = table.cells().iter().map(|&([group, truth, predicted], cell)| {
        ([places[group as usize].0 as u32, truth, predicted], cell)
    });
    Occupied::new([3, table.shape()[1], table.shape()[2]], cells.collect()).unwrap()
}

fn counts(tally: &mut Tally<Growing<i64>>, events: Events) -> BTreeMap<Index, i64> {
    read(tally, events).cells().iter().copied().collect()
}

#[test]
fn follows_a_list_of_its_events() {
    for seed in 0..20 {
        let rng = &mut Rng::with_seed(seed);
        // Dense and sparse tables take turns.
        let shape = [[3, 2, 3], [3, 100_000, 100_000]][seed as usize % 2];
        let mut tally = Tally::new([shape[1], shape[2]], WINDOW);
        tally.admit(&[0, 1, 2]).unwrap();
        let (mut events, mut now, mut since_reset) = (Vec::new(), 0, 0);
        for _ in 0..400 {
            let pause = if rng.u8(..40) == 0 { rng.i64(WINDOW - 1..WINDOW + 2) } else { 0 };
            now += pause + rng.i64(0..3);
            tally.advance(now);
            let window = naive(&events[since_reset..], now + 1 - WINDOW);
            let any_cell = |rng: &mut Rng| shape.map(|end| end as u32 - rng.u32(1..3));
            match rng.u8(..60) {
                0 => {
                    assert_eq!(counts(&mut tally, Events::Held), window, "seed {seed}");
                    tally.take(None);
                    since_reset = events.len();
                }
                1..15 => assert_eq!(counts(&mut tally, Events::Held), window, "seed {seed}"),
                15..35 => {
                    let cell = any_cell(rng);
                    assert!(tally.add((cell[0].into(), now), cell, 1).unwrap());
                    events.push((now, cell, 1));
                }
                _ => {
                    let cells = draw(3, || (any_cell(rng), rng.i64(1..9)));
                    let cells = Vec::from_iter(BTreeMap::from_iter(cells));
                    let table = Occupied::new(shape, cells.clone()).unwrap();
                    assert!(tally.merge(&[0, 1, 2].map(|id| (id, now)), &table).unwrap());
                    events.extend(cells.into_iter().map(|(cell, count)| (now, cell, count)));
                }
            }
            assert_eq!(counts(&mut tally, Events::Ever), naive(&events, 0), "seed {seed}");
        }
    }
}

#[test]
fn merged_weights_age_out_with_their_step() {
    let mut tally = Tally::new([2, 2], WINDOW);
    let weights = vec![([0, 0, 1], Sum::from_value(2.0)), ([0, 1, 1], Sum::from_value(0.5))];
    let batch = Occupied::new([1, 2, 2], weights).unwrap();
    tally.admit(&[0]).unwrap();
    assert!(tally.merge(&[(0, 0)], &batch).unwrap());
    assert!(tally.add((0, 0), [0, 1, 1], Sum::from_value(0.25)).unwrap());
    assert!(tally.merge(&[(0, 1)], &batch).unwrap());
    let all = [([0, 0, 1], 4.0), ([0, 1, 1], 1.25)];
    assert_eq!(occupied(&read(&mut tally, Events::Held)), all);
    tally.advance(WINDOW);
    assert_eq!(occupied(&read(&mut tally, Events::Held)), occupied(&batch));
    assert_eq!(occupied(&read(&mut tally, Events::Ever)), all);
}

#[test]
fn only_an_empty_group_is_evicted_and_it_leaves_with_its_events() {
    let mut tally = Tally::<Growing<i64>>::new([2, 2], WINDOW);
    tally.admit(&[0, 1]).unwrap();
    for id in 0..2 {
        assert!(tally.merge(&[(id, id as i64)], &Occupied::of_four([0, 0, 0, 5])).unwrap());
    }
    tally.advance(WINDOW - 1);
    assert!(tally.evict(vec![0, 1]).unwrap().0.is_empty());
    tally.advance(WINDOW);
    let (places, events) = tally.evict(vec![0, 1]).unwrap();
    assert_eq!((places, events.cells()), (vec![(0, 0)], &[([0, 1, 1], 5)][..]));
    assert!(!tally.add((0, WINDOW), [0; 3], 1).unwrap());
}
