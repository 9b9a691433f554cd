//! The axes of a table. Each gives every row of a block a code: its position along the axis.

mod aligned;
mod bins;
mod classes;
mod edges;
mod flag_table;
mod grid;
mod groups;
mod highest;
mod log_odds;
mod met;
mod one_vs_rest;
mod softmax;
mod threshold;
mod two_classes;

pub use aligned::{SLOTS_AN_EDGE, magnitude};
pub use bins::Probabilities;
pub use classes::{FoundClasses, ListedClasses};
pub use edges::Edges;
pub use groups::{GroupKeys, Groups};
pub use log_odds::Softmax;
pub use met::Met;
pub use one_vs_rest::{OfClass, each_class, each_score};
pub use softmax::SUM_TOLERANCE;
pub use two_classes::TwoClasses;

use self::grid::Grid;
use self::threshold::Threshold;
use crate::accumulator::Terms;
use crate::base::error::Result;
use crate::base::label::Labels;
pub use crate::scan::Codes;
use crate::scan::{Inputs, Scores, Side};

pub trait Axis: Side {
    /// One more than the highest code so far.
    fn end(&self) -> usize;

    /// What each row of probabilities brings to its cell.
    fn terms(&self) -> Terms<&[f64]> {
        Terms::default()
    }

    /// What the codes stand for, if the axis found that out from the rows.
    fn into_labels(self: Box<Self>) -> Option<Labels> {
        None
    }
}

/// What the predictions are, which decides the axes of the truth and of the prediction.
pub enum Predicts {
    TwoClasses,
    /// Scores, which are positive from a threshold up: the only one, or that of their column.
    Thresholds(Vec<f64>),
    /// Scores, in the bins between these descending thresholds. An exact ranking has none.
    Grid(Vec<f64>),
    /// Any classes, or just those listed.
    Classes(Option<Labels>),
    /// The listed classes, and after them one for any other prediction.
    ClassesOrOther(Labels),
    /// A score for each class. The highest is the prediction, or the truth if it is among this many.
    Highest(Labels, usize),
    /// A score for each class, and each class a group with such a grid.
    OneVsRest(Labels, Vec<f64>),
    Probabilities(Probabilities),
}

impl Predicts {
    /// The classes, if they are known before the rows.
    pub fn listed(&self) -> Option<&Labels> {
        match self {
            Self::Highest(listed, _) | Self::OneVsRest(listed, _) => Some(listed),
            Self::ClassesOrOther(listed) => Some(listed),
            Self::Classes(listed) => listed.as_ref(),
            Self::Probabilities(options) => options.classes.as_ref(),
            _ => None,
        }
    }

    pub fn axes<'a>(&'a self, inputs: &Inputs<'a>) -> Result<[Box<dyn Axis + 'a>; 2]> {
        let has_other = matches!(self, Self::ClassesOrOther(_));
        let of_labels = |column, is_prediction| -> Box<dyn Axis> {
            match (self, self.listed()) {
                (_, Some(listed)) => {
                    Box::new(ListedClasses::new(column, listed, has_other, is_prediction))
                }
                (Self::Classes(_), _) => Box::new(FoundClasses::new(column)),
                _ => Box::new(TwoClasses::new(column)),
            }
        };
        let (given, keys, scores) = (inputs.prediction, inputs.keys, inputs.rules.scores);
        let classes = self.listed().map(|listed| listed.end() - 1);
        let is_single = || given.is_single_precision();
        let prediction: Box<dyn Axis> = match self {
            Self::TwoClasses | Self::Classes(_) | Self::ClassesOrOther(_) => of_labels(given, true),
            Self::Thresholds(at) if is_single() => {
                Box::new(Threshold::<f32>::new(given, at, keys)?)
            }
            Self::Thresholds(at) => Box::new(Threshold::<f64>::new(given, at, keys)?),
            Self::Grid(grid) if is_single() => Box::new(Grid::<f32>::new(given, grid, scores)?),
            Self::Grid(grid) => Box::new(Grid::<f64>::new(given, grid, scores)?),
            Self::Highest(listed, top) => highest::axis(given, listed.end() - 1, *top)?,
            // These two axes only check the rows, whose scores `each_class` then reads.
            Self::OneVsRest(..) if matches!(scores, Scores::Probabilities | Scores::Logits) => {
                let logits = scores == Scores::Logits;
                Probabilities { edges: Vec::new(), logits, classes: None }.axis(given, classes)?
            }
            Self::OneVsRest(listed, _) => highest::axis(given, listed.end() - 1, 1)?,
            Self::Probabilities(options) => options.axis(given, classes)?,
        };
        Ok([of_labels(inputs.truth, false), prediction])
    }

    /// The lengths of the two axes, unless the rows decide them.
    pub fn lengths(&self) -> Option<[usize; 2]> {
        match self {
            Self::TwoClasses | Self::Thresholds(_) => Some([2, 2]),
            Self::Grid(grid) | Self::OneVsRest(_, grid) => Some([2, grid.len() + 1]),
            Self::Probabilities(options) => Some([1, options.edges.len() + 1]),
            Self::ClassesOrOther(listed) => Some([listed.end(); 2]),
            _ => self.listed().map(|listed| [listed.end() - 1; 2]),
        }
    }

    /// The cost of counting a row, as the bytes of plain memory that take as long.
    pub fn row_bytes(&self) -> usize {
        let classes = self.listed().map_or(0, |listed| listed.end() - 1);
        match self {
            Self::TwoClasses | Self::Thresholds(_) => 2,
            Self::Classes(_) | Self::ClassesOrOther(_) | Self::Highest(..) => 16,
            Self::Grid(_) => 64,
            Self::OneVsRest(..) => 64 * classes,
            Self::Probabilities(_) => 96 + 8 * classes,
        }
    }
}
