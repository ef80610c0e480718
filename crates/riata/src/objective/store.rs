//! Reading shifted columns: in place where storage allows, else from one copy shared by all folds.

use std::ops::Range;
use std::sync::Arc;

use super::tile::Tile;
use crate::data::design::{Column, Rows, Shifted};
use crate::linalg::empty_sums;
use crate::objective::Problem;
use crate::runtime::Reservation;

/// The values that a tile's vectors may have between them, and stay in the first-level cache.
const TILE_VALUES: usize = 3072;

/// Copies may take this many values, or a quarter of the input's if that is more.
const KEPT_VALUES: usize = 8 << 20;

/// Fewer packed columns than this do not repay the tables that their products are read from.
pub(super) const FEWEST_TABULATED: usize = 256;

/// Clones share the tables of columns, until one of them keeps a copy.
#[derive(Clone)]
pub(crate) struct Store<'a> {
    problem: &'a Problem<'a>,
    sources: Arc<Vec<Source<'a>>>,
    /// Apart from the sources, so that they stay in cache.
    lengths: Arc<[u32]>,
    kept: Vec<(Vec<f64>, Arc<Reservation>)>,
    room: usize,
    is_all_in_place: bool,
}

#[derive(Clone, Copy)]
enum Source<'a> {
    InPlace(Column<'a>),
    Kept { batch: usize, start: usize },
    Gathered,
}

impl<'a> Store<'a> {
    pub fn new(problem: &'a Problem<'a>) -> Self {
        let source = |&Shifted { column, shift }: &Shifted| match problem.design.in_place(column) {
            Some(column) if shift == 0.0 => Source::InPlace(column),
            _ => Source::Gathered,
        };
        let intercept = Source::InPlace(Column::Sparse { rows: &[], values: &[] });
        let sources: Vec<Source> =
            std::iter::once(intercept).chain(problem.layout.columns[1..].iter().map(source)).collect();
        let length = |source: &Source| match source {
            Source::InPlace(Column::Sparse { rows, .. }) => rows.len() as u32,
            _ => u32::try_from(problem.height()).unwrap_or(u32::MAX),
        };
        Self {
            problem,
            is_all_in_place: sources.iter().all(|source| matches!(source, Source::InPlace(_))),
            lengths: sources.iter().map(length).collect(),
            sources: sources.into(),
            kept: Vec::new(),
            room: KEPT_VALUES.max(if problem.design.has_packed() { 0 } else { problem.design.stored() / 4 }),
        }
    }

    /// Spans that cover the rows, for use with so many vectors. Sparse columns are not cut, as finding the cuts costs too much.
    pub fn spans(&self, vectors: usize) -> impl ExactSizeIterator<Item = Range<usize>> + Clone + use<> {
        let height = self.problem.height();
        let rows = if self.problem.is_sparse() { height } else { (TILE_VALUES / vectors.max(1)).clamp(256, 1024) };
        // An even number shares out better between threads.
        let count = if height <= rows { 1 } else { height.div_ceil(rows).next_multiple_of(2) };
        let length = height.div_ceil(count).next_multiple_of(8);
        (0..height).step_by(length).map(move |start| start..(start + length).min(height))
    }

    /// The same for a pass that reads each value once, where cutting short columns would only slow memory down.
    pub fn long_spans(&self, vectors: usize) -> impl ExactSizeIterator<Item = Range<usize>> + Clone + use<> {
        self.spans(if self.problem.height() <= 1024 { 1 } else { vectors })
    }

    /// Copies, while there is room, those of the columns that would be gathered at every use.
    pub fn keep(&mut self, places: &[usize]) {
        let height = self.problem.height();
        let mut wanted = self.to_gather(places);
        wanted.truncate(self.room / height);
        if wanted.is_empty() {
            return;
        }
        let Some(reservation) = self.problem.memory.reserve_if_spare(8 * wanted.len() * height) else { return };
        let mut values = vec![0.0; wanted.len() * height];
        self.gather(&wanted, 0..height, &mut values);
        for (index, place) in wanted.into_iter().enumerate() {
            Arc::make_mut(&mut self.sources)[place] = Source::Kept { batch: self.kept.len(), start: index * height };
        }
        self.room -= values.len();
        self.kept.push((values, reservation.into()));
    }

