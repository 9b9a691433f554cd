//! Lists a score for each class as a sweep ranks it, so that two models' curves can be paired.

use super::Listed;
use crate::axis::{Predicts, each_class};
use crate::base::error::Result;
use crate::base::memory;
use crate::scan::Inputs;

/// The values become the first class's scores in all rows, then the second's, and so on.
pub fn with_class_scores(mut out: Listed, predicts: &Predicts, inputs: &Inputs) -> Result<Listed> {
    let Predicts::OneVsRest(listed, _) = predicts else { return Ok(out) };
    let (rows, classes) = (inputs.rows(), listed.end() - 1);
    let mut values: Vec<f64> = memory::zeroed(rows.saturating_mul(classes))?;
    let mut ends = memory::collect((0..classes).map(|class| class * rows))?;
    each_class::<f64, i64>(predicts, inputs, 0..rows, |part, _, _| {
        let end = &mut ends[part.class];
        values[*end..][..part.scores.len()].copy_from_slice(part.scores);
        *end += part.scores.len();
        Ok(())
    })?;
    out.codes[1].clear();
    Ok(Listed { values, ..out })
}
