//! A fit's inputs, checked and put in the engine's order.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::ops::Range;

use crate::data::design::{Design, Rows, Shifted};
use crate::data::solution::Solution;
use crate::family::{EncodedTarget, Loss};
use crate::linalg::add_scaled;
use crate::runtime::Memory;

/// What to fit, apart from the rows to use and the strength of the penalty.
///
/// A *slot* numbers a coefficient: its output times the layout's width, plus its place. A *block* is the
/// slots that enter together: a group in every output, or with `by_output` in one. With one output,
/// slots are places and blocks are groups.
#[derive(Clone)]
pub(crate) struct Problem<'a> {
    pub design: Design<'a>,
    /// The columns' names, for messages.
    pub names: Option<&'a [String]>,
    /// For a quadratic loss the offset and `shifts` are already subtracted.
    pub encoded_target: Cow<'a, EncodedTarget>,
    /// By output, a part of the intercept that is known in advance, so that a large mean costs no precision.
    pub shifts: Vec<f64>,
    /// Output after output. For any other loss it includes `shifts`.
    pub offset: Option<Cow<'a, [f64]>>,
    /// Whether each output's coefficients enter by themselves.
    pub by_output: bool,
    /// A class whose unpenalised coefficients are held at zero. Only differences between classes mean anything.
    pub anchor: Option<usize>,
    pub weights: Cow<'a, [f64]>,
    pub standardize: bool,
    pub intercept: bool,
    pub layout: Layout,
    pub memory: Memory,
}

/// The columns that may enter a model, with each group's side by side.
///
/// The engine numbers columns by their *place* here. Place 0, and group 0, is the intercept.
#[derive(Clone)]
pub(crate) struct Layout {
    /// The design's column at each place. The intercept's entry means nothing.
    pub columns: Vec<Shifted>,
    /// Bounds in the user's units, by place.
    pub lower: Vec<f64>,
    pub upper: Vec<f64>,
    pub groups: Vec<Group>,
    /// The places of each category that has a column for every level, and its number of levels.
    pub categories: Vec<(Range<usize>, usize)>,
    /// The curves and the pairs, which are the last groups.
    pub basis_groups: Vec<BasisGroup>,
}

/// A group of columns that are functions of the user's variables.
#[derive(Clone)]
pub(crate) struct BasisGroup {
    pub places: Range<usize>,
    /// A column of each of those variables.
    pub sources: Vec<usize>,
    /// The folds that may use it.
    pub folds: BTreeSet<usize>,
}

#[derive(Clone)]
pub(crate) struct Group {
    pub places: Range<usize>,
    /// The penalty factor times the root of the group's size.
    pub l1: f64,
    /// The penalty factor.
    pub l2: f64,
    pub variables: usize,
}

impl Group {
    pub fn is_free(&self) -> bool {
        self.l2 == 0.0
    }
}

impl Default for Layout {
    fn default() -> Self {
        let mut layout = Self {
            columns: Vec::new(),
            lower: Vec::new(),
            upper: Vec::new(),
            groups: Vec::new(),
            categories: Vec::new(),
            basis_groups: Vec::new(),
        };
        layout.push_term(None, [Shifted { column: 0, shift: 0.0 }], f64::NEG_INFINITY, f64::INFINITY);
        layout.close_group(0, 0.0, 1, 0);
        layout
    }
}

impl Layout {
    pub fn reserve(&mut self, columns: usize, groups: usize) {
        self.columns.reserve(columns);
        self.lower.reserve(columns);
        self.upper.reserve(columns);
        self.groups.reserve(groups);
    }

    /// Adds a term's columns, with their bounds.
    ///
    /// `levels` is given if they are one-hot, and also counts levels whose columns were left out.
    pub fn push_term(
        &mut self,
        levels: Option<usize>,
        columns: impl IntoIterator<Item = Shifted>,
        lower: f64,
        upper: f64,
    ) {
        let start = self.width();
        self.columns.extend(columns);
        self.lower.resize(self.width(), lower);
        self.upper.resize(self.width(), upper);
        self.categories.extend(levels.map(|levels| (start..self.columns.len(), levels)));
    }

    /// Makes a group of the places from `start` on. Its `size` too counts columns that were left out.
    pub fn close_group(&mut self, start: usize, factor: f64, size: usize, variables: usize) {
        if self.width() > start {
            self.groups.push(Group {
                places: start..self.width(),
                l1: factor * (size as f64).sqrt(),
                l2: factor,
                variables,
            });
        }
    }

