//! Null checks, panic catching, error text and sized structs, written once for every function.

use std::any::Any;
use std::cell::RefCell;
use std::ffi::{CStr, c_char, c_void};
use std::fmt::{self, Write};
use std::panic::{self, AssertUnwindSafe};
use std::time::Duration;
use std::{ptr, slice};

use super::result::{FRAMELOCK_OK, FramelockResult, code_of};
use super::session::FramelockSession;
use crate::api::error::{Cause, fitting};
use crate::{Error, ErrorKind, Session};

thread_local! {
    /// This thread's last error text. It has no destructor, so it does not keep the library from
    /// being unloaded.
    pub(super) static LAST_ERROR: RefCell<[c_char; 512]> = const { RefCell::new([0; 512]) };
}

/// Writes as much of `text` as fits, in whole characters, and a NUL.
pub(super) fn write_text(out: &mut [c_char], text: impl fmt::Display) {
    struct Cursor<'a>(&'a mut [c_char], usize);
    impl Write for Cursor<'_> {
        fn write_str(&mut self, text: &str) -> fmt::Result {
            for character in text.chars() {
                let end = self.1 + character.len_utf8();
                let room = self.0.get_mut(self.1..end).ok_or(fmt::Error)?;
                let mut bytes = [0; 4];
                character.encode_utf8(&mut bytes);
                for (slot, byte) in room.iter_mut().zip(bytes) {
                    *slot = byte as c_char;
                }
                self.1 = end;
            }
            Ok(())
        }
    }
    out.fill(0);
    let room = out.len() - 1;
    // The only error is running out of room, and then the start is what we want.
    let _ = write!(Cursor(&mut out[..room], 0), "{text}");
}

#[cold]
fn fail(error: Error) -> FramelockResult {
    LAST_ERROR.with_borrow_mut(|text| write_text(text, &error));
    code_of(&error)
}

#[cold]
fn fail_after_panic(panic: Box<dyn Any + Send>, session: Option<&Session>) -> FramelockResult {
    let _ = panic::catch_unwind(AssertUnwindSafe(|| session.map(Session::abort)));
    let literal = panic.downcast_ref::<&str>().copied();
    let message = literal.or(panic.downcast_ref::<String>().map(String::as_str));
    fail(Error(Cause::Internal(message.unwrap_or("a panic").to_owned())))
}

/// What the body of a function may return.
pub(super) trait Outcome {
    fn code(self) -> FramelockResult;
}

impl Outcome for () {
    fn code(self) -> FramelockResult {
        FRAMELOCK_OK
    }
}

impl Outcome for FramelockResult {
    fn code(self) -> FramelockResult {
        self
    }
}

#[inline]
fn catching<T: Outcome>(
    session: Option<&Session>,
    body: impl FnOnce() -> Result<T, Error>,
) -> FramelockResult {
    match panic::catch_unwind(AssertUnwindSafe(|| body().map_or_else(fail, T::code))) {
        Ok(code) => code,
        Err(panic) => fail_after_panic(panic, session),
    }
}

/// The body of a function that takes no session.
pub(super) fn guard<T: Outcome>(body: impl FnOnce() -> Result<T, Error>) -> FramelockResult {
    catching(None, body)
}

/// The body of a function that takes a session and returns a result.
#[inline]
pub(super) unsafe fn call<T: Outcome>(
    session: *const FramelockSession,
    body: impl FnOnce(&Session) -> Result<T, Error>,
) -> FramelockResult {
    match unsafe { session.as_ref() } {
        Some(FramelockSession(session)) => catching(Some(session), || body(session)),
        None => fail(Error(Cause::Null("session"))),
    }
}

/// The body of a function that returns a plain value: `fallback` if the call fails.
#[inline]
pub(super) unsafe fn query<T>(
    session: *const FramelockSession,
    fallback: T,
    body: impl FnOnce(&Session) -> T,
) -> T {
    let mut value = fallback;
    let store = |session: &Session| {
        value = body(session);
        Ok(())
    };
    unsafe { call(session, store) };
    value
}

/// A place for an output, checked before the call does anything. It may be uninitialised.
pub(super) struct Out<T>(*mut T);

impl<T> Out<T> {
    #[inline]
    pub unsafe fn new(place: *mut T, name: &'static str) -> Result<Self, Error> {
        if place.is_null() { Err(Error(Cause::Null(name))) } else { Ok(Self(place)) }
    }

    #[inline]
    pub unsafe fn optional(place: *mut T) -> Self {
        Self(place)
    }

    #[inline]
    pub fn set(&self, value: T) {
        if !self.0.is_null() {
            unsafe { self.0.write(value) }
        }
    }
}

impl Out<usize> {
    /// Passes on a result, first noting the size needed if a buffer was too short.
    #[inline]
    pub fn note_needed<T>(&self, result: Result<T, Error>) -> Result<T, Error> {
        if let Err(ErrorKind::Buffer { needed }) = result.as_ref().map_err(Error::kind) {
            self.set(needed);
        }
        result
    }
}

