//! The inner loops of comparisons and of clustered intervals.

use numpy::{PyReadonlyArray1, PyReadonlyArray2, PyUntypedArrayMethods};
use pyo3::prelude::*;

use super::arrays::filled;
use super::detach_if_long;
use crate::base::cpu::vectorised;
use crate::base::error::{Error, Result};
use crate::base::threads;
use crate::ranking::{self, ROW_BYTES};

/// A row of placements for each model's scores.
#[pyfunction]
pub fn placements<'py>(
    positive: PyReadonlyArray1<'py, bool>,
    models: Vec<PyReadonlyArray1<f64>>,
    frequencies: Option<PyReadonlyArray1<i64>>,
) -> PyResult<Bound<'py, PyAny>> {
    let (py, positive) = (positive.py(), positive.as_slice()?);
    let frequencies = frequencies.as_ref().map_or(Ok(&[][..]), |array| array.as_slice())?;
    let models =
        models.iter().map(|scores| Ok(scores.as_slice()?)).collect::<PyResult<Vec<_>>>()?;
    let bytes = models.len() * positive.len() * ROW_BYTES;
    filled(py, &[models.len(), positive.len()], |out| {
        let work = models.iter().zip(out.chunks_mut(positive.len().max(1)));
        detach_if_long(py, bytes, || {
            threads::for_each(threads::worth(bytes).min(models.len()), work, |(), (scores, out)| {
                ranking::placements(positive, scores, frequencies, out)
            })
        })
    })
}

/// Calls [`ranking::spreads`] with one or two rows of values.
#[pyfunction]
pub fn spreads(
    positive: PyReadonlyArray1<bool>,
    values: PyReadonlyArray2<f64>,
    frequencies: Option<PyReadonlyArray1<i64>>,
) -> PyResult<[[f64; 3]; 2]> {
    let frequencies = frequencies.as_ref().map_or(Ok(&[][..]), |array| array.as_slice())?;
    let (positive, values) = (positive.as_slice()?, values.as_slice()?);
    let models = values.split_at_checked(positive.len());
    let models = models.ok_or(Error::Malformed("the inputs differ in length"))?;
    Ok(ranking::spreads(positive, models.into(), frequencies))
}

/// A sparse matrix times the `weights`, which have a row for each unit and a column for each draw.
/// Each of the matrix's `entries` is a cell, a unit, and the rows that the unit has in the cell.
#[pyfunction]
pub fn weighted_cells<'py>(
    cells: usize,
    entries: (PyReadonlyArray1<i64>, PyReadonlyArray1<i64>, PyReadonlyArray1<f64>),
    weights: PyReadonlyArray2<'py, f64>,
) -> PyResult<Bound<'py, PyAny>> {
    let (py, draws, weights) = (weights.py(), weights.shape()[1], weights.as_slice()?);
    let (places, units, rows) =
        (entries.0.as_slice()?, entries.1.as_slice()?, entries.2.as_slice()?);
    filled(py, &[cells, draws], |out| {
        detach_if_long(py, rows.len() * draws, || {
            vectorised!(add_products(places, units, rows, weights, draws, out))
        })
    })
}

#[inline(always)]
fn add_products(
    places: &[i64],
    units: &[i64],
    rows: &[f64],
    weights: &[f64],
    draws: usize,
    out: &mut [f64],
) -> Result<()> {
    let span = |at: i64| {
        (at as usize).saturating_mul(draws)..(at as usize).saturating_add(1).saturating_mul(draws)
    };
    for ((&place, &unit), &rows) in places.iter().zip(units).zip(rows) {
        let both = out.get_mut(span(place)).zip(weights.get(span(unit)));
        let (sums, weights) = both.ok_or(Error::Malformed("a cell lies outside its table"))?;
        sums.iter_mut().zip(weights).for_each(|(sum, weight)| *sum += rows * weight);
    }
    Ok(())
}
