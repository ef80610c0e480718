//! The rows that a split must keep together, and the test set that is drawn with them whole.

use std::sync::{Arc, OnceLock};

use crate::data::number_labels;
use crate::family::EncodedTarget;
use crate::folds::{Clusters, Purpose, Splitter};
use crate::options::Settings;
use crate::{Data, Result};

pub(crate) fn splitter<'b>(
    data: &Data,
    settings: &Settings,
    classes: Option<&'b [usize]>,
    together: Option<&'b [usize]>,
) -> Splitter<'b> {
    Splitter { height: data.design.rows(), classes, together, time_ordered: settings.time_ordered, seed: settings.seed }
}

/// The rows of positive weight, as those to fit and those of the test set.
pub(crate) fn split_off_test(
    data: &Data,
    settings: &Settings,
    encoded_target: &EncodedTarget,
    related: &Related,
) -> Result<(Arc<Vec<usize>>, Vec<usize>)> {
    let (rows, test_rows) = match (settings.test_size, &data.test_rows) {
        (None, _) => return Ok((Arc::clone(&related.rows), Vec::new())),
        (Some(_), Some(drawn)) => related.rows.iter().partition(|row| drawn.binary_search(row).is_err()),
        (Some(share), None) => {
            let classes = encoded_target.strata();
            let splitter = splitter(data, settings, classes.as_deref(), related.kept_together(data, encoded_target));
            let plan = splitter.hold_out(&related.rows, share, Purpose::Test, 0)?;
            (plan.training_rows(1), plan.held_rows(1))
        }
    };
    Ok((Arc::new(rows), test_rows))
}

/// The rows that are related, by the user's word or by what the data shows.
pub(crate) struct Related {
    fold_by: Option<Vec<usize>>,
    /// Found when first needed, as a fit at one lambda splits nothing.
    pub clusters: OnceLock<Clusters>,
    /// The rows of positive weight.
    rows: Arc<Vec<usize>>,
    seeks_copies: bool,
    /// Whether the user has said how to split, in a way that leaves no freedom to keep clusters whole.
    is_split_fixed: bool,
}

impl Related {
    pub fn new(data: &Data, settings: &Settings, rows: Vec<usize>) -> Self {
        Self {
            fold_by: data.fold_by.as_ref().map(number_labels),
            clusters: OnceLock::new(),
            rows: Arc::new(rows),
            seeks_copies: settings.seeks_copies && data.splits.is_none(),
            is_split_fixed: settings.time_ordered || data.splits.is_some(),
        }
    }

    pub fn clusters(&self, data: &Data, encoded_target: &EncodedTarget) -> &Clusters {
        self.clusters.get_or_init(|| Clusters::find(data, encoded_target, &self.rows, self.seeks_copies))
    }

    /// By row, a label that is shared by rows whose errors are not independent.
    pub fn dependent(&self, data: &Data, encoded_target: &EncodedTarget) -> Option<&[usize]> {
        self.fold_by.as_deref().or_else(|| self.clusters(data, encoded_target).labels.as_deref())
    }

    /// The same, unless the clusters would have to be sought first.
    pub fn known_dependent(&self) -> Option<&[usize]> {
        self.fold_by.as_deref().or_else(|| self.clusters.get()?.labels.as_deref())
    }

    /// By row, a label that is shared by rows which every drawn split keeps together.
    pub fn kept_together(&self, data: &Data, encoded_target: &EncodedTarget) -> Option<&[usize]> {
        if self.is_split_fixed { self.fold_by.as_deref() } else { self.dependent(data, encoded_target) }
    }
}
