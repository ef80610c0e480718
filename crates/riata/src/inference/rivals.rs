//! Whether a term could be standing in for others.
//!
//! A test given one model cannot see that another model, without the term, would explain the same thing. So models are
//! weighed by `exp(-criterion / 2)`, as by Akaike's weights, and the term is doubted by the weight of such rivals.

use super::Inference;
use super::adjustment::Adjustment;
use super::stepwise::Subset;
use crate::Result;

/// The members of a cluster are all correlated with each other beyond this.
pub(crate) const CLUSTER_CORRELATION: f64 = 0.8;

/// A member of a cluster needs this weight in the term's place, and a rival this one, against the term's 1.
const LEAST_MEMBER: f64 = 0.02;
const LEAST_RIVAL: f64 = 1e-3;

/// A model is a rival if it leaves the term less than this share of its statistic.
const EXPLAINED_AWAY: f64 = 0.6;

/// A search finds only some of the rivals, so their weight is multiplied by this. It is set by simulation.
const UNSEEN_RIVALS: f64 = 3.0;

/// Beyond squared error, so many of a term's rivals are fitted exactly, unless they leave it less than this doubt anyway.
const MOST_FITTED: usize = 4;
const SLIGHT_DOUBT: f64 = 0.02;

pub(super) struct Rivalry {
    /// The other members of the term's cluster, from the likeliest down.
    pub stand_ins: Vec<usize>,
    /// The rivals' share of the weight: about the chance that none of the cluster has the effect.
    pub doubt: f64,
}

/// A model, by its terms besides the forced ones.
struct Rival {
    terms: Vec<usize>,
    deviance: f64,
    /// How much lower that would be with the term added.
    gain: f64,
    /// Whether it is the term's own model, or only swaps the term for a close one.
    is_close: bool,
}

impl Adjustment {
    /// The model with the term, and then the rivals that the quadratic model finds for it.
    fn rivals(&self, term: usize, weights: &[f64]) -> Vec<Rival> {
        let stepwise = &self.stepwise;
        let mut rest = self.subset.clone();
        stepwise.remove(&mut rest, term);
        let own = stepwise.criterion_with(&rest, term);
        let statistic = |subset: &Subset, beside: &[usize]| {
            let with_term = stepwise.deviance_with(subset, &[beside, &[term]].concat());
            stepwise.scaled(stepwise.deviance_with(subset, beside)) - stepwise.scaled(with_term)
        };
        let enough = EXPLAINED_AWAY * statistic(&rest, &[]);
        let is_rival = |subset: &Subset, beside: &[usize], criterion: f64| {
            self.weight(term, criterion - own) > LEAST_RIVAL && statistic(subset, beside) < enough
        };

        let gain = |subset: &Subset, beside: &[usize]| {
            stepwise.deviance_with(subset, beside) - stepwise.deviance_with(subset, &[beside, &[term]].concat())
        };

        let others = stepwise.outsiders(&rest).filter(|&other| other != term);
        let swaps = others.filter(|&other| is_rival(&rest, &[other], stepwise.criterion_with(&rest, other)));
        let swapped = |other: usize| Rival {
            terms: [&rest.terms[..], &[other]].concat(),
            deviance: stepwise.deviance_with(&rest, &[other]),
            gain: gain(&rest, &[other]),
            is_close: other == term || self.are_close(term, other, weights),
        };
        let mut rivals = Vec::from_iter([term].into_iter().chain(swaps).map(swapped));
        // A model with a member of the term's cluster is no rival, whatever else it has.
        let banned = Vec::from_iter(rivals.iter().filter(|own| own.is_close).map(|own| own.terms[rest.terms.len()]));
        stepwise.search_without(rest, &banned, |subset, criterion| {
            let is_same = |Rival { terms, .. }: &Rival| {
                terms.len() == subset.terms.len() && terms.iter().rev().all(|own| subset.terms.contains(own))
            };
            if is_rival(subset, &[], criterion) && !rivals.iter().any(is_same) {
                rivals.push(Rival {
                    terms: subset.terms.clone(),
                    deviance: stepwise.deviance_with(subset, &[]),
                    gain: gain(subset, &[]),
                    is_close: false,
                });
            }
        });
        rivals
    }

