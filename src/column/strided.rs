//! Items of one width at any strides: the memory of a NumPy array, walked in row-major order.

use std::ops::Range;

use bytemuck::Pod;

use crate::base::cpu::vectorised;
use crate::base::error::{Error, Result};

#[derive(Clone, Copy)]
struct Axis {
    len: usize,
    stride: isize,
}

/// Invariant: each of the `len` items lies wholly inside `bytes`.
pub struct Strided<'a> {
    bytes: &'a [u8],
    /// The offset of the first item.
    first: usize,
    width: usize,
    len: usize,
    inner: Axis,
    /// The other axes, from the inside out.
    outer: Vec<Axis>,
}

impl<'a> Strided<'a> {
    /// The bytes that an array with items spans, as (bytes before its first item, all bytes).
    pub fn span(width: usize, shape: &[usize], strides: &[isize]) -> Option<(usize, usize)> {
        let (mut before, mut all) = (0usize, width);
        for (&len, &stride) in shape.iter().zip(strides) {
            let reach = len.checked_sub(1)?.checked_mul(stride.unsigned_abs())?;
            all = all.checked_add(reach)?;
            before += if stride < 0 { reach } else { 0 };
        }
        (shape.len() == strides.len() && isize::try_from(all).is_ok()).then_some((before, all))
    }

    /// `bytes` begins at the array's lowest address.
    pub fn new(bytes: &'a [u8], width: usize, shape: &[usize], strides: &[isize]) -> Result<Self> {
        if shape.contains(&0) {
            return Ok(Self::contiguous(&[], width));
        }
        let len = shape.iter().try_fold(1usize, |len, &axis| len.checked_mul(axis));
        let span = Self::span(width, shape, strides).filter(|&(_, all)| all <= bytes.len());
        let (Some(len), Some((first, _))) = (len, span) else {
            return Err(Error::Malformed("an array's strides lead outside its memory"));
        };
        let mut inner = None;
        let mut outer = Vec::new();
        for (&len, &stride) in shape.iter().zip(strides).rev().filter(|&(&len, _)| len > 1) {
            // An axis that carries on where the last one ends is the same axis.
            let carries_on = |last: &Axis| last.stride as i128 * last.len as i128 == stride as i128;
            match outer.last_mut().or(inner.as_mut()) {
                Some(last) if carries_on(last) => last.len *= len,
                Some(_) => outer.push(Axis { len, stride }),
                None => inner = Some(Axis { len, stride }),
            }
        }
        let inner = inner.unwrap_or(Axis { len: 1, stride: width as isize });
        Ok(Self { bytes, first, width, len, inner, outer })
    }

    pub fn contiguous(bytes: &'a [u8], width: usize) -> Self {
        let len = bytes.len().checked_div(width).unwrap_or(0);
        let inner = Axis { len, stride: width as isize };
        Self { bytes, first: 0, width, len, inner, outer: Vec::new() }
    }

    pub fn width(&self) -> usize {
        self.width
    }

    pub(super) fn holds(&self, rows: usize, width: usize) -> bool {
        rows <= self.len && width == self.width
    }

    pub(super) fn is_contiguous(&self) -> bool {
        self.outer.is_empty() && self.inner.stride == self.width as isize
    }

    /// The rows in place, if they are adjacent.
    pub fn in_place(&self, rows: Range<usize>) -> Option<&'a [u8]> {
        self.is_contiguous().then(|| &self.bytes[rows.start * self.width..rows.end * self.width])
    }

    /// Calls `visit` with the offset and length of each stretch along the innermost axis.
    #[inline(always)]
    fn runs(&self, rows: Range<usize>, mut visit: impl FnMut(usize, usize)) {
        assert!(rows.end <= self.len);
        let mut row = rows.start;
        let next = self.outer.first().copied().unwrap_or(Axis { len: 1, stride: 0 });
        while row < rows.end {
            let (mut rest, mut along) = (row / self.inner.len, row % self.inner.len);
            let lines = next.len - rest % next.len;
            let mut line = self.first;
            for axis in &self.outer {
                line = step(line, rest % axis.len, axis.stride);
                rest /= axis.len;
            }
            // Stepping along the next axis spares short lines the divisions above.
            for _ in 0..lines {
                let len = (self.inner.len - along).min(rows.end - row);
                visit(step(line, along, self.inner.stride), len);
                row += len;
                if row == rows.end {
                    break;
                }
                (line, along) = (step(line, 1, next.stride), 0);
            }
        }
    }

    /// Copies the rows from `start` on. `T` has the items' width.
    pub(super) fn gather<T: Pod>(&self, start: usize, out: &mut [T]) {
        let width = size_of::<T>();
        assert_eq!(width, self.width);
        let mut done = 0;
        self.runs(start..start + out.len(), |offset, len| {
            let out = &mut out[done..done + len];
            done += len;
            let stride = self.inner.stride;
            if len >= 32 && stride.unsigned_abs() == width {
                let lowest = offset.min(step(offset, len - 1, stride));
                bytemuck::cast_slice_mut(out).copy_from_slice(&self.bytes[lowest..][..len * width]);
                if stride < 0 {
                    vectorised!(out.reverse());
                }
            } else if stride == 0 {
                out.fill(bytemuck::pod_read_unaligned(&self.bytes[offset..][..width]));
            } else {
                for (index, slot) in out.iter_mut().enumerate() {
                    let item = self.bytes.as_ptr().wrapping_add(step(offset, index, stride));
                    // SAFETY: `runs` yields only items below `len`, which lie inside `bytes` by
                    // the invariant. `T` has their width, and any bits are a valid `Pod`.
                    *slot = unsafe { item.cast::<T>().read_unaligned() };
                }
            }
        });
    }

    /// Calls `visit` with each item's position among `rows`, and the bytes from that item on.
    #[inline(always)]
    pub fn try_each(
        &self,
        rows: Range<usize>,
        mut visit: impl FnMut(usize, &[u8]) -> Result<()>,
    ) -> Result<()> {
        let (mut done, mut outcome) = (0, Ok(()));
        self.runs(
            rows,
            #[inline(always)]
            |offset, len| {
                if outcome.is_err() {
                    return;
                }
                let (bytes, stride) = (self.bytes, self.inner.stride);
                for index in 0..len {
                    if let Err(error) = visit(done + index, &bytes[step(offset, index, stride)..]) {
                        outcome = Err(error);
                        return;
                    }
                }
                done += len;
            },
        );
        outcome
    }
}

#[inline(always)]
fn step(offset: usize, items: usize, stride: isize) -> usize {
    offset.wrapping_add_signed((items as isize).wrapping_mul(stride))
}
