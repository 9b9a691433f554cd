//! The process-wide settings: threads and vector instructions.

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::base::cpu::InstructionSet;

#[pyfunction]
pub fn threads() -> usize {
    crate::base::threads::limit()
}

#[pyfunction]
pub fn set_threads(limit: usize) {
    crate::base::threads::set_limit(limit);
}

#[pyfunction]
pub fn set_parallel_bytes(bytes: usize) -> usize {
    crate::base::threads::set_parallel_bytes(bytes)
}

#[pyfunction]
pub fn instruction_set() -> &'static str {
    InstructionSet::current().name()
}

#[pyfunction]
pub fn instruction_sets() -> Vec<&'static str> {
    InstructionSet::available().map(InstructionSet::name).collect()
}

#[pyfunction]
pub fn use_instruction_set(name: &str) -> PyResult<()> {
    match InstructionSet::available().any(|set| set.name() == name && set.choose()) {
        true => Ok(()),
        false => Err(PyValueError::new_err(format!(
            "name={name:?} is not among this CPU's instruction sets: {:?}",
            instruction_sets()
        ))),
    }
}