    fn to_gather(&self, places: &[usize]) -> Vec<usize> {
        let places = if self.is_all_in_place { &[] } else { places };
        places.iter().copied().filter(|&place| matches!(self.sources[place], Source::Gathered)).collect()
    }

    fn gather(&self, places: &[usize], span: Range<usize>, out: &mut [f64]) {
        let columns: Vec<Shifted> = places.iter().map(|&place| self.problem.layout.columns[place]).collect();
        self.problem.design.gather(&columns, &Rows::Span(span.clone()), out, span.len());
    }

    pub fn tile<'b>(&'b self, places: &[usize], span: Range<usize>, scratch: &'b mut Vec<f64>) -> Tile<'b> {
        let gathered = self.to_gather(places);
        if !gathered.is_empty() {
            scratch.resize(scratch.len().max(gathered.len() * span.len()), 0.0);
            self.gather(&gathered, span.clone(), scratch);
        }
        let whole = span.len() == self.problem.height();
        let mut gathered = scratch.chunks(span.len());
        let columns = places.iter().map(|&place| match self.sources[place] {
            Source::InPlace(column) if whole => column,
            Source::InPlace(Column::Dense(values)) => Column::Dense(&values[span.clone()]),
            Source::InPlace(Column::Sparse { rows, values }) => {
                let [first, end] =
                    [span.start, span.end].map(|edge| rows.partition_point(|&row| (row as usize) < edge));
                Column::Sparse { rows: &rows[first..end], values: &values[first..end] }
            }
            Source::Kept { batch, start } => Column::Dense(&self.kept[batch].0[start..][span.clone()]),
            Source::Gathered => Column::Dense(gathered.next().expect("the scratch holds every gathered column")),
        });
        Tile { columns: columns.collect(), span }
    }

    /// The products of the columns, or of their squares, with each vector in turn.
    pub fn products(&self, places: &[usize], is_squared: bool, vectors: &[&[f64]]) -> Vec<f64> {
        let design = &self.problem.design;
        let column = |place: usize| self.problem.layout.columns[place].column;
        if !design.has_packed() || places.len() < FEWEST_TABULATED {
            return self.products_by_tile(places, is_squared, vectors);
        }
        let runs = places.chunk_by(|&a, &b| a > 0 && design.is_packed(column(a)) == design.is_packed(column(b)));
        let products = |run: &[usize]| {
            let columns = Vec::from_iter(run.iter().filter(|_| run.len() >= FEWEST_TABULATED).copied().map(column));
            let packed = design.packed_products(&columns, 1 + i32::from(is_squared), vectors);
            packed.unwrap_or_else(|| self.products_by_tile(run, is_squared, vectors))
        };
        let by_run: Vec<Vec<f64>> = runs.map(products).collect();
        let own = |vector: usize| {
            by_run.iter().flat_map(move |run| run.chunks(run.len() / vectors.len()).nth(vector)).flatten()
        };
        (0..vectors.len()).flat_map(own).copied().collect()
    }

    fn products_by_tile(&self, places: &[usize], is_squared: bool, vectors: &[&[f64]]) -> Vec<f64> {
        let mut products = empty_sums(vectors.len() * places.len());
        let mut scratch = Vec::new();
        let mut squared = Vec::new();
        for span in self.long_spans(vectors.len()) {
            let vectors: Vec<&[f64]> = vectors.iter().map(|vector| &vector[span.clone()]).collect();
            let tile = self.tile(places, span, &mut scratch);
            let tile = if is_squared { tile.squared(&mut squared) } else { tile };
            tile.dots(places.len(), &vectors, &mut products);
        }
        products
    }

    /// The number of values stored in a column.
    pub fn length(&self, place: usize) -> usize {
        self.lengths[place] as usize
    }
}
