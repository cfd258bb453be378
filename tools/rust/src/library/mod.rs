//! Loads the C libraries at their first use, so that neither building nor starting needs them.

use std::marker::PhantomData;
use std::ptr;
use std::sync::atomic::{AtomicPtr, Ordering};

#[cfg_attr(
    all(
        target_os = "linux",
        target_env = "gnu",
        target_pointer_width = "64",
        not(target_feature = "crt-static"),
    ),
    path = "glibc.rs"
)]
pub mod system;

/// A value for a `static`, made at its first use. It takes no lock, which a fork could inherit, so
/// threads that race may each make one.
pub struct Lazy<T>(AtomicPtr<T>, PhantomData<T>);

impl<T> Lazy<T> {
    pub const fn new() -> Self {
        Self(AtomicPtr::new(ptr::null_mut()), PhantomData)
    }

    #[inline]
    pub fn get(&self, make: fn() -> T) -> &T {
        // Acquire: a thread that finds the pointer must also find the value behind it.
        // SAFETY: it is null, or a box that is never freed.
        unsafe { self.0.load(Ordering::Acquire).as_ref() }.unwrap_or_else(|| self.fill(make))
    }

    #[cold]
    fn fill(&self, make: fn() -> T) -> &T {
        let ours = Box::into_raw(Box::new(make()));
        // Release and acquire: see get().
        match self.0.compare_exchange(ptr::null_mut(), ours, Ordering::AcqRel, Ordering::Acquire) {
            // SAFETY: the box is never freed.
            Ok(_) => unsafe { &*ours },
            // SAFETY: nor is theirs, and no other thread has seen ours.
            Err(theirs) => unsafe {
                drop(Box::from_raw(ours));
                &*theirs
            },
        }
    }
}

/// Declares the functions of one library as an `extern` block would. Without the library, each does
/// nothing and returns zeros, and `library()` says why.
macro_rules! c_functions {
    (
        in $soname:literal $(, then $prepare:ident)?;
        $(pub fn $name:ident($($parameter:ident: $kind:ty),* $(,)?) $(-> $result:ty)?;)*
    ) => {
        pub struct Library {
            $($name: unsafe extern "C" fn($($kind),*) $(-> $result)?,)*
        }

        fn load() -> Result<Library, String> {
            let handle = $crate::library::system::Handle::open($soname)?;
            // SAFETY: tests/process/mirrors holds each declaration to the C headers.
            let library = unsafe { Library { $($name: handle.function(stringify!($name))?,)* } };
            $(handle.$prepare();)?
            Ok(library)
        }

        #[inline]
        pub fn library() -> Result<&'static Library, &'static str> {
            use $crate::library::{system::UNSUPPORTED, Lazy};

            static LIBRARY: Lazy<Result<Library, String>> = Lazy::new();
            match UNSUPPORTED {
                Some(cause) => Err(cause),
                None => LIBRARY.get(load).as_ref().map_err(String::as_str),
            }
        }

        $(
            #[inline]
            pub unsafe fn $name($($parameter: $kind),*) $(-> $result)? {
                match library() {
                    Ok(library) => (library.$name)($($parameter),*),
                    Err(_) => std::mem::zeroed(),
                }
            }
        )*
    };
}

pub(crate) use c_functions;
