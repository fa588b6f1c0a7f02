//! Tries a device's ray queries, when a program first uses OptiX.
//!
//! Rays aim at the corners of boxes, some of which are flat, and must be named every box that they touch. The driver's boxes
//! are only [`DRIVERS_ERROR`] wider. Half of the rays meet a twin that was refitted twice.

use std::array::from_fn;
use std::sync::Arc;

use cuvee_ir::Module;
use cuvee_ir::lang::{self, Arguments, Axis, F32, Global, U32, U64, Var};
use cuvee_ir::twins::{self, DRIVERS_ERROR, NO_BOX, Ray};
use cuvee_runtime_hal::{Command, Mesh};

use super::build::{Twin, Unbuilt};
use crate::Result;
use crate::cache::{Cache, Key};
use crate::engine::queues::{Order, Sink};
use crate::engine::work::{OWN_BLOCK, own_pipeline};
use crate::engine::{Access, Device, Launch, ModuleAddresses};

/// A set of them is the bits of a word.
const BOXES: u32 = u32::BITS;
const BLOCKS: u32 = 16;
const RAYS: u32 = BLOCKS * OWN_BLOCK;
/// No box and no origin has a greater coordinate.
const REACH: f32 = 16.0;
/// A ray comes to its target at the distance 1, and is then said to end here.
const END: f32 = 1.25;

type Point = [f32; 3];
type Bounds = [Point; 2];

/// What a thread reads and writes.
#[derive(Clone, Copy)]
#[repr(C)]
struct Query {
    twin: u64,
    origin: Point,
    direction: Point,
    target: u32,
    /// The set of boxes that it was named, and how many times it was named one.
    answer: [u32; 2],
}

/// Whether the driver names each box on a ray, and none twice.
pub fn passes(device: &'static Device) -> Result<bool> {
    let key = Key::new("boxes of ray queries", &device.description().driver_identity);
    Cache::global().get_or_make(key, || {
        let wrong = ask(device)?.iter().filter(|query| !query.is_right()).count();
        match wrong {
            0 => log::debug!("ray queries pass their trial"),
            _ => log::warn!("ray queries fail their trial, on {wrong} of {RAYS} rays"),
        }
        Ok(wrong == 0)
    })
}

/// Fractions that are spread evenly, whatever the numbers.
fn scattered(number: u32) -> Point {
    const STEPS: [f64; 3] = [0.819_172_513, 0.671_043_607, 0.549_700_478];
    STEPS.map(|step| (step * f64::from(number + 1)).fract() as f32)
}

fn bounds_of(number: u32) -> Bounds {
    let low = scattered(number).map(|share| share * REACH / 2.0);
    let size = scattered(BOXES + 7 * number);
    [low, from_fn(|axis| if axis as u32 == number % 4 { low[axis] } else { low[axis] + size[axis] })]
}

impl Query {
    fn new(number: u32, twins: &[Arc<Twin>; 2]) -> Self {
        let target = number % BOXES;
        let choices = number / BOXES;
        let corner: Point = from_fn(|axis| bounds_of(target)[(choices >> axis & 1) as usize][axis]);
        let anywhere = scattered(3 * number).map(|share| (2.0 * share - 1.0) * REACH);
        // Some run at right angles to an axis.
        let origin: Point = from_fn(|axis| if axis as u32 == number % 7 { corner[axis] } else { anywhere[axis] });
        let direction = from_fn(|axis| corner[axis] - origin[axis]);
        let twin = twins[(choices >> 3 & 1) as usize].raw.address();
        Self { twin, origin, direction, target, answer: [0; 2] }
    }

    fn touches(&self, [low, high]: Bounds) -> bool {
        let mut near = 0f64;
        let mut far = f64::from(END);
        for axis in 0..3 {
            let distance = |plane: Point| f64::from(plane[axis]) - f64::from(self.origin[axis]);
            let [first, second] = [low, high].map(|plane| distance(plane) / f64::from(self.direction[axis]));
            near = near.max(first.min(second));
            far = far.min(first.max(second));
        }
        near <= far
    }

