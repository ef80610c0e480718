//! Numbers with either decimal mark, thousands separators, currency signs and per cent.

use riata::keywords;
use riata::support::LARGEST_VALUE;

keywords! {
    /// The mark before a number's fraction.
    Decimal, "decimal" {
        /// 1,234.5
        Point = "point",
        /// 1.234,5
        Comma = "comma",
    }
}

impl Decimal {
    pub(crate) fn mark(self) -> char {
        if self == Self::Point { '.' } else { ',' }
    }

    /// Digits with at most an exponent, read with this mark.
    fn read(self, text: &str) -> Option<f64> {
        let (whole, rest) = text.split_at(text.find([self.mark(), 'e', 'E']).unwrap_or(text.len()));
        let groups: Vec<&str> =
            whole.split(['.', ',', ' ', '\u{a0}', '\u{202f}', '\u{2009}', '\'', '\u{2019}']).collect();
        // India groups the higher digits in twos.
        let is_grouped = match groups[..] {
            [first, ref middle @ .., last] => {
                (1..=3).contains(&first.len())
                    && !first.starts_with('0')
                    && last.len() == 3
                    && (middle.iter().all(|group| group.len() == 3)
                        || (self == Self::Point && middle.iter().all(|group| group.len() == 2)))
            }
            _ => true,
        };
        let has_other_mark = self == Self::Comma && rest.contains('.');
        let is_plain = groups.iter().all(|group| group.bytes().all(|byte| byte.is_ascii_digit()));
        (is_grouped && is_plain && !has_other_mark)
            .then(|| (groups.concat() + &rest.replacen(self.mark(), ".", 1)).parse().ok())?
    }
}

/// The digits of a number, and the factor that its sign and any per cent stand for.
fn undress(text: &str) -> Option<(&str, f64, bool)> {
    let is_currency = |c: char| "$\u{20ac}\u{a3}\u{a5}\u{20b9}".contains(c) || c.is_whitespace();
    // Accountants bracket a loss.
    let bracketed = text.strip_prefix('(').and_then(|rest| rest.strip_suffix(')'));
    let text = bracketed.unwrap_or(text).trim_matches(is_currency);
    let negated = text.strip_prefix(['-', '\u{2212}']).filter(|_| bracketed.is_none());
    let text = negated.or_else(|| text.strip_prefix('+')).unwrap_or(text);
    let percent = text.strip_suffix('%');
    let digits = percent.unwrap_or(text).trim_matches(is_currency);
    let sign = if negated.or(bracketed).is_some() { -1.0 } else { 1.0 };
    digits.starts_with(|c: char| c.is_ascii_digit() || c == '.' || c == ',').then_some((
        digits,
        sign,
        percent.is_some(),
    ))
}

/// The text read with a decimal point, and with a decimal comma.
fn readings(text: &str) -> [Option<f64>; 2] {
    let Some((digits, sign, is_percent)) = undress(text) else { return [None; 2] };
    [Decimal::Point, Decimal::Comma].map(|decimal| {
        // An exponent gives the very number that 0.071 would, where dividing 7.1 by 100 does not.
        let number = if is_percent { decimal.read(&format!("{digits}e-2")) } else { decimal.read(digits) };
        number.map(|number| sign * number)
    })
}

/// The number in trimmed text. With no decimal mark known, it must read in only one way.
pub(crate) fn parse_number(text: &str, decimal: Option<Decimal>) -> Option<f64> {
    let number = match (decimal, readings(text)) {
        (Some(Decimal::Point), [point, _]) => point,
        (Some(Decimal::Comma), [_, comma]) => comma,
        (None, [Some(point), Some(comma)]) => (point == comma).then_some(point),
        (None, [point, comma]) => point.or(comma),
    };
    number.filter(|number| number.abs() <= LARGEST_VALUE)
}

/// The decimal mark, if the text is a number under only one.
pub(crate) fn shown_decimal(text: &str) -> Option<Decimal> {
    match readings(text) {
        [Some(_), None] => Some(Decimal::Point),
        [None, Some(_)] => Some(Decimal::Comma),
        _ => None,
    }
}

/// Whether the text is a number under either mark, of any size.
pub(crate) fn looks_numeric(text: &str) -> bool {
    readings(text) != [None; 2] || text.parse::<f64>().is_ok_and(f64::is_infinite)
}

/// Whether the text is a whole number, written plainly.
pub(crate) fn is_digits(text: &str) -> bool {
    let digits = text.strip_prefix('-').unwrap_or(text);
    !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit())
}

/// What follows the sign of a detection limit such as `<0.5` or `>= 90`.
fn after_inequality(text: &str) -> Option<&str> {
    let rest = text.strip_prefix(['<', '>', '\u{2264}', '\u{2265}'])?;
    Some(rest.strip_prefix('=').unwrap_or(rest).trim_start())
}

pub(crate) fn is_limit(text: &str) -> bool {
    after_inequality(text).is_some_and(looks_numeric)
}

/// The number in a detection limit.
pub(crate) fn parse_limit(text: &str, decimal: Option<Decimal>) -> Option<f64> {
    parse_number(after_inequality(text)?, decimal)
}

/// Whether the text is a measurement such as `72 kg` or `<0.5`.
pub(crate) fn has_unit(text: &str) -> bool {
    let is_unit = |c: char| c.is_alphabetic() || c.is_whitespace() || "/\u{b0}".contains(c);
    looks_numeric(text.trim_start_matches(['<', '>', '=', '~', '\u{2264}', '\u{2265}', ' ']).trim_end_matches(is_unit))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_number_is_read_only_in_a_way_that_its_file_allows() {
        let cases = [
            ("1,234", [Some(1234.0), Some(1.234), None]),
            ("-1.234", [Some(-1.234), Some(-1234.0), None]),
            ("0,123", [None, Some(0.123), Some(0.123)]),
            ("1.234,5", [None, Some(1234.5), Some(1234.5)]),
            ("($12,34,567.50)", [Some(-1234567.5), None, Some(-1234567.5)]),
            ("1\u{a0}234 \u{20ac}", [Some(1234.0); 3]),
            ("\u{2212}7.1%", [Some(-0.071), None, Some(-0.071)]),
            ("1,5E-3", [None, Some(0.0015), Some(0.0015)]),
        ];
        for (text, expected) in cases {
            assert_eq!(
                [Some(Decimal::Point), Some(Decimal::Comma), None].map(|mark| parse_number(text, mark)),
                expected
            );
        }
        for text in ["1,2,3", "1.2.2020", "12.11.202", "--1", "1-2", "inf", "1e200", ".", "5 6", "$"] {
            assert_eq!(parse_number(text, None), None, "{text}");
        }
    }
}
