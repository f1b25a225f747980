# For FetchContent and add_subdirectory: builds framelock with cargo, and gives the same targets as
# the SDK's find_package does, framelock::framelock (shared) and framelock::static.
cmake_minimum_required(VERSION 3.16)
project(framelock LANGUAGES C)

if(EMSCRIPTEN)
  message(FATAL_ERROR "For a browser, unpack the SDK for wasm32-unknown-emscripten and use find_package(framelock).")
endif()
find_program(FRAMELOCK_CARGO cargo HINTS "$ENV{HOME}/.cargo/bin" "$ENV{USERPROFILE}/.cargo/bin")
if(NOT FRAMELOCK_CARGO)
  message(FATAL_ERROR "Building framelock from source needs Rust (https://rustup.rs). "
                      "Without it, unpack an SDK archive and use find_package(framelock).")
endif()
set(FRAMELOCK_RUST_TARGET "" CACHE STRING "The Rust target triple, when cross-compiling")
if(CMAKE_CROSSCOMPILING AND NOT FRAMELOCK_RUST_TARGET)
  message(FATAL_ERROR "Set FRAMELOCK_RUST_TARGET to the Rust triple that you are compiling for.")
endif()

set(command rustc --release --locked --lib --crate-type staticlib
            --target-dir "${CMAKE_CURRENT_BINARY_DIR}/cargo")
set(output "${CMAKE_CURRENT_BINARY_DIR}/cargo/release")
if(FRAMELOCK_RUST_TARGET)
  list(APPEND command --target "${FRAMELOCK_RUST_TARGET}")
  set(output "${CMAKE_CURRENT_BINARY_DIR}/cargo/${FRAMELOCK_RUST_TARGET}/release")
endif()

set(static "${output}/libframelock.a")
set(shared "")
set(import "")
set(system "")
if(WIN32)
  set(shared "${output}/framelock.dll")
  set(import "${output}/libframelock.dll.a")
  set(system ws2_32 ntdll userenv dbghelp)
  if(NOT MINGW OR NOT (FRAMELOCK_RUST_TARGET MATCHES "gnu"))
    set(import "${output}/framelock.dll.lib")
    set(static "${output}/framelock.lib")
  endif()
  list(APPEND command --crate-type cdylib)
elseif(APPLE AND NOT IOS)
  set(shared "${output}/libframelock.dylib")
  list(APPEND command --crate-type cdylib -- -Clink-arg=-Wl,-install_name,@rpath/libframelock.dylib)
elseif(NOT IOS)
  set(shared "${output}/libframelock.so")
  set(system dl m)
  list(APPEND command --crate-type cdylib -- -Clink-arg=-Wl,-soname,libframelock.so)
  if(ANDROID)
    list(APPEND command "-Clinker=${CMAKE_C_COMPILER}" "-Clink-arg=--target=${CMAKE_C_COMPILER_TARGET}"
                        -Clink-arg=-Wl,-z,max-page-size=16384)
  else()
    list(APPEND system pthread)
  endif()
endif()

add_custom_target(framelock_cargo
  COMMAND "${FRAMELOCK_CARGO}" ${command}
  BYPRODUCTS ${static} ${shared} ${import}
  WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
  USES_TERMINAL VERBATIM)

include(bindings/cmake/framelock-targets.cmake)
framelock_define_targets(GLOBAL
  SHARED "${shared}" IMPORT "${import}" STATIC "${static}" SYSTEM ${system}
  INCLUDE "${CMAKE_CURRENT_SOURCE_DIR}/include" "${CMAKE_CURRENT_SOURCE_DIR}/bindings/cpp")
add_dependencies(framelock::static framelock_cargo)
if(shared)
  add_dependencies(framelock::framelock framelock_cargo)
endif()
