//! Reads recorded links: CSV traces and saved `ping` output.
//!
//! ```
//! let trace = framelock_cli::parse(b"t_ms;delay_ms\r\n0;12,5\r\n10;\r\n")?;
//! assert_eq!(trace.out[0].delay.unwrap().as_micros(), 12_500);
//! assert_eq!(trace.out[1].delay, None);
//! # Ok::<(), framelock_cli::Error>(())
//! ```

mod trace;

pub use trace::{Error, MAX_SIZE, Trace, check_size, parse, parse_start, parse_with};
