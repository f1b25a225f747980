//! Compiles the script of C calls.

fn main() {
    for path in ["src/calls.c", "../../tests/c", "../../include"] {
        println!("cargo::rerun-if-changed={path}");
    }
    #[cfg(feature = "engine")]
    cc::Build::new()
        .file("src/calls.c")
        .includes(["../../tests/c", "../../include"])
        .warnings_into_errors(true)
        .compile("calls");
}