    fn criterion(&self, rival: &Rival) -> f64 {
        self.stepwise.criterion(rival.deviance, rival.terms.iter().copied())
    }

    fn are_close(&self, first: usize, second: usize, weights: &[f64]) -> bool {
        self.matrix.correlation(first, second, weights) > CLUSTER_CORRELATION
    }

    /// The weight of a model whose criterion is higher by so much than that of the model with the term.
    fn weight(&self, term: usize, excess: f64) -> f64 {
        (-0.5 * excess / self.stepwise.design_effects[term]).min(50.0).exp()
    }

    /// From what `rivals` gave.
    fn rivalry(&self, term: usize, rivals: &[Rival], weights: &[f64]) -> Rivalry {
        let own = self.criterion(&rivals[0]);
        // A model that would still need the term is no threat to it, even if it is better than the term's own.
        let weight = |rival: &Rival| {
            let with_term =
                self.stepwise.criterion(rival.deviance - rival.gain, rival.terms.iter().copied().chain([term]));
            self.weight(term, self.criterion(rival) - own.min(with_term))
        };
        let mut weighed = Vec::from_iter(rivals[1..].iter().map(|rival| (&rival.terms, weight(rival))));
        weighed.sort_by(|a, b| b.1.total_cmp(&a.1));
        let rest = &rivals[0].terms[..rivals[0].terms.len() - 1];
        let mut cluster = vec![term];
        let mut of_cluster = 1.0;
        let mut of_rivals = 0.0;
        for (set, weight) in weighed {
            let joining = Vec::from_iter(set.iter().copied().filter(|other| !rest.contains(other)));
            let is_close = |other: &&usize| cluster.iter().all(|&member| self.are_close(member, **other, weights));
            let has_member = joining.iter().any(|other| cluster.contains(other));
            match joining.iter().find(is_close).filter(|_| weight > LEAST_MEMBER) {
                _ if has_member => {}
                Some(&other) => {
                    cluster.push(other);
                    of_cluster += weight;
                }
                None => of_rivals += weight,
            }
        }
        let odds = UNSEEN_RIVALS * of_rivals / of_cluster;
        Rivalry { stand_ins: cluster.split_off(1), doubt: odds / (1.0 + odds) }
    }
}

impl Inference<'_> {
    /// For a term of the adjustment's matrix, in its model or not.
    pub(super) fn rivalry(&self, adjustment: &Adjustment, term: usize) -> Result<Rivalry> {
        let weights = &self.response.sample.weights;
        let mut rivals = adjustment.rivals(term, weights);
        let rivalry = adjustment.rivalry(term, &rivals, weights);
        if self.response.sample.encoded_target.loss.is_quadratic() || rivalry.doubt < SLIGHT_DOUBT {
            return Ok(rivalry);
        }
        // The quadratic model flatters distant rivals. So the best are fitted, and the others get their mean correction.
        let (own, others) = rivals.split_first_mut().expect("the first is the term's own model");
        let mut distant = Vec::from_iter(others.iter_mut().filter(|rival| !rival.is_close));
        distant.sort_by(|a, b| adjustment.criterion(a).total_cmp(&adjustment.criterion(b)));
        let forced = Vec::from_iter(0..adjustment.fitted - adjustment.subset.terms.len());
        let mut sets = vec![[&forced[..], &own.terms].concat()];
        for rival in distant.iter().take(MOST_FITTED) {
            sets.extend([&[][..], &[term]].map(|added| [&forced[..], &rival.terms, added].concat()));
        }
        let exact = self.regress_each(&adjustment.matrix, &self.response, &sets, |fit| fit.deviance)?;
        let correction = |(rival, &[without, with]): (&&mut Rival, &[f64; 2])| {
            [without - rival.deviance - (exact[0] - own.deviance), without - with - rival.gain]
        };
        let corrections = Vec::from_iter(distant.iter().zip(exact[1..].as_chunks().0).map(correction));
        let mean = [0, 1].map(|part| corrections.iter().map(|own| own[part]).sum::<f64>() / corrections.len() as f64);
        for (index, rival) in distant.into_iter().enumerate() {
            let [of_deviance, of_gain] = corrections.get(index).unwrap_or(&mean);
            rival.deviance += of_deviance;
            rival.gain += of_gain;
        }
        Ok(adjustment.rivalry(term, &rivals, weights))
    }
}
