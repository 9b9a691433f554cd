//! Holds each kernel to a naive loop, with each instruction set, on one thread and on several.

mod classes;
mod fast_bits;
mod fast_labels;
mod fast_scores;
mod frequencies;
mod groups;
mod occupied;
mod ranking;
mod readers;
mod settings;
mod support;
mod tally;
mod text;
mod two_classes;
