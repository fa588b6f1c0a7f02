//! Pointer arguments.

use std::ptr::NonNull;

use super::*;

/// Where a result goes. As a parameter it refuses null; `Option<Out<T>>` allows it.
#[repr(transparent)]
pub struct Out<T>(NonNull<T>);

impl<T> Clone for Out<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Out<T> {}

impl<T> Out<T> {
    /// Returns success, so that it can end a call.
    pub fn set(self, value: T) -> Status {
        // SAFETY: the caller's contract.
        unsafe { self.0.write_unaligned(value) };
        Ok(())
    }

    /// For an argument that also brings a value in.
    pub fn get(self) -> T {
        // SAFETY: the caller's contract.
        unsafe { self.0.read_unaligned() }
    }

    /// For a `void *` whose type another argument decides.
    pub fn cast<U>(self) -> Out<U> {
        Out(self.0.cast())
    }

    /// The item at `index` of an array.
    pub fn at(self, index: usize) -> Self {
        // SAFETY: the caller's contract gives the array's length.
        Self(unsafe { self.0.add(index) })
    }

    pub fn set_each(self, values: impl IntoIterator<Item = T>) -> Status {
        values.into_iter().enumerate().try_for_each(|(index, value)| self.at(index).set(value))
    }

    /// Sets a result that the caller may not have asked for.
    pub fn set_optional(out: Option<Self>, value: T) -> Status {
        out.map_or(Ok(()), |out| out.set(value))
    }
}

impl Out<u8> {
    /// Writes as much of `text` as fits before a NUL, and returns how many bytes that is with the NUL.
    pub fn set_text(self, text: &str, capacity: usize) -> Result<usize> {
        let length = text.len().min(capacity.checked_sub(1).or_invalid()?);
        self.set_each(text.bytes().take(length).chain([0])).map(|()| length + 1)
    }
}

impl<T> Argument for Out<T> {
    type Raw = Option<Self>;

    unsafe fn from_raw(raw: Option<Self>) -> Result<Self> {
        raw.or_invalid()
    }
}

impl<T> Plain for Option<Out<T>> {}

/// A structure that the call reads. It refuses null.
pub struct In<T>(pub T);

impl<T: Copy> Argument for In<T> {
    type Raw = Items<T>;

    unsafe fn from_raw(raw: Items<T>) -> Result<Self> {
        Ok(Self(raw.first().or_invalid()?))
    }
}

/// An array that the call reads, and whose length it learns elsewhere.
#[repr(transparent)]
pub struct Items<T>(*const T);

impl<T> Clone for Items<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Items<T> {}

impl<T> Plain for Items<T> {}

impl<T> Default for Items<T> {
    fn default() -> Self {
        Self(std::ptr::null())
    }
}

impl<T: Copy> Items<T> {
    /// For a structure that the driver hands out. `items` must outlive the program's use of it.
    pub fn lend(items: &[T]) -> Self {
        Self(items.as_ptr())
    }

    pub fn is_null(self) -> bool {
        self.0.is_null()
    }

    /// The array may be null if it is empty.
    pub fn take<'a>(self, count: usize) -> Result<&'a [T]> {
        if count == 0 {
            return Ok(&[]);
        }
        require(!self.is_null() && self.0.is_aligned() && std::alloc::Layout::array::<T>(count).is_ok())?;
        // SAFETY: the caller's contract.
        Ok(unsafe { std::slice::from_raw_parts(self.0, count) })
    }

    pub fn first(self) -> Option<T> {
        // SAFETY: the caller's contract.
        (!self.is_null()).then(|| unsafe { self.0.read_unaligned() })
    }

    pub fn skip(self, count: usize) -> Self {
        Self(self.0.wrapping_add(count))
    }

    pub fn cast<U>(self) -> Items<U> {
        Items(self.0.cast())
    }

    pub fn address(self) -> u64 {
        self.0 as u64
    }
}

/// Values for the items of a batch. Each holds from the item that its entry of `firsts` names, up to the next one's.
pub struct Runs<'a, T> {
    values: &'a [T],
    firsts: &'a [usize],
}

impl<T: Copy> Runs<'_, T> {
    pub fn new(values: Items<T>, firsts: Items<usize>, count: usize) -> Result<Self> {
        Ok(Self { values: values.take(count)?, firsts: firsts.take(count)? })
    }

    pub fn at(&self, item: usize) -> Result<T> {
        Ok(self.values[self.firsts.partition_point(|&first| first <= item).checked_sub(1).or_invalid()?])
    }
}

/// A NUL-terminated string.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Text(*const c_char);

impl Text {
    pub fn get<'a>(self) -> Result<&'a CStr> {
        require(!self.0.is_null())?;
        // SAFETY: the caller's contract.
        Ok(unsafe { CStr::from_ptr(self.0) })
    }

    /// No symbol has a name that is not UTF-8.
    pub fn symbol<'a>(self) -> Result<&'a str> {
        self.get()?.to_str().map_err(|_| Code::NotFound.into())
    }

    /// The contents of the file that this names.
    pub fn read_file(self) -> Result<Vec<u8>> {
        std::fs::read(crate::os::path(self.get()?)).map_err(|_| Code::FileNotFound.into())
    }
}

impl From<Items<u8>> for Text {
    fn from(bytes: Items<u8>) -> Self {
        Self(bytes.0.cast())
    }
}
