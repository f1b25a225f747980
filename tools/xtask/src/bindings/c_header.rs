//! Reads the declarations of include/framelock.h, which cbindgen writes in one regular shape.

use anyhow::{Context, Result, bail};
use xshell::Shell;

/// A field, a parameter, or a function's name with its return type.
pub struct Variable {
    pub doc: String,
    pub name: String,
    /// Without `const`, `struct` or spaces, as in `uint8_t*`.
    pub kind: String,
    /// The length of an array.
    pub length: Option<String>,
}

pub struct Constant {
    pub doc: String,
    /// Without `FRAMELOCK_`.
    pub name: String,
    pub value: String,
}

pub struct Struct {
    pub doc: String,
    pub name: String,
    pub fields: Vec<Variable>,
}

#[derive(Default)]
pub struct Header {
    pub constants: Vec<Constant>,
    pub structs: Vec<Struct>,
    pub opaque: Vec<String>,
    pub functions: Vec<(Variable, Vec<Variable>)>,
}

fn variable(text: &str, doc: String) -> Result<Variable> {
    let (text, length) = match text.split_once('[') {
        Some((text, length)) => (text, Some(length.trim_end_matches(']').to_owned())),
        None => (text, None),
    };
    let spaced = text.replace('*', " * ");
    let mut words: Vec<_> =
        spaced.split_whitespace().filter(|word| !["const", "struct"].contains(word)).collect();
    let name = words.pop().context("a declaration has a name")?.to_owned();
    Ok(Variable { doc, name, kind: words.concat(), length })
}

pub fn read(sh: &Shell) -> Result<Header> {
    let text = sh.read_file("include/framelock.h")?;
    let mut header = Header::default();
    let (mut doc, mut statement, mut open) = (String::new(), String::new(), None::<Struct>);
    for line in text.lines().map(str::trim) {
        if line.starts_with("/*") {
            doc.clear();
        } else if let Some(words) = line.strip_prefix('*') {
            if words != "/" {
                doc += &format!("{}\n", words.trim());
            }
        } else if let Some(definition) = line.strip_prefix("#define FRAMELOCK_") {
            if let Some((name, value)) = definition.split_once(' ') {
                let doc = std::mem::take(&mut doc);
                header.constants.push(Constant { doc, name: name.into(), value: value.into() });
            }
        } else if let Some(rest) = line.strip_prefix("typedef struct ") {
            let name = rest.split(' ').next().unwrap_or(rest).to_owned();
            if rest.ends_with('{') {
                open = Some(Struct { doc: std::mem::take(&mut doc), name, fields: Vec::new() });
            } else {
                header.opaque.push(name);
            }
        } else if line.starts_with('}') {
            header.structs.extend(open.take());
        } else if !["#", "typedef", "extern"].iter().any(|start| line.starts_with(start)) {
            statement += line;
            let Some(whole) = statement.strip_suffix(';') else { continue };
            let doc = std::mem::take(&mut doc);
            match (&mut open, whole.trim_end_matches(')').split_once('(')) {
                (Some(open), None) => open.fields.push(variable(whole, doc)?),
                (None, Some((function, list))) => {
                    let list = list.split(',').filter(|parameter| *parameter != "void");
                    let list = list.map(|parameter| variable(parameter, String::new()));
                    header.functions.push((variable(function, doc)?, list.collect::<Result<_>>()?));
                }
                _ => bail!("cannot read this part of the header: {whole}"),
            }
            statement.clear();
        }
    }
    Ok(header)
}
