//! Rust written against each release. That it compiles is the test.

#[path = "0.1.0/uses.rs"]
mod v0_1_0;
#[path = "0.2.0/uses.rs"]
mod v0_2_0;
#[path = "0.3.0/uses.rs"]
mod v0_3_0;