    fn is_right(&self) -> bool {
        let [named, times] = self.answer;
        let is_due = |number| number == self.target || self.touches(bounds_of(number));
        times == named.count_ones() && (0..BOXES).all(|number| named >> number & 1 != 0 || !is_due(number))
    }
}

/// Builds a twin of the boxes times a factor, and waits for it.
fn twin(device: &'static Device, factor: f32, is_updatable: bool, earlier: Option<Arc<Twin>>) -> Result<Arc<Twin>> {
    const MARGIN: f32 = 2.0 * REACH * DRIVERS_ERROR;
    let boxes: [Bounds; BOXES as usize] = from_fn(|number| {
        let [low, high] = bounds_of(number as u32);
        [low.map(|part| part * factor - MARGIN), high.map(|part| part * factor + MARGIN)]
    });
    let mesh = Mesh { triangles: BOXES, is_updatable };
    let unbuilt = Unbuilt::new(device, mesh)?;
    let twin = unbuilt.twin.clone();
    let staged = device.lease(&device.staging, mesh.input_bytes())?;
    // SAFETY: the lease is mapped, aligned, large enough and unused.
    unsafe { (staged.pointer as *mut [Bounds; BOXES as usize]).write(boxes) };
    let copy = Command::Copy { to: unbuilt.boxes.pointer, from: staged.pointer, bytes: mesh.input_bytes() };
    device.perform(|stream| {
        unbuilt.build(stream, earlier, |cursor| {
            cursor.append(&Access::EVERYTHING, Order::After, |sequence| sequence.push(copy));
            Ok(())
        })
    })?;
    Ok(twin)
}

/// Gives each query with its answer.
fn ask(device: &'static Device) -> Result<Vec<Query>> {
    let small = twin(device, 0.25, true, None)?;
    let larger = twin(device, 0.5, true, Some(small))?;
    let twins = [twin(device, 1.0, false, None)?, twin(device, 1.0, true, Some(larger))?];
    let memory = device.lease(&device.staging, size_of::<[Query; RAYS as usize]>() as u64)?;
    let launch = Launch {
        pipeline: &own_pipeline(device, &"boxes of ray queries", kernel)?,
        grid: [BLOCKS, 1, 1],
        parameters: &memory.pointer.to_le_bytes(),
        dynamic_shared_bytes: 0,
        addresses: ModuleAddresses::default(),
        access: &Access::EVERYTHING,
        cooperative: false,
    };
    let query = |number: u32| (memory.pointer as *mut Query).wrapping_add(number as usize);
    // SAFETY: the lease is mapped and has room for all. The kernel touches only that and the twins, and has finished
    // before the answers are read.
    unsafe {
        (0..RAYS).for_each(|number| query(number).write(Query::new(number, &twins)));
        device.perform(|stream| stream.launch(&launch))?;
        Ok((0..RAYS).map(|number| query(number).read()).collect())
    }
}

/// Each thread makes one query.
fn kernel() -> Module {
    let mut arguments = Arguments::default();
    let queries = arguments.add::<Global<U32>>(0);
    lang::kernel("ray_queries", &arguments, || {
        let thread = lang::block_id(Axis::X) * OWN_BLOCK + lang::thread_id(Axis::X);
        let own = queries.get().offset(thread * size_of::<Query>() as u32);
        let [low, high, ray @ .., target]: [U32; 9] = from_fn(|word| own.get(word as u32));
        let [x, y, z, direction @ ..] = ray.map(F32::from_bits);
        let ray = Ray { origin: [x, y, z], direction, least: 0.0.into(), most: f32::MAX.into() };
        twins::start(U64::pack(low, high), ray);
        let last = Var::<U32>::new(NO_BOX);
        let answer = Var::<[U32; 2]>::new([U32::from(0); 2]);
        lang::do_while(|| {
            let number = twins::next_box(last.get().eq(target), END.into());
            let [named, times] = answer.get();
            last.set(number);
            answer.set_if(number.ne(NO_BOX), [named | U32::from(1) << (number % BOXES), times + 1]);
            number.ne(NO_BOX) & times.le(BOXES)
        });
        let place = own.offset(std::mem::offset_of!(Query, answer) as u32);
        (0u32..).zip(answer.get()).for_each(|(index, word)| place.set(index, word));
    })
}
