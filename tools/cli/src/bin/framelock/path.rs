//! The path between two peers: each one's NAT, and whether it is relayed.

use framelock::Nat;
use serde_json::{Value, json};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PathInfo {
    pub ours: Nat,
    pub theirs: Nat,
    pub relayed: bool,
}

/// The NAT type's name in the report, and its explanation.
fn kind(nat: Nat) -> (&'static str, &'static str) {
    match nat {
        Nat::Open => ("open", "no NAT lies between it and the server"),
        Nat::Cone => ("cone", "its router keeps one public port, so others usually get through"),
        Nat::Symmetric => ("symmetric", "its router gives each destination another port"),
        _ => ("unknown", "the server's second port did not answer it; see `serve --second-port`"),
    }
}

pub fn describe(nat: Nat) -> String {
    let (name, meaning) = kind(nat);
    format!("{name} ({meaning})")
}

impl PathInfo {
    pub fn json(&self) -> Value {
        json!({
            "relayed": self.relayed,
            "our_nat": kind(self.ours).0,
            "their_nat": kind(self.theirs).0,
            "advice": self.advice(),
        })
    }

    pub fn lines(&self) -> Vec<String> {
        vec![
            format!("Your NAT:  {}", describe(self.ours)),
            format!("Their NAT: {}", describe(self.theirs)),
            format!("Path:      {}", if self.relayed { "relayed" } else { "direct" }),
            self.advice(),
        ]
    }

    fn advice(&self) -> String {
        if !self.relayed {
            return "Your matches need the server only to meet, and it adds no lag.".into();
        }
        let fix = match [self.ours, self.theirs].map(|nat| nat == Nat::Symmetric) {
            [true, true] => "A forwarded port or IPv6 at both homes may give a direct path.",
            [true, false] => "Another network or IPv6 on your side may give a direct path.",
            [false, true] => "Another network or IPv6 on their side may give a direct path.",
            [false, false] => "A firewall may block the direct path, or that path is slower.",
        };
        format!("Your matches go through the relay, so choose a server near you both. {fix}")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_relayed_path_names_the_side_that_could_fix_it() {
        for (ours, theirs, words) in [
            (Nat::Symmetric, Nat::Cone, "your side"),
            (Nat::Cone, Nat::Symmetric, "their side"),
            (Nat::Symmetric, Nat::Symmetric, "both homes"),
            (Nat::Cone, Nat::Cone, "firewall"),
        ] {
            assert!(PathInfo { ours, theirs, relayed: true }.advice().contains(words));
            assert!(!PathInfo { ours, theirs, relayed: false }.advice().contains(words));
        }
    }
}
