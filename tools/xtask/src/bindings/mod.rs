//! Testing and packing what is under bindings/.

mod c_header;
pub mod cpp;
pub mod csharp;
mod csharp_source;
mod dotnet;
pub mod unity;
mod unity_check;
mod unity_meta;
pub mod unreal;
