//! What agents reported of their tokens and cost.

use serde::{Deserialize, Serialize};

/// A measure is `None` if no agent reported it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Usage {
    /// All that the model read, whether or not it came from a cache or went into one.
    pub input_tokens: Option<u64>,
    /// All that the model wrote, with its reasoning.
    pub output_tokens: Option<u64>,
    pub cost_usd: Option<f64>,
}

impl Usage {
    pub fn tokens(&self) -> Option<u64> {
        sum(self.input_tokens, self.output_tokens, u64::saturating_add)
    }

    pub fn add(&mut self, more: Self) {
        self.input_tokens = sum(self.input_tokens, more.input_tokens, u64::saturating_add);
        self.output_tokens = sum(self.output_tokens, more.output_tokens, u64::saturating_add);
        // JSON has no infinity.
        self.cost_usd = sum(self.cost_usd, more.cost_usd, |a, b| (a + b).min(f64::MAX));
    }
}

fn sum<T>(a: Option<T>, b: Option<T>, add: fn(T, T) -> T) -> Option<T> {
    match (a, b) {
        (Some(a), Some(b)) => Some(add(a, b)),
        (a, b) => a.or(b),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sum_has_the_measures_that_either_part_has() {
        let mut total = Usage { input_tokens: Some(5), ..Usage::default() };
        total.add(Usage { input_tokens: Some(2), output_tokens: Some(1), cost_usd: None });
        assert_eq!(total, Usage { input_tokens: Some(7), output_tokens: Some(1), cost_usd: None });
    }
}