/// A C struct that starts with its size as a `u32`, and has no padding.
pub(super) trait Growing: Copy {
    /// Its size in the first release; no header declares it smaller.
    const FIRST_SIZE: usize;
}

/// No struct will ever be this large, so such a size is an uninitialised one.
const ABSURD_SIZE: usize = 4096;

pub(super) fn check_struct_size<T: Growing>(size: usize) -> Result<usize, Error> {
    if (T::FIRST_SIZE..ABSURD_SIZE).contains(&size) {
        return Ok(size.min(size_of::<T>()));
    }
    Err(Error::argument(
        "the struct's size is wrong; pass sizeof the struct, and start a config with \
         framelock_config_init",
    ))
}

/// A place for a struct, of the size that the caller's header gives it.
pub(super) struct OutStruct<T>(*mut T, usize);

impl<T: Growing> OutStruct<T> {
    pub unsafe fn new(place: *mut T, size: usize, name: &'static str) -> Result<Self, Error> {
        unsafe { Out::new(place, name) }?;
        check_struct_size::<T>(size).map(|_| Self(place, size))
    }

    /// Fields that only a newer header knows are zeroed.
    pub fn set(&self, value: T) {
        let known = self.1.min(size_of::<T>());
        unsafe {
            ptr::write_bytes(self.0.cast::<u8>(), 0, self.1);
            ptr::copy_nonoverlapping((&raw const value).cast::<u8>(), self.0.cast(), known);
            self.0.cast::<u32>().write(known as u32);
        }
    }
}

fn check_buffer(is_null: bool, size: usize, name: &'static str) -> Result<(), Error> {
    if is_null {
        Err(Error(Cause::Null(name)))
    } else if size > isize::MAX as usize {
        Err(Error::argument("a size is absurdly large; was it negative?"))
    } else {
        Ok(())
    }
}

#[inline]
pub(super) unsafe fn bytes<'a>(
    data: *const c_void,
    size: usize,
    name: &'static str,
) -> Result<&'a [u8], Error> {
    if size == 0 {
        return Ok(&[]);
    }
    check_buffer(data.is_null(), size, name)?;
    Ok(unsafe { slice::from_raw_parts(data.cast(), size) })
}

/// The library only ever writes to the slice, so the memory may be uninitialised.
#[inline]
pub(super) unsafe fn buffer<'a>(
    data: *mut c_void,
    capacity: usize,
    name: &'static str,
) -> Result<&'a mut [u8], Error> {
    if capacity == 0 {
        return Ok(&mut []);
    }
    check_buffer(data.is_null(), capacity, name)?;
    Ok(unsafe { slice::from_raw_parts_mut(data.cast(), capacity) })
}

pub(super) unsafe fn text<'a>(text: *const c_char) -> Result<Option<&'a str>, Error> {
    let text = (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) }.to_str());
    text.transpose().map_err(|_| Error::argument("a string is not UTF-8; convert it first"))
}

pub(super) unsafe fn required<'a>(
    given: *const c_char,
    name: &'static str,
) -> Result<&'a str, Error> {
    unsafe { text(given) }?.ok_or(Error(Cause::Null(name)))
}

#[inline]
pub(super) fn micros(span: Duration) -> u64 {
    span.as_secs() * 1_000_000 + u64::from(span.subsec_micros())
}

/// Copies `from` into the caller's buffer. `size` is set even if that is too short.
pub unsafe fn copy_out(
    from: &[u8],
    data: *mut c_void,
    capacity: usize,
    size: *mut usize,
    name: &'static str,
) -> Result<(), Error> {
    let (size, out) = unsafe { (Out::new(size, "size")?, buffer(data, capacity, name)?) };
    size.set(from.len());
    fitting(out, from.len()).map(|out| out.copy_from_slice(from))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ffi::result::FRAMELOCK_ERROR_INTERNAL;
    use crate::{Config, EndReason, Transport};

    #[test]
    fn a_panic_ends_the_session_and_says_so() {
        let mut config = Config::new(1, 0);
        config.transport = Transport::External;
        let session = FramelockSession(Session::new(&config).unwrap());
        let result = unsafe { call::<()>(&session, |_| panic!("planted")) };
        assert_eq!(result, FRAMELOCK_ERROR_INTERNAL);
        assert_eq!(session.0.end().unwrap().reason, EndReason::Internal);
        let message =
            LAST_ERROR.with_borrow(|text| unsafe { CStr::from_ptr(text.as_ptr()) }.to_owned());
        assert!(message.to_str().unwrap().ends_with("planted"));
    }

    #[test]
    fn text_is_cut_between_characters() {
        let mut out = [1; 4];
        write_text(&mut out, "éé");
        assert_eq!(out.map(|byte| byte.to_ne_bytes()[0]), [0xc3, 0xa9, 0, 0]);
    }
}
