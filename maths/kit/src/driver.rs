//! The calls of `libcuda.so.1` that the libraries use, and what it says of each device.

use std::ffi::c_char;
use std::hash::{Hash, Hasher};
use std::sync::OnceLock;

use cuvee_abi::cuda::{Copy2d, HostCallback, IpcHandle};
use cuvee_ir::Capabilities;
use cuvee_loader::Library;
use parking_lot::Mutex;

use crate::memory::beside_captures;
use crate::{Error, Result};

cuvee_loader::functions! {
    pub struct Driver -> u32 {
        cuInit(flags: u32);
        cuCtxGetCurrent(context: &mut usize);
        cuCtxSetCurrent(context: usize);
        cuCtxGetDevice(ordinal: &mut i32);
        cuCtxGetId(context: usize, id: &mut u64);
        cuDeviceCanAccessPeer(can: &mut i32, ordinal: i32, peer: i32);
        cuDeviceGetAttribute(value: &mut u32, attribute: u32, ordinal: i32);
        cuDeviceGetCount(count: &mut i32);
        cuDeviceGetUuid_v2(uuid: &mut [u8; 16], ordinal: i32);
        cuIpcCloseMemHandle(pointer: u64);
        cuIpcGetMemHandle(handle: &mut IpcHandle, pointer: u64);
        cuIpcOpenMemHandle_v2(pointer: &mut u64, handle: IpcHandle, flags: u32);
        cuDevicePrimaryCtxRetain(context: &mut usize, ordinal: i32);
        cuLibraryLoadData(
            library: &mut usize, image: *const c_char, a: usize, b: usize, c: u32, d: usize, e: usize, f: u32
        );
        cuLibraryGetGlobal(address: &mut u64, bytes: &mut u64, library: usize, name: *const c_char);
        cuLibraryUnload(library: usize);
        cuLibraryGetKernel(kernel: &mut usize, library: usize, name: *const c_char);
        cuKernelGetFunction(function: &mut usize, kernel: usize);
        cuFuncLoad(function: usize);
        cuLaunchKernel(
            kernel: usize, grid_x: u32, grid_y: u32, grid_z: u32, block_x: u32, block_y: u32, block_z: u32,
            shared_bytes: u32, stream: usize, parameters: *const *const u64, extra: usize
        );
        cuveeLaunchJob(stream: usize, work: HostCallback, release: HostCallback, data: u64);
        cuEventCreate(event: &mut usize, flags: u32);
        cuEventDestroy_v2(event: usize);
        cuEventElapsedTime_v2(milliseconds: &mut f32, start: usize, end: usize);
        cuEventRecord(event: usize, stream: usize);
        cuMemHostRegister_v2(pointer: u64, bytes: usize, flags: u32);
        cuMemHostUnregister(pointer: u64);
        cuMemcpyAsync(to: u64, from: u64, bytes: u64, stream: usize);
        cuMemsetD8Async(pointer: u64, value: u8, bytes: u64, stream: usize);
        cuMemAlloc_v2(pointer: &mut u64, bytes: u64);
        cuMemGetAddressRange_v2(base: &mut u64, bytes: &mut u64, pointer: u64);
        cuMemFree_v2(pointer: u64);
        cuMemAllocAsync(pointer: &mut u64, bytes: u64, stream: usize);
        cuMemFreeAsync(pointer: u64, stream: usize);
        cuMemcpy2DAsync_v2(copy: &Copy2d, stream: usize);
        cuStreamCreate(stream: &mut usize, flags: u32);
        cuStreamDestroy_v2(stream: usize);
        cuStreamIsCapturing(stream: usize, status: &mut u32);
        cuStreamQuery(stream: usize);
        cuStreamWaitEvent(stream: usize, event: usize, flags: u32);
        cuStreamSynchronize(stream: usize);
        cuThreadExchangeStreamCaptureMode(mode: &mut u32);
        cuveeHasTwins(has: &mut u32, ordinal: i32);
        cuveeBuildTwin(stream: usize, structure: u64, bytes: u64, triangles: u32, is_updatable: u32, is_update: u32);
        cuveeShareTwin(from: u64, to: u64, bytes: u64);
        cuveeDescribeTarget(ordinal: i32, buffer: *mut u8, capacity: usize);
    }
}

/// Calls the driver, which starts at the first call.
macro_rules! cu {
    ($name:ident($($argument:expr),*)) => {
        $crate::driver::driver().and_then(|driver| $crate::driver::checked((driver.$name)($($argument),*)))
    };
}
pub(crate) use cu;

pub fn checked(code: u32) -> Result {
    const OUT_OF_MEMORY: u32 = 2;
    match code {
        0 => Ok(()),
        OUT_OF_MEMORY => Err(Error::OutOfMemory),
        _ => Err(Error::Driver(code)),
    }
}

/// Whether a call that asks about work has found it finished.
pub fn is_ready(outcome: Result) -> Result<bool> {
    const NOT_READY: u32 = 600;
    if outcome == Err(Error::Driver(NOT_READY)) { Ok(false) } else { outcome.map(|()| true) }
}

