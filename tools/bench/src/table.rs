//! Markdown tables.

/// Prints a table whose first column is a name and whose others are figures.
pub fn print(heading: &[&str], rows: impl IntoIterator<Item = Vec<String>>) {
    println!("| {} |\n|---|{}", heading.join(" | "), "--:|".repeat(heading.len() - 1));
    for row in rows {
        println!("| {} |", row.join(" | "));
    }
    println!();
}
