//! A class, a group or a fold, and which spellings are the same one.

use std::fmt;

use serde::{Deserialize, Serialize};

/// A class, a group or a fold, as the user wrote it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged, expecting = "expected a number, a text or a boolean")]
pub enum Label {
    /// True or false.
    Flag(bool),
    /// A number.
    Number(f64),
    /// Any text.
    Text(String),
}

impl Label {
    /// The same for every spelling of one class: `Yes` and `yes`, or `1`, `1.0` and `true`.
    pub(crate) fn key(&self) -> String {
        let number = match self {
            Self::Flag(flag) => f64::from(*flag),
            Self::Number(number) => *number,
            Self::Text(text) => match crate::normalize_text(text) {
                text if text == "true" || text == "false" => f64::from(text == "true"),
                text => match text.parse() {
                    Ok(number) => number,
                    Err(_) => return text,
                },
            },
        };
        (number + 0.0).to_string()
    }

    /// As `key`, but a word keeps its letter case.
    pub(crate) fn spelling(&self) -> String {
        let key = self.key();
        match self {
            Self::Text(text) if key.parse::<f64>().is_err() => text.trim().to_owned(),
            _ => key,
        }
    }

    pub(crate) fn is_among(&self, keys: &[&str]) -> bool {
        keys.contains(&self.key().as_str())
    }

    pub(crate) fn is_yes(&self) -> bool {
        self.is_among(&YES)
    }

    /// Whether the label says that the thing of interest is there, or that it is not.
    pub fn meaning(&self) -> Option<Meaning> {
        let key = self.key();
        let mut words = key.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
        let is_negated = words.clone().next().is_some_and(|first| ["no", "non", "not", "without"].contains(&first));
        // As in `HIV+`, or a sign alone.
        let has_sign = |sign: char| {
            key.strip_suffix(sign).is_some_and(|stem| stem.is_empty() || stem.starts_with(char::is_alphabetic))
        };
        if self.is_yes() || has_sign('+') {
            Some(Meaning::Present)
        } else if self.is_among(&NO) || has_sign('-') || is_negated || words.clone().any(|word| ABSENT.contains(&word))
        {
            Some(Meaning::Absent)
        } else {
            words.any(|word| PRESENT.contains(&word)).then_some(Meaning::Present)
        }
    }
}

/// What a class's name says of the disease, the event or whatever else is of interest.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Meaning {
    /// As in `yes`, `case` and `dead`.
    Present,
    /// As in `no`, `control` and `alive`.
    Absent,
}

/// The keys of the labels that mean yes and no.
const YES: [&str; 4] = ["1", "yes", "y", "t"];
pub(crate) const NO: [&str; 4] = ["0", "no", "n", "f"];

#[rustfmt::skip]
const PRESENT: &[&str] = &[
    "positive", "pos", "case", "cases", "dead", "death", "died", "deceased", "disease", "diseased", "sick", "ill",
    "affected", "abnormal", "malignant", "tumor", "tumour", "cancer", "present", "event", "relapse", "relapsed",
    "recurred", "recurrence", "progressed", "infected", "detected",
];

#[rustfmt::skip]
const ABSENT: &[&str] = &[
    "negative", "neg", "control", "controls", "alive", "living", "healthy", "unaffected", "normal", "benign", "absent",
    "none", "free", "censored", "uninfected", "undetected",
];

/// Whether letter case tells these spellings apart, given how common each is. Otherwise `Male` and `male` are one.
///
/// It does in genotypes such as `AA`, `Aa` and `aa`, and where just one of some single letters is common in both cases.
///
/// ```
/// assert!(riata::support::keeps_case(&[("AA", 9.0), ("Aa", 4.0), ("aa", 1.0)]));
/// assert!(!riata::support::keeps_case(&[("M", 9.0), ("m", 4.0), ("F", 8.0)]));
/// ```
pub fn keeps_case(spellings: &[(&str, f64)]) -> bool {
    let texts = || spellings.iter().map(|&(text, _)| text);
    let is_paired = |text: &str| {
        let mut pairs = text.as_bytes().chunks(2);
        pairs.all(|pair| matches!(pair, [a, b] if a.eq_ignore_ascii_case(b) && a.is_ascii_alphabetic()))
    };
    if !texts().all(|text| matches!(text.as_bytes(), [letter] if letter.is_ascii_alphabetic())) {
        let is_mixed = |text: &str| text.contains(char::is_uppercase) && text.contains(char::is_lowercase);
        return texts().all(is_paired) && texts().any(is_mixed);
    }
    let with_upper_case = |&(lower, count): &(&str, f64)| {
        let upper = spellings.iter().find(|(other, _)| *other < lower && other.eq_ignore_ascii_case(lower));
        upper.map(|&(_, other)| count.min(other) / (count + other))
    };
    let are_initials =
        ["mf", "yn", "tf", "lr"].iter().any(|pair| texts().all(|text| pair.contains(&text.to_lowercase())));
    match Vec::from_iter(spellings.iter().filter_map(with_upper_case))[..] {
        [rarer_share] => spellings.len() == 2 || (rarer_share >= 0.2 && !are_initials),
        _ => false,
    }
}

impl fmt::Display for Label {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Flag(flag) => flag.fmt(formatter),
            Self::Number(number) => number.fmt(formatter),
            Self::Text(text) => text.fmt(formatter),
        }
    }
}

impl From<&str> for Label {
    fn from(text: &str) -> Self {
        Self::Text(text.to_owned())
    }
}

impl From<f64> for Label {
    fn from(number: f64) -> Self {
        Self::Number(number)
    }
}

impl From<i32> for Label {
    fn from(number: i32) -> Self {
        Self::Number(number.into())
    }
}

impl From<bool> for Label {
    fn from(flag: bool) -> Self {
        Self::Flag(flag)
    }
}

impl std::str::FromStr for Label {
    type Err = std::convert::Infallible;

    fn from_str(text: &str) -> std::result::Result<Self, Self::Err> {
        Ok(text.into())
    }
}
