//! Testing and packing what is under bindings/.

pub mod cpp;
pub mod csharp;
pub mod unity;
pub mod unreal;
