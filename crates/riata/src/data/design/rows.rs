//! Some of a design's rows.

use std::ops::Range;

/// The rows to gather.
#[derive(Clone, Debug)]
pub(crate) enum Rows<'a> {
    Span(Range<usize>),
    Listed(&'a [usize]),
}

impl Rows<'_> {
    pub fn len(&self) -> usize {
        match self {
            Self::Span(span) => span.len(),
            Self::Listed(rows) => rows.len(),
        }
    }

    #[inline(always)]
    pub fn at(&self, place: usize) -> usize {
        match self {
            Self::Span(span) => span.start + place,
            Self::Listed(rows) => rows[place],
        }
    }

    pub(super) fn part(&self, places: Range<usize>) -> Self {
        match self {
            Self::Span(span) => Self::Span(span.start + places.start..span.start + places.end),
            Self::Listed(rows) => Self::Listed(&rows[places]),
        }
    }

    /// Where a row is among these, which must be rising.
    #[inline(always)]
    pub(super) fn place_of(&self, row: usize) -> Option<usize> {
        match self {
            Self::Span(span) => span.contains(&row).then(|| row - span.start),
            Self::Listed(rows) => rows.binary_search(&row).ok(),
        }
    }
}
