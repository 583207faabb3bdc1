//! Markdown tables, and the one place that decides whether a goal is met.

pub fn header(columns: &[&str]) {
    row(columns);
    println!("|{}", "---|".repeat(columns.len()));
}

pub fn row(cells: &[&str]) {
    println!("| {} |", cells.join(" | "));
}

/// Three digits, or all of a larger whole number.
pub fn number(value: f64) -> String {
    let decimals = [100.0, 10.0].iter().filter(|limit| value < **limit).count();
    format!("{value:.decimals$}")
}

#[derive(Clone, Copy)]
pub enum Goal {
    /// The other figure is at least this many times ours.
    TimesLess(f64),
    /// Ours is at most this many times the other.
    Within(f64),
    None,
}

impl Goal {
    pub fn verdict(self, ours: f64, other: f64) -> String {
        let (goal, is_met) = match self {
            Self::TimesLess(times) => (format!("{times}× less"), other >= ours * times),
            Self::Within(times) => (format!("within {times}×"), ours <= other * times),
            Self::None => return String::new(),
        };
        format!("{goal}: {}", if is_met { "met" } else { "**missed**" })
    }
}

pub fn ratio(ours: f64, other: f64) -> String {
    if ours > other {
        format!("{}× more", number(ours / other))
    } else if ours < other {
        format!("{}× less", number(other / ours))
    } else {
        "same".into()
    }
}

pub fn comparison_header() {
    header(&["Measure", "Ours", "Against", "Its figure", "Ours is", "Goal"]);
}

/// One row for each thing that ours is held against.
pub fn compare(measure: &str, ours: f64, others: &[(&str, f64, Goal)]) {
    let mut lead = [measure.to_owned(), number(ours)];
    for &(name, other, goal) in others {
        let [measure, figure] = std::mem::take(&mut lead);
        let (ratio, verdict) = (ratio(ours, other), goal.verdict(ours, other));
        row(&[&measure, &figure, name, &number(other), &ratio, &verdict]);
    }
}
