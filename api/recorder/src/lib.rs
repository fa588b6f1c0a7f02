//! A `libcuda.so.1` that passes every call to a real driver, NVIDIA's or cuvee's, and records a trace.
//!
//! It uses only the public driver API. From calls that pass through, it learns which buffers, modules and textures
//! there are. Around each selected launch it lets the device finish, and reads the memory that the kernel can reach.
//!
//! The arguments of a call are valid as the driver API documents; that is the contract behind every `unsafe` here.

#[macro_use]
mod driver;

mod code;
mod contents;
mod copy;
mod exports;
mod graphs;
mod launch;
mod memory;
mod nodes;
mod os;
mod output;
mod request;
mod session;
mod textures;
mod waiter;

use driver::Invocation;
use request::Request;
use session::Recorder;

/// # Safety
/// The call's arguments are valid.
unsafe fn intercept(call: &Invocation) -> u32 {
    let Some(recorder) = Recorder::get() else { return call.forward() };
    let stem = call.form.stem;
    // SAFETY: the caller's promise.
    let status = unsafe {
        match stem {
            "cuGetProcAddress" | "cuGetProcAddress_v2" => return exports::look_up(recorder, call),
            "cuGraphLaunch" => graphs::launch(recorder, call),
            _ if let Some(request) = Request::of(call) => launch::run(recorder, &request, || call.forward()),
            // These change no memory, and may wait for the very thread that is being recorded.
            _ if stem.contains("Synchronize") || stem.ends_with("Query") => call.forward(),
            _ => {
                let _between_launches = recorder.gate.read();
                // Another thread may be given the same address or handle as soon as the driver has it back.
                recorder.with(|session| session.forget(call));
                let status = call.forward();
                recorder.with(|session| session.learn(call, status));
                status
            }
        }
    };
    recorder.with(|session| session.output.call(call.form.symbol, status));
    status
}
