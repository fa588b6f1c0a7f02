//! Hands the runtime's log to the program.

use std::ffi::{c_char, c_void};

use cuvee_runtime::Code;
use log::{LevelFilter, Log, Metadata, Record};
use parking_lot::RwLock;

use crate::border::{Status, c_text, call};

/// Each level includes those before it.
#[repr(C)]
#[expect(dead_code, reason = "C names these")]
pub enum LogLevel {
    Error = 1,
    Warning,
    /// Each compile, with its time.
    Info,
    Debug,
    Trace,
}

/// May be called on any thread, and on several at once. It must not call cuvee.
pub type LogCallback = Option<unsafe extern "C" fn(level: u32, message: *const c_char, user: *mut c_void)>;

/// The callback, and the address that it is given.
struct Logger(RwLock<(LogCallback, usize)>);

static LOGGER: Logger = Logger(RwLock::new((None, 0)));

/// Sends messages up to a CuveeLogLevel to `callback`, or nowhere if that is null, as at first.
/// Once this returns, the earlier callback is no longer in use.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuvee_set_log_callback(level: u32, callback: LogCallback, user: *mut c_void) -> Status {
    call(|| {
        let filter = LevelFilter::iter().nth(level as usize);
        let filter = filter.ok_or_else(|| Code::InvalidValue.because(format_args!("there is no log level {level}")))?;
        _ = log::set_logger(&LOGGER);
        *LOGGER.0.write() = (callback, user.expose_provenance());
        log::set_max_level(if callback.is_some() { filter } else { LevelFilter::Off });
        Ok(())
    })
}

impl Log for Logger {
    fn enabled(&self, metadata: &Metadata) -> bool {
        metadata.level() <= log::max_level()
    }

    fn log(&self, record: &Record) {
        let in_use = self.0.read();
        if let (Some(callback), user) = *in_use {
            // SAFETY: the program gave this callback for this use.
            unsafe { callback(record.level() as u32, c_text(record.args()).as_ptr(), user as *mut c_void) };
        }
    }

    fn flush(&self) {}
}
