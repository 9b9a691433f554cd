//! What every count returns: the cells, and what they stand for.

use pyo3::prelude::*;

/// `Counted` in `_core.pyi` describes the fields.
#[pyclass(frozen, get_all, module = "fourfold._core")]
pub struct Counted {
    pub cells: Py<PyAny>,
    pub options: Py<PyAny>,
    pub groups: Option<Py<PyAny>>,
    pub classes: Option<Py<PyAny>>,
    pub negative: Option<Py<PyAny>>,
    pub score_type: Option<Py<PyAny>>,
    pub has_plain_labels: bool,
}

#[pymethods]
impl Counted {
    #[new]
    #[pyo3(signature = (cells, options, groups = None, classes = None, negative = None, score_type = None))]
    fn new(
        cells: Py<PyAny>,
        options: Py<PyAny>,
        groups: Option<Py<PyAny>>,
        classes: Option<Py<PyAny>>,
        negative: Option<Py<PyAny>>,
        score_type: Option<Py<PyAny>>,
    ) -> Self {
        Self { cells, options, groups, classes, negative, score_type, has_plain_labels: false }
    }
}
