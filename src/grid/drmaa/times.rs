//! DRMAA's forms of time.

use jiff::tz::{Offset, TimeZone};
use jiff::{ToSpan, Zoned, civil};

use crate::values::digits;

/// `[[h:]m:]s` in seconds.
pub fn duration(text: &str) -> Option<u64> {
    let parts: Vec<u32> = text.trim().split(':').map(digits).collect::<Option<_>>()?;
    (parts.len() <= 3).then(|| parts.into_iter().fold(0, |sum, part| sum * 60 + u64::from(part)))
}

/// `[[[[CC]YY/]MM/]DD] hh:mm[:ss] [{-|+}UU:uu]` in seconds since 1970. What is left out is that of
/// the next such moment.
pub fn moment(text: &str, now: &Zoned) -> Option<i64> {
    let numbers = |text: &str, separator| {
        text.split(separator).map(digits::<i16>).collect::<Option<Vec<_>>>()
    };
    let (text, zone) = match text.find(['+', '-']).map(|at| text.split_at(at)) {
        None => (text, now.time_zone().clone()),
        Some((text, zone)) => {
            let [hours, minutes @ ..60] = numbers(zone[1..].trim(), ':')?[..] else { return None };
            let seconds = (i32::from(hours) * 60 + i32::from(minutes))
                * if zone.starts_with('-') { -60 } else { 60 };
            (text, TimeZone::fixed(Offset::from_seconds(seconds).ok()?))
        }
    };
    let (date, time) = text.trim().rsplit_once(' ').unwrap_or(("", text.trim()));
    let date = if date.is_empty() { Vec::new() } else { numbers(date.trim(), '/')? };
    let small = |number: i16| i8::try_from(number).ok();
    let time = match numbers(time, ':')?[..] {
        [hour, minute] => civil::Time::new(small(hour)?, small(minute)?, 0, 0).ok()?,
        [hour, minute, second @ ..=61] => {
            civil::Time::new(small(hour)?, small(minute)?, small(second.min(59))?, 0).ok()?
        }
        _ => return None,
    };
    let at = |day: civil::Date| {
        Some(day.to_datetime(time).to_zoned(zone.clone()).ok()?.timestamp().as_second())
    };
    let today = now.with_time_zone(zone.clone()).date();
    if let [year, month, day] = date[..] {
        let century = if year < 100 { today.year() / 100 * 100 } else { 0 };
        return at(civil::Date::new(century + year, small(month)?, small(day)?).ok()?);
    }
    // Eight years hold every date that there is.
    let days = today
        .series(1.day())
        .take(8 * 366)
        .filter(|day| [day.month().into(), day.day().into()].ends_with(&date));
    days.filter_map(at).find(|&second| second >= now.timestamp().as_second())
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    fn now() -> Zoned {
        civil::date(2027, 1, 31).at(12, 0, 0, 0).to_zoned(TimeZone::UTC).unwrap()
    }

    #[test]
    fn what_is_left_out_is_the_next_such_moment() {
        let shown = |text| {
            moment(text, &now()).map(|it| jiff::Timestamp::from_second(it).unwrap().to_string())
        };
        assert_eq!(shown("11:00").unwrap(), "2027-02-01T11:00:00Z");
        assert_eq!(shown("30 11:00:05").unwrap(), "2027-03-30T11:00:05Z");
        assert_eq!(shown("02/29 00:00 -07:00").unwrap(), "2028-02-29T07:00:00Z");
        assert_eq!(
            ["", "25:00", "13/01 1:00", "1/2/3/4 1:00", "1:00 +1"].map(shown),
            [const { None }; 5]
        );
        assert_eq!(
            ["90", "1:30", "1:0:0", "1:1:1:1", "x"].map(duration),
            [Some(90), Some(90), Some(3600), None, None]
        );
    }

    proptest! {
        #![proptest_config(crate::values::seeded())]

        #[test]
        fn a_whole_moment_reads_back(second in 1_000_000_000..4_000_000_000i64, hours in -11..12i8, year in "%Y|%y") {
            let zoned = jiff::Timestamp::from_second(second).unwrap().to_zoned(TimeZone::fixed(jiff::tz::offset(hours)));
            prop_assert_eq!(moment(&zoned.strftime(&format!("{year}/%m/%d %T %:z")).to_string(), &now()), Some(second));
        }
    }
}
