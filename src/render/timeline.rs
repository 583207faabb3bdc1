//! A run's steps as a Mermaid Gantt chart.

use std::fmt::Write;

use crate::text::brief;

pub struct Bar {
    /// Must start with a mark, which keeps a step named like a keyword from being one.
    pub label: String,
    pub tag: &'static str,
    /// Both count from the start of the run.
    pub start_ms: u64,
    pub end_ms: u64,
}

/// Mermaid has only dates. One with no zone is read and shown in the viewer's, so counting from
/// a midnight gives everyone an axis of elapsed time.
fn moment(ms: u64) -> impl std::fmt::Display {
    let moment = i64::try_from(ms).ok().and_then(|ms| jiff::Timestamp::from_millisecond(ms).ok());
    moment.unwrap_or_default().strftime("%F %T%.3f")
}

/// Fine enough that no two of the ten or so ticks read the same.
fn axis_format(ms: u64) -> &'static str {
    match ms / 1000 {
        ..10 => "%-S.%Ls",
        10..60 => "%-Ss",
        60..3600 => "%-Mm %Ss",
        3600..86_400 => "%-Hh %Mm",
        _ => "day %-j, %Hh",
    }
}

pub fn gantt(bars: &[Bar]) -> Option<String> {
    // Mermaid draws nothing for a bar with no length.
    let end = |bar: &Bar| bar.end_ms.max(bar.start_ms.saturating_add(1));
    let mut chart = format!(
        "gantt\n  dateFormat YYYY-MM-DD HH:mm:ss.SSS\n  axisFormat {}\n  todayMarker off",
        axis_format(bars.iter().map(end).max()?)
    );
    for bar in bars {
        let is_markup = |c: char| c.is_ascii_punctuation() && !"-/[]".contains(c);
        let label = brief(&bar.label).replace(is_markup, "");
        let _ = write!(
            chart,
            "\n  {label} :{}, {}, {}",
            bar.tag,
            moment(bar.start_ms),
            moment(end(bar))
        );
    }
    Some(chart)
}