pub fn driver() -> Result<&'static Driver> {
    static DRIVER: OnceLock<Option<Driver>> = OnceLock::new();
    // SAFETY: the driver is trusted, and the call takes no pointer.
    let started = || unsafe {
        Driver::find(&Library::open(cuvee_libraries::OWN_DRIVER).ok()?)
            .ok()
            .filter(|driver| checked((driver.cuInit)(0)).is_ok())
    };
    DRIVER.get_or_init(started).as_ref().ok_or(Error::NotInitialized)
}

/// What kernels and their tiles are chosen by.
#[derive(Debug)]
pub struct Target {
    /// The device's number in the driver API.
    pub ordinal: i32,
    /// What the device does without emulation.
    pub capabilities: Capabilities,
    /// Its multiprocessors.
    pub compute_units: u32,
    /// On the PCI bus.
    pub vendor: u32,
}

impl Target {
    fn of(ordinal: i32) -> Result<&'static Self> {
        static KNOWN: Mutex<Vec<&Target>> = Mutex::new(Vec::new());
        let mut known = KNOWN.lock();
        if let Some(target) = known.iter().find(|target| target.ordinal == ordinal) {
            return Ok(target);
        }
        let mut buffer = [0; 1024];
        // SAFETY: the buffer has that length.
        unsafe { cu!(cuveeDescribeTarget(ordinal, buffer.as_mut_ptr(), buffer.len())) }?;
        let (capabilities, compute_units, vendor) = postcard::from_bytes(&buffer).map_err(|_| Error::NotInitialized)?;
        Ok(known.push_mut(Box::leak(Box::new(Self { ordinal, capabilities, compute_units, vendor }))))
    }
}

/// The driver's context in which a library's handle was made.
#[derive(Clone, Copy, Debug)]
pub struct Context {
    handle: usize,
    /// Its device.
    pub target: &'static Target,
}

impl PartialEq for Context {
    fn eq(&self, other: &Self) -> bool {
        self.handle == other.handle
    }
}

impl Hash for Context {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.handle.hash(state);
    }
}

impl Context {
    /// The thread's context. A thread without one gets the first device's, as it would from the CUDA runtime.
    pub fn current() -> Result<Self> {
        let mut handle = 0;
        let mut ordinal = 0;
        // SAFETY: these calls take only references and handles, which the driver checks.
        unsafe {
            cu!(cuCtxGetCurrent(&mut handle))?;
            if handle == 0 {
                cu!(cuDevicePrimaryCtxRetain(&mut handle, 0))?;
                cu!(cuCtxSetCurrent(handle))?;
            }
            cu!(cuCtxGetDevice(&mut ordinal))?;
        }
        Ok(Self { handle, target: Target::of(ordinal)? })
    }

    /// That of a `CUcontext`, or the thread's for null.
    pub fn of_handle(handle: usize) -> Result<Self> {
        if handle == 0 { Self::current() } else { with_current(handle, Self::current) }
    }

    /// The primary context of a device.
    pub fn of_device(ordinal: i32) -> Result<Self> {
        let mut handle = 0;
        // SAFETY: as above.
        unsafe { cu!(cuDevicePrimaryCtxRetain(&mut handle, ordinal)) }?;
        Ok(Self { handle, target: Target::of(ordinal)? })
    }

    /// Makes this the thread's context for the length of `work`, whose calls spoil no capture of another stream.
    pub fn within<T>(self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        with_current(self.handle, || beside_captures(work))
    }

    /// A number that no other context has. It changes when the device is reset, which a handle may outlive.
    pub fn id(self) -> Result<u64> {
        let mut id = 0;
        // SAFETY: as above.
        unsafe { cu!(cuCtxGetId(self.handle, &mut id)) }?;
        Ok(id)
    }

    /// What its device reports, as in `sm_80`.
    pub fn compute_capability(self) -> Result<u32> {
        const MAJOR: u32 = 75;
        const MINOR: u32 = 76;
        let mut major = 0;
        let mut minor = 0;
        // SAFETY: as above.
        unsafe {
            cu!(cuDeviceGetAttribute(&mut major, MAJOR, self.target.ordinal))?;
            cu!(cuDeviceGetAttribute(&mut minor, MINOR, self.target.ordinal))?;
        }
        Ok(10 * major + minor)
    }

    /// Becomes the context of a thread that has none.
    pub fn adopt_thread(self) -> Result {
        let mut current = 0;
        // SAFETY: as above.
        unsafe {
            cu!(cuCtxGetCurrent(&mut current))?;
            if current == 0 { cu!(cuCtxSetCurrent(self.handle)) } else { Ok(()) }
        }
    }
}

fn with_current<T>(context: usize, work: impl FnOnce() -> Result<T>) -> Result<T> {
    let mut before = 0;
    // SAFETY: these calls take only a reference and handles, which the driver checks.
    unsafe {
        cu!(cuCtxGetCurrent(&mut before))?;
        cu!(cuCtxSetCurrent(context))?;
    }
    let outcome = work();
    // SAFETY: as above.
    unsafe { cu!(cuCtxSetCurrent(before)) }.and(outcome)
}
