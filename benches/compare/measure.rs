//! Medians of samples that are taken in turn, so that a change of load falls on all sides alike.

pub fn median(mut samples: Vec<f64>) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[samples.len() / 2]
}

/// Each round takes one sample from each side, and passes it the round's number.
pub fn in_turn<const N: usize>(
    rounds: usize,
    mut sides: [&mut dyn FnMut(usize) -> f64; N],
) -> [f64; N] {
    let mut samples = [const { Vec::new() }; N];
    for round in 0..rounds {
        for (side, samples) in sides.iter_mut().zip(&mut samples) {
            samples.push(side(round));
        }
    }
    samples.map(median)
}
