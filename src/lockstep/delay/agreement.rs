//! One delay for all peers, from what each of them wants.

use crate::common::units::Delay;
use crate::format::wire::control::DelayRequest;

/// The largest request, within the smallest maximum and the largest minimum that this allows.
pub fn agree(ours: DelayRequest, theirs: impl Iterator<Item = DelayRequest> + Clone) -> Delay {
    let max = theirs.clone().map(|request| request.max).fold(ours.max, Delay::min);
    let allowed = |request: DelayRequest| DelayRequest {
        min: if request.min > max { Delay(0) } else { request.min },
        max,
        ..request
    };
    let all = theirs.map(allowed).fold(allowed(ours), |all, request| DelayRequest {
        wanted: all.wanted.max(request.wanted),
        min: all.min.max(request.min),
        held: all.held.max(request.held),
        fractional: all.fractional && request.fractional,
        ..all
    });
    // A minimum of one frame means "not zero", which a fraction of a frame satisfies.
    let one = Delay::frames(1);
    let min = if all.fractional && all.min == one && all.max > one { Delay(1) } else { all.min };
    let delay = all.held.unwrap_or(all.wanted.max(min)).min(max);
    // It would be unfair if only some could use the fraction.
    if all.fractional { delay } else { Delay::frames(delay.whole_frames()) }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn agreed(requests: [(u32, u32, u32); 2]) -> u32 {
        let [ours, theirs] = requests.map(|(wanted, min, max)| DelayRequest {
            wanted: Delay::frames(wanted),
            min: Delay::frames(min),
            max: Delay::frames(max),
            ..DelayRequest::default()
        });
        agree(ours, [theirs].into_iter()).whole_frames()
    }

    #[test]
    fn the_largest_delay_request_holds_within_the_tightest_bounds() {
        assert_eq!(agreed([(3, 1, 15), (5, 1, 15)]), 5);
        assert_eq!(agreed([(3, 1, 4), (5, 1, 15)]), 4);
        assert_eq!(agreed([(3, 7, 15), (5, 1, 15)]), 7);
    }

    #[test]
    fn a_minimum_above_anothers_maximum_is_ignored() {
        assert_eq!(agreed([(3, 8, 15), (3, 1, 4)]), 3);
    }
}
