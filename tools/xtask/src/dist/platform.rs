//! The platforms that framelock ships on, and what a build for one of them yields.

use std::env::consts::{ARCH, OS};
use std::path::PathBuf;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Platform {
    WindowsX64,
    LinuxX64,
    LinuxArm64,
    /// Universal: arm64 and x86-64 in one file.
    MacOs,
    Ios,
    AndroidArm64,
    /// Browsers, through Emscripten.
    Web,
}

impl Platform {
    pub const ALL: [Self; 7] = [
        Self::WindowsX64,
        Self::LinuxX64,
        Self::LinuxArm64,
        Self::MacOs,
        Self::Ios,
        Self::AndroidArm64,
        Self::Web,
    ];

    pub fn host() -> Option<Self> {
        match (OS, ARCH) {
            ("windows", "x86_64") => Some(Self::WindowsX64),
            ("linux", "x86_64") => Some(Self::LinuxX64),
            ("linux", "aarch64") => Some(Self::LinuxArm64),
            ("macos", _) => Some(Self::MacOs),
            _ => None,
        }
    }

    /// As it appears in the name of the SDK archive.
    pub fn target(self) -> &'static str {
        match self {
            Self::WindowsX64 => "x86_64-pc-windows",
            Self::LinuxX64 => "x86_64-unknown-linux-gnu",
            Self::LinuxArm64 => "aarch64-unknown-linux-gnu",
            Self::MacOs => "universal-apple-darwin",
            Self::Ios => "aarch64-apple-ios",
            Self::AndroidArm64 => "aarch64-linux-android",
            Self::Web => "wasm32-unknown-emscripten",
        }
    }
}

/// One platform's libraries, each under the file name that it ships with.
pub struct Native {
    pub platform: Platform,
    /// framelock.dll, libframelock.so or libframelock.dylib. iOS and the web have none, nor Android without the NDK.
    pub shared: Option<PathBuf>,
    /// On Windows, framelock.dll.lib: the DLL's import library, for MSVC and MinGW alike.
    pub import: Option<PathBuf>,
    /// libframelock.a, or for MSVC framelock.lib.
    pub archive: Option<PathBuf>,
    /// What users of the static library must link too, as `-lname` or `name.lib`.
    pub system_libraries: Vec<String>,
}

impl Native {
    /// The library that an engine's package carries. iOS and browsers link theirs into the game.
    pub fn for_engines(&self) -> Option<&PathBuf> {
        let is_static = matches!(self.platform, Platform::Ios | Platform::Web);
        if is_static { self.archive.as_ref() } else { self.shared.as_ref() }
    }
}
