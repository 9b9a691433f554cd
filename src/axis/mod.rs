//! The axes of a table. Each gives every row of a block a code: its position along the axis.

mod classes;
mod edges;
mod flag_table;
mod grid;
mod groups;
mod threshold;
mod two_classes;

pub use classes::{FoundClasses, ListedClasses};
pub use edges::Edges;
pub use groups::{GroupKeys, Groups};
pub use two_classes::TwoClasses;

use crate::base::label::Labels;
use crate::scan::{Inputs, Side};

#[derive(Clone, Copy)]
pub enum Codes<'b> {
    /// For two classes: the lowest bit of each byte.
    Flags(&'b [u8]),
    Numbers(&'b [u32]),
}

pub trait Axis: Side {
    /// Those of skipped rows may be anything.
    fn codes(&self) -> Codes<'_>;
    /// One more than the highest code so far.
    fn end(&self) -> usize;

    /// What the codes stand for, if the axis found that out from the rows.
    fn into_labels(self: Box<Self>) -> Option<Labels> {
        None
    }
}

/// What the predictions are, which decides the axes of the truth and of the prediction.
pub enum Predicts {
    TwoClasses,
    /// Scores, of which those from this threshold up are positive.
    Threshold(f64),
    /// Scores, in the bins between these descending thresholds.
    Grid(Vec<f64>),
    /// Any classes, or just those listed.
    Classes(Option<Labels>),
}

impl Predicts {
    pub fn axes<'a>(&'a self, inputs: &Inputs<'a>) -> [Box<dyn Axis + 'a>; 2] {
        let (truth, predicted) = (inputs.truth, inputs.prediction);
        let is_single = predicted.is_single_precision();
        let prediction: Box<dyn Axis> = match self {
            Self::TwoClasses => Box::new(TwoClasses::new(predicted)),
            &Self::Threshold(at) if is_single => {
                Box::new(threshold::Threshold::<f32>::new(predicted, at))
            }
            &Self::Threshold(at) => Box::new(threshold::Threshold::<f64>::new(predicted, at)),
            Self::Grid(grid) if is_single => Box::new(grid::Grid::<f32>::new(predicted, grid)),
            Self::Grid(grid) => Box::new(grid::Grid::<f64>::new(predicted, grid)),
            Self::Classes(listed) => {
                return [truth, predicted].map(|column| match listed {
                    Some(listed) => Box::new(ListedClasses::new(column, listed)) as Box<dyn Axis>,
                    None => Box::new(FoundClasses::new(column)),
                });
            }
        };
        [Box::new(TwoClasses::new(truth)), prediction]
    }

    /// The lengths of the two axes, unless the rows decide them.
    pub fn lengths(&self) -> Option<[usize; 2]> {
        match self {
            Self::TwoClasses | Self::Threshold(_) => Some([2, 2]),
            Self::Grid(grid) => Some([2, grid.len() + 1]),
            Self::Classes(listed) => listed.as_ref().map(|listed| [listed.end() - 1; 2]),
        }
    }

    /// The cost of counting a row, as the bytes of plain memory that take as long.
    pub fn row_bytes(&self) -> usize {
        match self {
            Self::TwoClasses | Self::Threshold(_) => 2,
            Self::Classes(_) => 16,
            Self::Grid(_) => 64,
        }
    }
}