    /// Adds a curve or a pair as a group. The last two arguments are as in `BasisGroup`.
    pub fn push_basis_term(&mut self, columns: Range<usize>, factor: f64, sources: Vec<usize>, folds: BTreeSet<usize>) {
        let start = self.width();
        let unshifted = columns.clone().map(|column| Shifted { column, shift: 0.0 });
        self.push_term(None, unshifted, f64::NEG_INFINITY, f64::INFINITY);
        self.close_group(start, factor, columns.len(), 0);
        self.basis_groups.push(BasisGroup { places: start..self.width(), sources, folds });
    }

    /// Whether any of a curve's or a pair's columns is among these rising ones.
    pub fn has_any(&self, group: &BasisGroup, columns: &[usize]) -> bool {
        self.columns[group.places.clone()].iter().any(|own| columns.binary_search(&own.column).is_ok())
    }

    /// Whether there are any curves or pairs.
    pub fn is_expanded(&self) -> bool {
        !self.basis_groups.is_empty()
    }

    pub fn is_basis_group(&self, group: usize) -> bool {
        group + self.basis_groups.len() >= self.groups.len()
    }

    /// The number of places, the intercept's included.
    pub fn width(&self) -> usize {
        self.columns.len()
    }

    pub fn group_at(&self, place: usize) -> usize {
        self.groups.partition_point(|group| group.places.end <= place)
    }

    pub fn is_bounded(&self) -> bool {
        self.lower.iter().chain(&self.upper).any(|bound| bound.is_finite())
    }
}

impl Problem<'_> {
    pub fn loss(&self) -> &dyn Loss {
        &*self.encoded_target.loss
    }

    pub fn outputs(&self) -> usize {
        self.encoded_target.outputs
    }

    pub fn slot_count(&self) -> usize {
        self.layout.width() * self.outputs()
    }

    pub fn block_count(&self) -> usize {
        self.layout.groups.len() * if self.by_output { self.outputs() } else { 1 }
    }

    /// A slot's output and place.
    #[inline(always)]
    pub fn locate(&self, slot: usize) -> (usize, usize) {
        let width = self.layout.width();
        if slot < width { (0, slot) } else { (slot / width, slot % width) }
    }

    #[inline(always)]
    pub fn group_of(&self, block: usize) -> usize {
        let count = self.layout.groups.len();
        if block < count { block } else { block % count }
    }

    /// Whether all classes could move together at this place, at no cost to the loss.
    pub fn is_unidentified(&self, place: usize) -> bool {
        self.anchor.is_some() && self.layout.lower[place].is_infinite() && self.layout.upper[place].is_infinite()
    }

    pub fn blocks_of(&self, group: usize) -> impl Iterator<Item = usize> + use<> {
        (group..self.block_count()).step_by(self.layout.groups.len())
    }

    /// A block's outputs and places.
    #[inline(always)]
    pub fn span_of(&self, block: usize) -> (Range<usize>, Range<usize>) {
        let own = if self.by_output { block / self.layout.groups.len() } else { 0 };
        let outputs = if self.by_output { own..own + 1 } else { 0..self.outputs() };
        (outputs, self.layout.groups[self.group_of(block)].places.clone())
    }

    /// A block's slots, output after output.
    #[inline(always)]
    pub fn slots_of(&self, block: usize) -> impl Iterator<Item = usize> + Clone + use<> {
        let (outputs, places) = self.span_of(block);
        let width = self.layout.width();
        outputs.flat_map(move |output| output * width + places.start..output * width + places.end)
    }

    /// For each output, the positions among these slots that are its own, and their places.
    pub fn by_output(&self, slots: &[usize]) -> Vec<(Vec<usize>, Vec<usize>)> {
        let mut outputs = vec![(Vec::new(), Vec::new()); self.outputs()];
        for (index, &slot) in slots.iter().enumerate() {
            let (output, place) = self.locate(slot);
            outputs[output].0.push(index);
            outputs[output].1.push(place);
        }
        outputs
    }

    pub fn height(&self) -> usize {
        self.design.rows()
    }

    /// The loss's weighted derivatives at a solution, for some rising rows, output after output.
    pub fn slopes_at(&self, solution: &Solution, rows: &[usize]) -> Vec<f64> {
        let mut predictor = solution.apply_to(&self.design, &Rows::Listed(rows));
        if let Some(offset) = &self.offset {
            add_scaled(&mut predictor, 1.0, &self.encoded_target.pick(offset, rows));
        }
        // The target or the offset already allows for the shifts.
        for (output, shift) in predictor.chunks_mut(rows.len()).zip(&self.shifts) {
            output.iter_mut().for_each(|value| *value -= shift);
        }
        let mut slopes = vec![0.0; predictor.len()];
        self.loss().evaluate(self.encoded_target.sample(rows, &self.weights).rows(), &predictor, &mut slopes);
        slopes
    }

    /// Whether most cells are not stored.
    pub fn is_sparse(&self) -> bool {
        self.design.stored() < self.height() * self.layout.width() / 4
    }
}
