//! Holds each kernel to a naive loop, with each instruction set, on one thread and on several.

mod allocator;
mod binary;
mod confusion;
mod plain;
mod plain_scores;
mod readers;
mod settings;
mod support;
mod sweep;
mod tally;
mod text;
