//! The optimality conditions, worked out from the raw data with none of the library's code.

use riata::{Family, Path, Penalty, Solution, Ties};

use crate::likelihoods;
use crate::table::Table;

/// A problem in the terms of `docs/methods.md`. Every list has an entry per row or per column.
#[derive(Clone, Debug)]
pub struct Oracle {
    pub table: Table,
    pub family: Family,
    pub more_targets: Vec<Vec<f64>>,
    pub events: Vec<f64>,
    pub strata: Vec<usize>,
    pub ties: Ties,
    pub by_class: bool,
    pub penalty: Penalty,
    pub weights: Vec<f64>,
    /// Row after row.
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
        let rows = table.rows();
        let columns = table.columns();
        Self {
            table: table.clone(),
            family: if table.y.iter().all(|&value| value == 0.0 || value == 1.0) {
                Family::Binomial
            } else {
                Family::Gaussian
            },
            more_targets: Vec::new(),
            events: vec![1.0; rows],
            strata: vec![0; rows],
            ties: Ties::Efron,
            by_class: false,
            penalty: Penalty::Lasso,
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

    pub fn outputs(&self) -> usize {
        self.offset.len() / self.table.rows()
    }

    pub fn mean(&self, value: impl Fn(usize) -> f64) -> f64 {
        self.weights.iter().enumerate().map(|(row, weight)| weight * value(row)).sum::<f64>()
            / self.weights.iter().sum::<f64>()
    }

    fn size(&self, values: &[f64], centred: bool) -> f64 {
        let centre = if centred { self.mean(|row| values[row]) } else { 0.0 };
        let size = self.mean(|row| (values[row] - centre).powi(2)).sqrt();
        if size > 1e-13 * centre.abs() { size } else { 0.0 }
    }

    fn target_size(&self) -> f64 {
        let size = |output: usize| {
            let rest = |row: usize| likelihoods::target(self, output, row) - self.offset[row * self.outputs() + output];
            self.size(&Vec::from_iter((0..self.table.rows()).map(rest)), self.intercept)
        };
        if self.family == Family::Gaussian { (0..self.outputs()).map(size).fold(0.0, f64::hypot) } else { 1.0 }
    }

    /// By output and row.
    fn residuals(&self, solution: &Solution) -> Vec<Vec<f64>> {
        let predictor = |(output, own): (usize, &Solution)| {
            (0..self.table.rows())
                .map(|row| self.table.predict(own, row) + self.offset[row * self.outputs() + output])
                .collect()
        };
        likelihoods::residuals(self, &Vec::from_iter(solution.outputs().enumerate().map(predictor)))
    }

    /// The l1 part's slope at a block's size, given its slope at zero and the null model's curvature.
    fn slope(&self, l1: f64, size: f64, curvature: f64) -> f64 {
        match self.penalty {
            Penalty::Mcp => (l1 - curvature * size / 3.0).max(0.0),
            Penalty::Scad => ((3.7 * l1 - curvature * size) / 2.7).clamp(0.0, l1),
            Penalty::Lasso | Penalty::Adaptive => l1,
            other => panic!("the oracle needs the slope of {other}"),
        }
    }

    fn taper_ridge(&self, lambda: f64) -> f64 {
        let are_repeats = self.weights.iter().all(|weight| weight.fract() == 0.0);
        let rows: f64 =
            self.weights.iter().map(|&weight| if are_repeats { weight } else { f64::from(weight > 0.0) }).sum();
        if self.penalty == Penalty::Lasso || self.family == Family::Gaussian || lambda == 0.0 {
            0.0
        } else {
            0.1 / rows
        }
    }

    /// For one linear or logistic output.
    pub fn objective(&self, solution: &Solution, lambda: f64) -> f64 {
        let residuals = self.residuals(solution).remove(0);
        let loss = self.mean(|row| {
            if self.family == Family::Binomial {
                -(-residuals[row].abs()).ln_1p()
            } else {
                0.5 * residuals[row].powi(2)
            }
        });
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
        let residuals = self.residuals(solution);
        let width = self.table.columns();
        let coefficients: Vec<Vec<f64>> = solution.outputs().map(|output| output.dense(width)).collect();
        let drift = |(own, residuals): (&Solution, &Vec<f64>)| {
            if self.intercept { self.mean(|row| residuals[row]) } else { own.intercept }
        };
        let mut worst = solution.outputs().zip(&residuals).map(drift).fold(0.0, f64::hypot);
        let curvature = likelihoods::null_curvature(self);
        let spread = self.target_size();
        let ridge_unit = if self.outputs() == 1 { spread } else { 1.0 };
        let sizes: Vec<f64> = (0..width).map(|column| self.size(self.table.column(column), self.intercept)).collect();
        let unit = |column: usize| if self.standardize { self.size(self.table.column(column), true) } else { 1.0 };
        let units = Vec::from_iter((0..width).map(unit));
        let outputs = Vec::from_iter(0..self.outputs());
        let mut groups = vec![Vec::new(); 1 + self.groups.iter().max().unwrap()];
        self.groups.iter().enumerate().for_each(|(column, &group)| groups[group].push(column));
        let together = outputs.chunks(if self.by_class { 1 } else { outputs.len() });
        for (members, outputs) in groups.iter().flat_map(|group| together.clone().map(move |outputs| (group, outputs)))
        {
            let cells = members.iter().flat_map(|&column| outputs.iter().map(move |&output| (output, column)));
            let (live, dead): (Vec<_>, Vec<_>) =
                cells.partition(|&(_, column)| units[column] * sizes[column] > 0.0 && self.factors[column].is_finite());
            assert!(
                dead.iter().all(|&(output, column)| coefficients[output][column] == 0.0),
                "a constant or excluded column has a coefficient"
            );
            let Some(&(_, first)) = live.first() else { continue };
            let norm =
                live.iter().map(|&(output, column)| coefficients[output][column] * units[column]).fold(0.0, f64::hypot);
            let l1 = self.slope(
                lambda * self.l1_ratio * self.factors[first] * (members.len() as f64).sqrt(),
                norm,
                curvature,
            );
            let l2 = self.factors[first] * (lambda * (1.0 - self.l1_ratio) / ridge_unit + self.taper_ridge(lambda));
            let mut square = 0.0;
            for &(output, column) in &live {
                let value = coefficients[output][column];
                let values = self.table.column(column);
                assert!(self.lower[column] <= value && value <= self.upper[column], "a coefficient is out of bounds");
                let centre = if self.intercept { self.mean(|row| values[row]) } else { 0.0 };
                let scaled = value * units[column];
                let pull = self.mean(|row| (values[row] - centre) * residuals[output][row]) / units[column]
                    - l2 * scaled
                    - if norm > 0.0 { l1 * scaled / norm } else { 0.0 };
                let edge = if pull > 0.0 { self.upper[column] } else { self.lower[column] };
                if edge.is_infinite() || (edge - value).abs() > 1e-12 * edge.abs() {
                    square += pull * pull;
                }
            }
            let typical = live.iter().map(|&(_, column)| sizes[column] / units[column]).fold(0.0, f64::max);
            worst = worst.max((square.sqrt() - if norm > 0.0 { 0.0 } else { l1 }) / typical);
        }
        worst / spread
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
        let y = &self.table.y;
        let residuals = self.residuals(solution).remove(0);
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
        if self.family == Family::Gaussian {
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
