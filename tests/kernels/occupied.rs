use std::collections::BTreeMap;

use fastrand::Rng;
use fourfold::accumulator::{Accumulator, Value};
use fourfold::base::label::DROPPED;
use fourfold::table::{Occupied, Shape};

use crate::support::*;

fn drawn<V: Value>(rng: &mut Rng, shape: Shape, len: usize, value: fn(i64) -> V) -> Occupied<V> {
    let cells = draw(len, || (shape.map(|end| rng.u32(..end as u32)), value(rng.i64(1..1000))));
    let mut cells = Vec::from_iter(BTreeMap::from_iter(cells));
    rng.shuffle(&mut cells);
    Occupied::new(shape, cells).unwrap()
}

fn check_sums<V: Value>(value: fn(i64) -> V) {
    let rng = &mut Rng::with_seed(1);
    for shape in [[1, 2, 2], [5, 3, 9], [3000, 2, 2], [1, 100_000, 100_000]] {
        for count in 0..5 {
            let parts = draw(count, || {
                let own = shape.map(|end| rng.usize(1..=end.min(40)));
                let moves = [0, 1, 2].map(|axis| {
                    let is_moved = rng.bool();
                    let to =
                        || if rng.u8(..9) == 0 { DROPPED } else { rng.u32(..shape[axis] as u32) };
                    is_moved.then(|| draw(own[axis], to))
                });
                (drawn(rng, own, 200, value), moves)
            });
            let mut expected = BTreeMap::new();
            for (part, moves) in &parts {
                for &(index, rows) in part.cells() {
                    let to = |axis: usize| {
                        moves[axis].as_ref().map_or(index[axis], |to| to[index[axis] as usize])
                    };
                    *expected.entry([0, 1, 2].map(to)).or_insert(0.0) += rows.to_f64();
                }
            }
            expected.retain(|index, _| !index.contains(&DROPPED));
            let parts =
                parts.iter().map(|(part, moves)| (part, moves.each_ref().map(Option::as_deref)));
            let add = |sum: &mut V::Total, rows| sum.add(Accumulator::from_value(rows));
            let sum = Occupied::sum(shape, parts, add).unwrap().finished();
            let found = sum.cells().iter().map(|&(index, rows)| (index, rows.to_f64()));
            assert_rows(&Vec::from_iter(found), &Vec::from_iter(expected));
        }
    }
}

#[test]
fn sums_tables_that_are_moved_joined_or_dropped() {
    check_sums(|rows| rows);
    check_sums(|rows| rows as f64 / 8.0);
}

#[test]
fn refuses_a_table_or_a_move_outside_the_sum() {
    let part = Occupied::new([1, 2, 3], vec![([0, 1, 2], 1i64)]).unwrap();
    for moves in [None, Some(&[0, 1][..]), Some(&[0, 1, 2])] {
        assert!(is_malformed(Occupied::sum(
            [1, 2, 2],
            [(&part, [None, None, moves])].into_iter(),
            i64::add
        )));
    }
}

fn check_per_class<V: Value>(value: fn(i64) -> V) {
    let rng = &mut Rng::with_seed(9);
    for (classes, groups) in (1..12).flat_map(|classes| [(classes, 1), (classes, 20)]) {
        let table = drawn(rng, [groups, classes, classes], 30, value);
        for every_class in [true, false] {
            let (mut expected, mut starts) = (Vec::new(), vec![0]);
            for group in 0..groups as u32 {
                for class in 0..classes as u32 {
                    let mut cells = [0.0; 4];
                    for &([_, truth, predicted], rows) in
                        table.cells().iter().filter(|cell| cell.0[0] == group)
                    {
                        cells[2 * usize::from(truth == class) + usize::from(predicted == class)] +=
                            rows.to_f64();
                    }
                    expected.extend((every_class || cells[1..] != [0.0; 3]).then_some(cells));
                }
                starts.push(expected.len() as i64);
            }
            let found = table.per_class(every_class).unwrap();
            assert_eq!(found.starts, starts);
            assert_eq!(
                Vec::from_iter(found.cells.iter().map(|cells| cells.map(V::to_f64))),
                expected
            );
        }
    }
}

#[test]
fn per_class_counts_each_class_against_the_rest() {
    check_per_class(|rows| rows);
    check_per_class(|rows| rows as f64);
}

#[test]
fn per_class_keeps_light_true_negatives_beside_a_heavy_class() {
    let table = Occupied::new([1, 2, 2], vec![([0, 0, 0], 1e30), ([0, 1, 1], 0.1)]).unwrap();
    assert_eq!(table.per_class(true).unwrap().cells[0], [0.1, 0.0, 0.0, 1e30]);
}

#[test]
fn refuses_a_cell_outside_the_table_or_given_twice() {
    for index in [[0, 0, 2], [0, 2, 0], [1, 0, 0], [0, 1, 1]] {
        assert!(is_malformed(Occupied::new([1, 2, 2], vec![([0, 1, 1], 1i64), (index, 1)])));
    }
}
