//! What a row of the table holds, and the functions that write one.

#[derive(Clone, Copy)]
pub struct Setting {
    /// The C field. Other languages derive their names from it.
    pub name: &'static str,
    pub kind: Kind,
    /// A number, 0 or 1 for a flag, or the index of a choice's option.
    pub default: f64,
    pub doc: &'static str,
    /// Inclusive. A timeout may also be off.
    pub range: Option<(u32, u32)>,
    /// What a range error calls it, where its name would not do.
    pub error_name: Option<&'static str>,
    /// The field of `Config` and the field within that, if Rust nests it.
    pub nested: Option<(&'static str, &'static str)>,
    pub section: Section,
    pub engine_default: f64,
    pub unity: InEngine,
    pub unreal: InEngine,
    pub unity_note: &'static str,
    pub unreal_note: &'static str,
    /// The engines keep it out of their editors, which would save it in the game's assets.
    pub is_secret: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Flag,
    Count,
    /// Bytes: `usize` in Rust, and 32 bits in C.
    Size,
    /// Bytes: `usize` in Rust, and 64 bits in C.
    LargeSize,
    Id,
    Port,
    Float,
    /// A `Duration` in Rust, whose name lacks the `_ms`.
    Millis,
    /// As `Millis`, but optional: `None` in Rust is 0 elsewhere.
    Timeout,
    Choice(Choice),
    /// With the default, which NULL stands for in C.
    Text(&'static str),
    Key,
}

/// An enum, with its options in the order of their values.
#[derive(Clone, Copy, PartialEq)]
pub struct Choice {
    pub name: &'static str,
    pub c_prefix: &'static str,
    pub options: &'static [&'static str],
}

#[derive(Clone, Copy, PartialEq)]
pub enum InEngine {
    /// A field, which generated code copies into the config.
    Copied,
    /// A field, which the engine's layer reads for itself.
    CopiedByHand,
    /// No field: the layer decides it, or takes it as an argument.
    Absent,
}

/// The headings of Unity's inspector, in order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Section {
    Shared,
    /// The host's rules bind every peer.
    Rules,
    Timeouts,
    Connecting,
    ThisMachine,
    SavedState,
    Spectators,
    FakeLink,
}

type Text = &'static str;

const fn row(name: Text, kind: Kind, default: f64, doc: Text) -> Setting {
    Setting {
        name,
        kind,
        default,
        doc,
        range: None,
        error_name: None,
        nested: None,
        section: Section::ThisMachine,
        engine_default: default,
        unity: InEngine::Copied,
        unreal: InEngine::Copied,
        unity_note: "",
        unreal_note: "",
        is_secret: false,
    }
}

pub const fn flag(name: Text, default: bool, doc: Text) -> Setting {
    row(name, Kind::Flag, default as u8 as f64, doc)
}

pub const fn count(name: Text, default: u32, doc: Text) -> Setting {
    row(name, Kind::Count, default as f64, doc)
}

pub const fn size(name: Text, default: u32, doc: Text) -> Setting {
    row(name, Kind::Size, default as f64, doc)
}

pub const fn large_size(name: Text, default: u32, doc: Text) -> Setting {
    row(name, Kind::LargeSize, default as f64, doc)
}

pub const fn port(name: Text, default: u32, doc: Text) -> Setting {
    row(name, Kind::Port, default as f64, doc)
}

pub const fn millis(name: Text, default: u32, doc: Text) -> Setting {
    row(name, Kind::Millis, default as f64, doc)
}

pub const fn timeout(name: Text, default: u32, doc: Text) -> Setting {
    row(name, Kind::Timeout, default as f64, doc)
}

pub const fn float(name: Text, default: f64, doc: Text) -> Setting {
    row(name, Kind::Float, default, doc)
}

pub const fn choice(name: Text, choice: Choice, default: u32, doc: Text) -> Setting {
    row(name, Kind::Choice(choice), default as f64, doc)
}

pub const fn text(name: Text, default: Text, doc: Text) -> Setting {
    row(name, Kind::Text(default), 0.0, doc)
}

pub const fn id(name: Text, doc: Text) -> Setting {
    row(name, Kind::Id, 0.0, doc)
}

pub const fn key(name: Text, doc: Text) -> Setting {
    row(name, Kind::Key, 0.0, doc)
}

impl Setting {
    pub const fn range(self, min: u32, max: u32) -> Self {
        Self { range: Some((min, max)), ..self }
    }

    pub const fn in_errors(self, name: Text) -> Self {
        Self { error_name: Some(name), ..self }
    }

    pub const fn in_rust(self, outer: Text, inner: Text) -> Self {
        Self { nested: Some((outer, inner)), ..self }
    }

    pub const fn section(self, section: Section) -> Self {
        Self { section, ..self }
    }

    pub const fn engine_default(self, default: u32) -> Self {
        Self { engine_default: default as f64, ..self }
    }

    pub const fn unity(self, unity: InEngine) -> Self {
        Self { unity, ..self }
    }

    pub const fn unreal(self, unreal: InEngine) -> Self {
        Self { unreal, ..self }
    }

    pub const fn engines(self, both: InEngine) -> Self {
        Self { unity: both, unreal: both, ..self }
    }

    pub const fn unity_note(self, unity_note: Text) -> Self {
        Self { unity_note, ..self }
    }

    pub const fn unreal_note(self, unreal_note: Text) -> Self {
        Self { unreal_note, ..self }
    }

    pub const fn secret(self) -> Self {
        Self { is_secret: true, ..self }
    }

    /// Its text, with the names of other settings as `spell` gives them.
    pub fn describe(&self, spell: impl Fn(&Setting) -> String) -> String {
        let mut text = self.doc.to_owned();
        for other in super::SETTINGS {
            text = text.replace(&format!("`{}`", other.name), &spell(other));
        }
        if self.section == Section::Rules {
            text +=
                " It is a rule: the host's applies to all, and a guest that lacks it is refused.";
        }
        text
    }

    /// A sentence that starts with a space, or nothing if any value will do.
    pub fn describe_range(&self) -> String {
        let unit = if matches!(self.kind, Kind::Millis | Kind::Timeout) { " ms" } else { "" };
        match self.range {
            Some((min, u32::MAX)) => format!(" At least {min}{unit}."),
            Some((min, max)) => format!(" From {min} to {max}{unit}."),
            None => String::new(),
        }
    }
}
