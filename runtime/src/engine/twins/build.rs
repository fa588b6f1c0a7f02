//! Finds memory for a twin, and has the driver build it.

use std::sync::Arc;
use std::time::Duration;

use cuvee_runtime_hal::{self as hal, Build, Command, Mesh};

use crate::engine::memory::Lease;
use crate::engine::process::Guarded;
use crate::engine::queues::{Order, Sink};
use crate::engine::streams::Cursor;
use crate::engine::work::watchdog::DANGER;
use crate::engine::{Access, Device, Stream, guarded};
use crate::{Code, Result};

/// A guess at what a driver's build takes of one compute unit. Nothing can measure a part of one, or split it.
const TIME_FOR_TRIANGLE: Duration = Duration::from_micros(1);

/// Dropped in this order.
pub struct Twin {
    pub raw: Guarded<Arc<dyn hal::Twin>>,
    mesh: Mesh,
    _memory: Lease,
}

/// A twin with all that its build needs.
pub struct Unbuilt {
    pub twin: Arc<Twin>,
    pub boxes: Arc<Lease>,
    scratch: Arc<Lease>,
    time: Duration,
}

impl Unbuilt {
    /// It takes no memory away from anything else.
    pub fn new(device: &'static Device, mesh: Mesh) -> Result<Self> {
        let time = TIME_FOR_TRIANGLE * mesh.triangles / device.description().compute_units.max(1);
        if device.watchdog.is_some() && time > DANGER {
            return Err(Code::NotSupported.because("its build might outlast the system's watchdog"));
        }
        let driver = device.hal.ray_queries().ok_or(Code::NotSupported)?;
        let sizes = guarded(|| driver.twin_sizes(mesh))?;
        let parts = [sizes.bytes, mesh.input_bytes(), sizes.scratch_bytes];
        let spare = device.unused_memory().saturating_sub(device.image_bytes() + device.twins.memory.used());
        Code::OutOfMemory.unless(parts.iter().sum::<u64>() <= spare)?;
        let [memory, boxes, scratch] = parts.map(|bytes| device.failure.note(device.twins.memory.take(bytes)));
        let memory = memory?;
        // SAFETY: the lease has that size, is aligned further than a twin needs, and outlives it.
        let raw = device.make(|_| unsafe { driver.twin(mesh, memory.pointer) })?;
        let twin = Arc::new(Twin { raw, mesh, _memory: memory });
        Ok(Self { twin, boxes: Arc::new(boxes?), scratch: Arc::new(scratch?), time })
    }

    /// `write_boxes` comes first in the stream. The `earlier` twin is refitted, if it is of the same mesh.
    pub fn build(
        self,
        stream: &Stream,
        earlier: Option<Arc<Twin>>,
        write_boxes: impl FnOnce(&mut Cursor) -> Result<()> + Send + 'static,
    ) -> Result<()> {
        let Self { twin, boxes, scratch, time } = self;
        let earlier = earlier.filter(|earlier| earlier.mesh == twin.mesh);
        let job = move |cursor: &mut Cursor| {
            write_boxes(cursor)?;
            let build = Build {
                twin: twin.raw.clone(),
                earlier: earlier.as_ref().map(|earlier| earlier.raw.clone()),
                boxes: boxes.pointer,
                scratch: scratch.pointer,
            };
            cursor.append(&Access::EVERYTHING, Order::After, |sequence| {
                sequence.push(Command::Build(Box::new(build)));
                sequence.load.add_time(time);
                [&boxes, &scratch].into_iter().for_each(|lease| sequence.hold(lease));
                earlier.iter().chain([&twin]).for_each(|twin| sequence.hold(twin));
            });
            Ok(())
        };
        stream.enqueue(|tail| tail.run(move |cursor| cursor.in_turn(job)))
    }
}
