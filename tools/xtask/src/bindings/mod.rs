//! Testing and packing what is under bindings/.

pub mod c_header;
pub mod cpp;
pub mod csharp;
mod csharp_source;
pub mod dotnet;
pub mod engine_settings;
pub mod unity;
mod unity_check;
mod unity_meta;
mod unity_project;
pub mod unity_web;
pub mod unreal;
