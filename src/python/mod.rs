//! The binding, `fourfold._core`: checked views of Python's containers, the GIL, and errors.

mod arrays;
mod arrow;
mod arrow_lists;
mod cells;
mod clock;
mod counted;
mod curves;
mod distributions;
mod errors;
mod few;
mod objects;
mod pins;
mod ratios;
mod sequences;
mod settings;
mod sources;
mod spec;
mod tables;
mod tally;
mod uncertainty;

use pyo3::marker::Ungil;
use pyo3::prelude::*;

/// Less work than reading this much memory is over before another thread could use the GIL, and
/// getting it back can take a whole switch interval.
const DETACH_BYTES: usize = 512 << 10;

/// Runs `work`, letting other Python threads run meanwhile if it is long enough.
fn detach_if_long<T: Ungil>(py: Python, bytes: usize, work: impl FnOnce() -> T + Ungil) -> T {
    if bytes < DETACH_BYTES { work() } else { py.detach(work) }
}

#[pymodule(gil_used = false)]
mod _core {
    use pyo3::prelude::*;

    /// PyO3 and rust-numpy look some things up once, under a lock. A child forked while another
    /// thread holds one would wait forever, so they are all looked up now.
    #[pymodule_init]
    fn look_up_early(module: &Bound<PyModule>) -> PyResult<()> {
        module.py().get_type::<pyo3::panic::PanicException>();
        super::arrays::collected(module.py(), &[1], [0i64]).map(drop)
    }

    #[pymodule_export]
    use super::{
        arrays::rounded,
        arrow::{Arrow, read_arrow},
        counted::Counted,
        curves::Curves,
        distributions::beta_tails,
        errors::{Fault, check_total},
        ratios::{best_ratio, mean_ratio, ratios},
        settings::{
            instruction_set, instruction_sets, set_parallel_bytes, set_threads, threads,
            use_instruction_set,
        },
        spec::Spec,
        tables::Table,
        tally::Tally,
        uncertainty::{placements, spreads, weighted_cells},
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
    #[pymodule_export]
    const MOST_BINS: usize = crate::curves::MOST_BINS;
    #[pymodule_export]
    const MOST_WEIGHT: f64 = crate::accumulator::MOST_WEIGHT;
    #[pymodule_export]
    const SUM_TOLERANCE: f64 = crate::axis::SUM_TOLERANCE;
}
