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
    pub year: i32,
    /// Whether the year was written with two digits.
    pub is_short: bool,
    /// Whether it is only a month, or only a time of day.
    pub is_partial: bool,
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

/// Databases write the last day of this year for something that has not happened.
const NEVER: i32 = 9999;

/// Whether the text is a date that means never, such as 9999-12-31.
pub(crate) fn is_never_date(text: &str) -> bool {
    text.contains("999") && parse_date(text, 2000).is_some_and(|date| date.year == NEVER || date.year == 2999)
}

/// The days in a duration of a day or more, such as `25:30:00`.
fn long_duration(text: &str) -> Option<f64> {
    let (hours, rest) = text.split_once(':')?;
    let hours: u32 = hours.parse().ok().filter(|_| rest.len() >= 2)?;
    Some(f64::from(hours) / 24.0 + time_of_day(&format!("00:{rest}"))?)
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

/// The days, the year, and whether that has two digits, by the first of the formats that fits.
fn read(text: &str, formats: &[&str], middle_year: i32) -> Option<(f64, i32, bool)> {
    formats.iter().find_map(|format| {
        let (date, rest) = NaiveDate::parse_and_remainder(text, format)
            .ok()
            .filter(|(date, _)| (1000..3000).contains(&date.year()) || date.year() == NEVER)?;
        let is_short = format.contains("%y");
        let earliest = middle_year.clamp(1000, 3000) - 50;
        let date = if is_short { date.with_year(earliest + (date.year() - earliest).rem_euclid(100))? } else { date };
        let ends_well = !rest.starts_with(|c: char| c.is_ascii_digit());
        Some((f64::from(date.to_epoch_days()) + time_of_day(rest).filter(|_| ends_well)?, date.year(), is_short))
    })
}

/// The first and the last of these years. Those of two digits are put as near together as they go, ending by 2039.
pub(crate) fn span_of_years(dates: &[Date]) -> (i32, i32) {
    let whole = dates.iter().filter(|date| !date.is_short && date.year < 2999).map(|date| date.year);
    if let Some(span) = whole.clone().min().zip(whole.max()) {
        return span;
    }
    let mut years: Vec<i32> = dates.iter().map(|date| date.year % 100).collect();
    years.sort_unstable();
    years.extend(years.first().map(|first| first + 100));
    let widest = years.windows(2).max_by_key(|pair| pair[1] - pair[0]).unwrap_or(&[0, 100]);
    let last = 1940 + (widest[0] + 60) % 100;
    (last + widest[1] - widest[0] - 100, last)
}

/// The date in trimmed text, if it is one. A year of two digits is the one nearest to `middle_year`.
pub(crate) fn parse_date(text: &str, middle_year: i32) -> Option<Date> {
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
    let whole = |formats: &[&str]| (text.len() >= 8 || text.contains('/')).then(|| read(text, formats, middle_year))?;
    let plain = whole(&PLAIN);
    let day_first = plain.or_else(|| whole(&["%d/%m/%Y", "%d-%m-%Y", "%d/%m/%y", "%d-%m-%y"]));
    let month_first = plain.or_else(|| whole(&["%m/%d/%Y", "%m-%d-%Y", "%m/%d/%y", "%m-%d-%y"]));
    let is_partial = day_first.or(month_first).is_none();
    let partial = is_partial.then(|| {
        let month =
            read(&format!("1 {text}"), &["%d %Y-%m", "%d %m/%Y", "%d %B %Y", "%d %B-%Y", "%d %B-%y"], middle_year);
        month.or_else(|| {
            Some((time_of_day(text).or_else(|| long_duration(text)).filter(|_| text.contains(':'))?, 1970, false))
        })
    });
    let [day_first, month_first] = [day_first, month_first].map(|reading| partial.unwrap_or(reading));
    let (_, year, is_short) = day_first.or(month_first)?;
    let days = |reading: Option<(f64, _, _)>| Some(reading?.0);
    Some(Date { day_first: days(day_first), month_first: days(month_first), year, is_short, is_partial })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_a_day_is_that_day() {
        let days = |text: &str| parse_date(text, 2000).and_then(|date| date.days(None));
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
        let date = parse_date("01/02/70", 1930).unwrap();
        assert_eq!((date.day_first, date.month_first), (Some(31.0), Some(1.0)));
        assert_eq!(
            ["1970-02", "Feb-70", "February 1970", "02/1970", "18:00"].map(|text| days(text).unwrap()),
            [31.0, 31.0, 31.0, 31.0, 0.75]
        );
    }
}
