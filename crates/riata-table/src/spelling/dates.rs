//! Dates and times, as days since the start of 1970.

use chrono::{DateTime, Datelike, NaiveDate, NaiveTime};
use riata::keywords;

keywords! {
    /// How a date such as 01/02/2024 is read.
    DateOrder, "dates" {
        /// The first of February.
        DayFirst = "day-first",
        /// The second of January.
        MonthFirst = "month-first",
    }
}

/// A text's value when the day comes first, and when the month does. They are equal where that is not in question.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Date {
    pub day_first: Option<f64>,
    pub month_first: Option<f64>,
}

impl Date {
    /// Whether the day comes first, if only one way gives a date.
    pub fn shown_order(self) -> Option<bool> {
        (self.day_first.is_some() != self.month_first.is_some()).then_some(self.day_first.is_some())
    }

    /// With no order known, it must read in only one way.
    pub fn days(self, day_first: Option<bool>) -> Option<f64> {
        match day_first.or(self.shown_order()) {
            Some(true) => self.day_first,
            Some(false) => self.month_first,
            None => self.day_first.filter(|_| self.day_first == self.month_first),
        }
    }
}

/// The share of a day in what follows a date. A time with a zone is taken to universal time.
fn time_of_day(text: &str) -> Option<f64> {
    let text = text.trim_start_matches(['T', ' ', ',']).trim_end_matches(" UTC").trim_end_matches('Z');
    if text.is_empty() {
        return Some(0.0);
    }
    let local = ["%I:%M:%S%.f %p", "%I:%M %p", "%H:%M:%S%.f", "%H:%M"]
        .iter()
        .find_map(|format| NaiveTime::parse_from_str(text, format).ok());
    let zoned = || DateTime::parse_from_str(&format!("1970-01-01 {text}"), "%F %T%.f %#z").ok();
    let milliseconds =
        local.map(|time| (time - NaiveTime::MIN).num_milliseconds()).or_else(|| Some(zoned()?.timestamp_millis()))?;
    Some(milliseconds as f64 / 86_400_000.0)
}

/// By the first of the formats that fits. A year of two digits is from 1969 to 2068.
fn read(text: &str, formats: &[&str]) -> Option<f64> {
    formats.iter().find_map(|format| {
        let (date, rest) = NaiveDate::parse_and_remainder(text, format)
            .ok()
            .filter(|(date, _)| (1000..3000).contains(&date.year()))?;
        let ends_well = !rest.starts_with(|c: char| c.is_ascii_digit());
        Some(f64::from(date.to_epoch_days()) + time_of_day(rest).filter(|_| ends_well)?)
    })
}

/// The date in trimmed text, if it is one.
pub(crate) fn parse_date(text: &str) -> Option<Date> {
    const PLAIN: [&str; 15] = [
        "%Y-%m-%d",
        "%Y/%m/%d",
        "%Y.%m.%d",
        "%d.%m.%Y",
        "%d %B %Y",
        "%d-%B-%Y",
        "%d-%B-%y",
        "%d %B %y",
        "%d/%B/%Y",
        "%B %d, %Y",
        "%B %d %Y",
        "%A, %B %d, %Y",
        "%A, %d %B %Y",
        "%Y-%B-%d",
        "%d.%m.%y",
    ];
    // Version numbers, such as 1.2.10, are no dates.
    if text.len() < 8 && !text.contains('/') {
        return None;
    }
    let plain = read(text, &PLAIN);
    let day_first = plain.or_else(|| read(text, &["%d/%m/%Y", "%d-%m-%Y", "%d/%m/%y", "%d-%m-%y"]));
    let month_first = plain.or_else(|| read(text, &["%m/%d/%Y", "%m-%d-%Y", "%m/%d/%y", "%m-%d-%y"]));
    day_first.or(month_first).map(|_| Date { day_first, month_first })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_a_day_is_that_day() {
        let days = |text: &str| parse_date(text).and_then(|date| date.days(None));
        for text in [
            "2024-02-13",
            "2024/2/13",
            "13.02.2024",
            "13/2/24",
            "2/13/2024 0:00",
            "13-Feb-24",
            "February 13, 2024",
            "13 feb 2024",
        ] {
            assert_eq!(days(text), Some(19766.0), "{text}");
        }
        for text in
            ["2024-02-13T18:00:00", "2024-02-13 19:00:00+01:00", "2/13/2024 6:00 PM", "2024-02-13T18:00:00.000Z"]
        {
            assert_eq!(days(text), Some(19766.75), "{text}");
        }
        for text in ["01/02/2024", "2024-02-30", "1.2.10", "2024-02-13 or later", "20-29"] {
            assert_eq!(days(text), None, "{text}");
        }
        assert_eq!(parse_date("01/02/1970"), Some(Date { day_first: Some(31.0), month_first: Some(1.0) }));
    }
}
