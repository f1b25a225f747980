//! The committed C header.

const COMMITTED: &str = include_str!("../include/framelock.h");
const GENERATED: &str = include_str!(concat!(env!("OUT_DIR"), "/framelock.h"));

#[test]
fn the_committed_header_is_the_generated_one() {
    assert!(COMMITTED.lines().eq(GENERATED.lines()), "it is stale; run `cargo xtask header`");
}

#[test]
fn every_item_has_a_comment() {
    let lines: Vec<&str> = GENERATED.lines().collect();
    let is_item = |line: &str| {
        let field = line.starts_with("  ") && !line.starts_with("   ") && line.ends_with(';');
        let function = line.starts_with(char::is_alphabetic) && line.contains("framelock_");
        field
            || function
            || line.starts_with("typedef")
            || line.starts_with("#define FRAMELOCK_") && line != "#define FRAMELOCK_H"
    };
    let items: Vec<_> = lines.windows(2).filter(|pair| is_item(pair[1])).collect();
    assert!(items.len() > 100);
    for pair in items {
        assert!(pair[0].ends_with("*/"), "no comment on: {}", pair[1]);
    }
}
