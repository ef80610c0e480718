//! The optimality conditions, worked out from the raw data with none of the library's code.

use riata::{Path, Solution};

use crate::table::Table;

/// A problem in the terms of `docs/methods.md`. Every list has an entry per row or per column.
#[derive(Clone, Debug)]
pub struct Oracle {
    pub table: Table,
    pub logistic: bool,
    pub weights: Vec<f64>,
    pub offset: Vec<f64>,
    pub factors: Vec<f64>,
    pub groups: Vec<usize>,
    pub lower: Vec<f64>,
    pub upper: Vec<f64>,
    pub standardize: bool,
    pub intercept: bool,
    pub l1_ratio: f64,
}

impl Oracle {
    /// The default lasso.
    pub fn of(table: &Table) -> Self {
        let (rows, columns) = (table.rows(), table.columns());
        Self {
            table: table.clone(),
            logistic: table.y.iter().all(|&value| value == 0.0 || value == 1.0),
            weights: vec![1.0; rows],
            offset: vec![0.0; rows],
            factors: vec![1.0; columns],
            groups: (0..columns).collect(),
            lower: vec![f64::NEG_INFINITY; columns],
            upper: vec![f64::INFINITY; columns],
            standardize: true,
            intercept: true,
            l1_ratio: 1.0,
        }
    }

    fn mean(&self, value: impl Fn(usize) -> f64) -> f64 {
        self.weights.iter().enumerate().map(|(row, weight)| weight * value(row)).sum::<f64>()
            / self.weights.iter().sum::<f64>()
    }

    fn size(&self, values: &[f64], centred: bool) -> f64 {
        let centre = if centred { self.mean(|row| values[row]) } else { 0.0 };
        let size = self.mean(|row| (values[row] - centre).powi(2)).sqrt();
        if size > 1e-13 * centre.abs() { size } else { 0.0 }
    }

    fn target_size(&self) -> f64 {
        let rest: Vec<f64> = self.table.y.iter().zip(&self.offset).map(|(y, offset)| y - offset).collect();
        if self.logistic { 1.0 } else { self.size(&rest, self.intercept) }
    }

    fn residuals(&self, solution: &Solution) -> Vec<f64> {
        let mean = |predictor: f64| if self.logistic { 1.0 / (1.0 + (-predictor).exp()) } else { predictor };
        (0..self.table.rows())
            .map(|row| self.table.y[row] - mean(self.table.predict(solution, row) + self.offset[row]))
            .collect()
    }

    pub fn objective(&self, solution: &Solution, lambda: f64) -> f64 {
        let residuals = self.residuals(solution);
        let loss = self
            .mean(|row| if self.logistic { -(-residuals[row].abs()).ln_1p() } else { 0.5 * residuals[row].powi(2) });
        let mut squares = vec![(0.0, 0.0); self.groups.len()];
        for (column, value) in solution.terms() {
            let unit = if self.standardize { self.size(self.table.column(column), true) } else { 1.0 };
            squares[self.groups[column]] =
                (squares[self.groups[column]].0 + (value * unit).powi(2), self.factors[column]);
        }
        let penalty = |(group, (square, factor)): (usize, (f64, f64))| {
            let size = self.groups.iter().filter(|&&other| other == group).count() as f64;
            factor
                * (self.l1_ratio * (size * square).sqrt() + 0.5 * (1.0 - self.l1_ratio) * square / self.target_size())
        };
        loss + lambda * squares.into_iter().enumerate().map(penalty).sum::<f64>()
    }

