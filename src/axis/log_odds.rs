//! Each class's log odds under the softmax of a row of logits.
//!
//! These rank as the probabilities do, but never round to 0 or 1, where a confident model's would
//! all tie.

use crate::base::cpu::vectorised;
use crate::base::elementary::{FINE, exp, ln};
use crate::base::number::Real;
use crate::column::Tile;

/// What each row of a tile needs to turn one of its logits into log odds.
#[derive(Default)]
pub struct Softmax {
    highest: Vec<f64>,
    second: Vec<f64>,
    /// The sum of the odds of all classes but the highest, each against the second highest.
    rest: Vec<f64>,
    /// The odds of the second highest against the highest.
    odds: Vec<f64>,
}

impl Softmax {
    pub fn load<F: Real>(&mut self, tile: Tile<F>) {
        let Self { highest, second, rest, odds } = self;
        // The highest adds 1 to the rest below, so the sum starts from -1.
        for (row, start) in [(&mut *highest, f64::MIN), (second, f64::MIN), (rest, -1.0)] {
            row.clear();
            row.resize(tile.rows, start);
        }
        odds.resize(tile.rows, 0.0);
        let read = |class, logits: &mut [f64]| {
            (0..).zip(logits).for_each(|(row, logit)| *logit = tile.get(row, class).to_f64());
        };
        for class in 0..tile.classes {
            read(class, odds);
            vectorised!(for ((highest, second), &logit) in
                highest.iter_mut().zip(&mut *second).zip(&*odds)
            {
                (*highest, *second) = (highest.max(logit), second.max(highest.min(logit)));
            });
        }
        for class in 0..tile.classes {
            read(class, odds);
            vectorised!(
                for ((rest, &second), &logit) in rest.iter_mut().zip(&*second).zip(&*odds) {
                    *rest += exp::<FINE>(logit.min(second) - second);
                }
            );
        }
        for ((odds, second), highest) in odds.iter_mut().zip(second).zip(highest) {
            *odds = exp::<FINE>(*second - *highest);
        }
    }

    /// Replaces one logit of each row with its log odds.
    pub fn convert<F: Real>(&self, logits: &mut [F]) {
        let rows = self.highest.iter().zip(&self.second).zip(&self.rest).zip(&self.odds);
        vectorised!(for (logit, (((&highest, &second), &rest), &odds)) in
            logits.iter_mut().zip(rows)
        {
            let own = logit.to_f64();
            let between = odds * (rest - exp::<FINE>(own.min(second) - second)).max(0.0);
            let (rival, others, less_one) = match own == highest {
                true => (second, rest, rest - 1.0),
                false => (highest, 1.0 + between, between),
            };
            *logit = F::from_f64(((own - rival) - ln(others, less_one)).min(f64::MAX));
        });
    }
}
