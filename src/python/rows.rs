//! The entry points that give the checked rows back one by one, so that two models can be paired.

use numpy::IntoPyArray;
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;

use super::sources::Sources;
use super::spec::Spec;
use crate::axis::{Axis, Codes, FoundClasses, TwoClasses};
use crate::base::label::NO_LABEL;
use crate::base::memory;
use crate::base::threads::Output;
use crate::scan::marks::POSITIVE;
use crate::scan::{Reals, Scan, redirect};

type Object<'py> = Bound<'py, PyAny>;

/// The cost of writing a row out, in bytes of plain memory.
const ROW_BYTES: usize = 16;

/// The labels, and the position among them of each truth and prediction: 0 for a skipped row.
#[pyfunction]
pub fn class_rows<'py>(spec: &Spec, sources: Sources<'py>) -> PyResult<Object<'py>> {
    let (py, objects) = (sources.py(), spec.objects());
    let (labels, [truth, predicted]) =
        sources.run((&spec.rules, &objects), ROW_BYTES, |inputs| {
            inputs.plan(ROW_BYTES, Output::Table)?;
            let mut rows =
                [memory::with_capacity(inputs.rows())?, memory::with_capacity(inputs.rows())?];
            let [mut truth, mut prediction] =
                [inputs.truth, inputs.prediction].map(|column| Box::new(FoundClasses::new(column)));
            let mut scan = Scan::new(inputs, 0..inputs.rows());
            while scan.advance(&mut *truth, &mut *prediction)? {
                for (rows, codes) in rows.iter_mut().zip([truth.codes(), prediction.codes()]) {
                    let (Codes::Numbers(codes), start) = (codes, rows.len()) else { continue };
                    rows.extend_from_slice(codes);
                    redirect(&mut rows[start..], &scan.skipped, NO_LABEL);
                }
            }
            let mut labels = truth.into_labels().unwrap_or_default();
            let shared = labels.absorb(prediction.into_labels().unwrap_or_default())?;
            rows[1].iter_mut().for_each(|code| *code = shared[*code as usize]);
            Ok((labels, rows))
        })?;
    let labels = objects.tuple(py, (0..labels.end() as u32).map(|code| labels.get(code)))?;
    (labels, truth.into_pyarray(py), predicted.into_pyarray(py)).into_bound_py_any(py)
}

/// Whether each row is positive, its score (NaN for a skipped row), and the negative label.
#[pyfunction]
pub fn scored_rows<'py>(spec: &Spec, sources: Sources<'py>) -> PyResult<Object<'py>> {
    let (py, objects) = (sources.py(), spec.objects());
    let (positive, scores, negative) =
        sources.run((&spec.rules, &objects), ROW_BYTES, |inputs| {
            inputs.plan(ROW_BYTES, Output::Table)?;
            let mut positive: Vec<bool> = memory::with_capacity(inputs.rows())?;
            let mut scores: Vec<f64> = memory::with_capacity(inputs.rows())?;
            let (mut truth, mut given) =
                (TwoClasses::new(inputs.truth), Reals::scores(inputs.prediction));
            let mut scan = Scan::new(inputs, 0..inputs.rows());
            while scan.advance(&mut truth, &mut given)? {
                let start = scores.len();
                positive.extend(truth.flags().iter().map(|flags| flags & POSITIVE != 0));
                scores.extend_from_slice(given.values());
                redirect(&mut scores[start..], &scan.skipped, f64::NAN);
            }
            Ok((positive, scores, scan.findings().negative))
        })?;
    let negative = objects.optional(py, &negative)?;
    (positive.into_pyarray(py), scores.into_pyarray(py), negative).into_bound_py_any(py)
}