    /// The largest failure of an optimality condition, for unit-sized columns and target.
    pub fn violation(&self, solution: &Solution, lambda: f64) -> f64 {
        let (residuals, coefficients) = (self.residuals(solution), solution.dense(self.table.columns()));
        let mut worst = if self.intercept { self.mean(|row| residuals[row]).abs() } else { solution.intercept.abs() };
        for group in 0..=self.groups.iter().copied().max().unwrap() {
            let members: Vec<usize> = (0..self.groups.len()).filter(|&column| self.groups[column] == group).collect();
            let unit = |column: usize| if self.standardize { self.size(self.table.column(column), true) } else { 1.0 };
            let size = |column: usize| self.size(self.table.column(column), self.intercept);
            let (live, dead): (Vec<usize>, Vec<usize>) = members
                .iter()
                .partition(|&&column| unit(column) * size(column) > 0.0 && self.factors[column].is_finite());
            assert!(
                dead.iter().all(|&column| coefficients[column] == 0.0),
                "a constant or excluded column has a coefficient"
            );
            let Some(&first) = live.first() else { continue };
            let l1 = lambda * self.l1_ratio * self.factors[first] * (members.len() as f64).sqrt();
            let l2 = lambda * (1.0 - self.l1_ratio) * self.factors[first] / self.target_size();
            let norm = live.iter().map(|&column| (coefficients[column] * unit(column)).powi(2)).sum::<f64>().sqrt();
            let mut square = 0.0;
            for &column in &live {
                let (value, values) = (coefficients[column], self.table.column(column));
                assert!(self.lower[column] <= value && value <= self.upper[column], "a coefficient is out of bounds");
                let centre = if self.intercept { self.mean(|row| values[row]) } else { 0.0 };
                let scaled = value * unit(column);
                let pull = self.mean(|row| (values[row] - centre) * residuals[row]) / unit(column)
                    - l2 * scaled
                    - if norm > 0.0 { l1 * scaled / norm } else { 0.0 };
                let edge = if pull > 0.0 { self.upper[column] } else { self.lower[column] };
                if edge.is_infinite() || (edge - value).abs() > 1e-12 * edge.abs() {
                    square += pull * pull;
                }
            }
            let typical = live.iter().map(|&column| size(column) / unit(column)).fold(0.0, f64::max);
            worst = worst.max((square.sqrt() - if norm > 0.0 { 0.0 } else { l1 }) / typical);
        }
        worst / self.target_size()
    }

    #[track_caller]
    pub fn assert_optimal(&self, path: &Path) {
        for ((solution, &lambda), &gap) in path.solutions.iter().zip(&path.lambdas).zip(&path.gaps) {
            let violation = self.violation(solution, lambda);
            assert!(gap <= 1e-6 && violation <= 3e-6, "at {lambda}: gap {gap}, violation {violation}");
        }
    }

    /// The textbook duality gap of the plain lasso, over the null model's loss.
    pub fn lasso_gap(&self, solution: &Solution, lambda: f64) -> f64 {
        let (y, residuals) = (&self.table.y, self.residuals(solution));
        let drift = self.mean(|row| residuals[row]);
        let columns = (0..self.table.columns()).map(|column| self.table.column(column));
        let pulls = columns
            .map(|values| self.mean(|row| values[row] * (residuals[row] - drift)).abs() / self.size(values, true));
        let shrink = lambda / pulls.fold(lambda, f64::max);
        let dual = |row: usize| shrink * (residuals[row] - drift);
        let penalty = lambda
            * solution
                .terms()
                .map(|(column, value)| value.abs() * self.size(self.table.column(column), true))
                .sum::<f64>();
        if !self.logistic {
            let gap = self.mean(|row| 0.5 * residuals[row].powi(2) - dual(row) * (y[row] - 0.5 * dual(row))) + penalty;
            return gap / (0.5 * self.target_size().powi(2));
        }
        let entropy = |share: f64| {
            [share, 1.0 - share].iter().filter(|&&part| part > 0.0).map(|part| -part * part.ln()).sum::<f64>()
        };
        let gap = self.mean(|row| -(-residuals[row].abs()).ln_1p() - entropy(y[row] - dual(row))) + penalty;
        gap / entropy(self.mean(|row| y[row]))
    }
}
