//! Tries a device's samplers against the CUDA programming guide's formulas, when a kind of texture is first made.
//!
//! Most samplers take coordinates from 0 to 1, which grow coarse in a long image, and are inexact unless its sides are powers
//! of two. So a trial's image is as long as the texture's, and as awkward.

use std::array::from_fn;

use cuvee_ir::lang::{self, Arguments, Axis, Global, Scalar as _, U32};
use cuvee_ir::texture::{Edge, FRACTION_BITS, ImageKind};
use cuvee_ir::{Module, Op, Type};
use cuvee_runtime_hal::{Channel, ImageShape};
use parking_lot::Mutex;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::Stored;
use crate::Result;
use crate::cache::{Cache, Key};
use crate::engine::work::{OWN_BLOCK, own_pipeline};
use crate::engine::{Access, Device, Launch};

const ONE: i64 = 1 << FRACTION_BITS;
const WEIGHT_STEP: f64 = 1.0 / ONE as f64;
/// Along one axis, a weight must be the nearest of its steps.
const ONE_AXIS_ERROR: f64 = WEIGHT_STEP / 4.0;
/// NVIDIA's own samplers round the products of weights to such steps too.
const ALL_AXES_ERROR: f64 = WEIGHT_STEP * 2.0;
/// They also blend integers in 16 bits.
const INTEGER_ERROR: f64 = 1.0 / (1 << 14) as f64;

/// A slot and three coordinates, which the kernel replaces by four channels.
type Lookup = [u32; 4];
type Lookups = [Lookup; OWN_BLOCK as usize];

pub type Verdicts = Mutex<FxHashMap<Trial, bool>>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize)]
pub struct Trial {
    shape: ImageShape,
    edges: [Edge; 3],
}

/// Whether the device blends images like this one as CUDA does.
pub fn passes(device: &'static Device, shape: &ImageShape, edges: [Edge; 3]) -> Result<bool> {
    let trial = Trial::like(shape, edges);
    if let Some(&verdict) = device.images.verdicts.lock().get(&trial) {
        return Ok(verdict);
    }
    let key = Key::new("samplers", &(&device.description().driver_identity, trial));
    let verdict = Cache::global().get_or_make(key, || trial.run(device))?;
    device.images.verdicts.lock().insert(trial, verdict);
    Ok(verdict)
}

/// The same choice on every run.
fn random(seed: impl std::hash::Hash, count: i64) -> i64 {
    use std::hash::BuildHasher;
    (FxBuildHasher.hash_one(FxBuildHasher.hash_one(seed)) >> 32) as i64 % count
}

/// A channel that is far from 0 and needs all its bits: its bytes, and its value.
fn lit_channel(channel: Channel) -> (Vec<u8>, f64) {
    match channel {
        Channel::Unsigned8 => (vec![231], 231.0 / 255.0),
        Channel::Signed8 => ((-115i8).to_le_bytes().into(), -115.0 / 127.0),
        Channel::Unsigned16 => (59_001u16.to_le_bytes().into(), 59_001.0 / 65_535.0),
        Channel::Signed16 => ((-29_501i16).to_le_bytes().into(), -29_501.0 / 32_767.0),
        Channel::F16 => (0x3b33u16.to_le_bytes().into(), 1843.0 / 2048.0),
        Channel::F32 => (0.900_000_1f32.to_le_bytes().into(), 0.900_000_1f32.into()),
    }
}

impl Trial {
    fn like(shape: &ImageShape, edges: [Edge; 3]) -> Self {
        const SHORTEST: u32 = 8;
        let sides = &shape.size[..blended_axes(shape.kind)];
        let length = sides.iter().fold(SHORTEST, |longest, &side| longest.max(side)).next_power_of_two();
        let mut size =
            if sides.iter().all(|side| side.is_power_of_two()) { [length, 4, 2] } else { [length - 3, 5, 3] };
        if shape.kind == ImageKind::Plane {
            size[2] = 1;
        }
        Self { shape: ImageShape { size, ..*shape }, edges }
    }

    /// Each channel of each texel is lit, or else 0.
    fn is_lit(&self, texel: [i64; 3], channel: u32) -> bool {
        channel < self.shape.channels && random((texel, channel), 2) == 0
    }

    fn texels(&self) -> Vec<u8> {
        let [width, height, slices] = self.shape.size.map(i64::from);
        let (lit, _) = lit_channel(self.shape.channel);
        let mut bytes = Vec::new();
        for number in 0..width * height * slices {
            let texel = [number % width, number / width % height, number / width / height];
            for channel in 0..self.shape.channels {
                bytes.extend(lit.iter().map(|&byte| if self.is_lit(texel, channel) { byte } else { 0 }));
            }
        }
        bytes
    }

    /// A point in steps of a weight, and the error that it may have. Points take turns to lie at a texel's centre, off
    /// it along one axis, and off it along all. Half of them lie near an end of the long axis.
    fn point(&self, number: usize) -> ([i64; 3], f64) {
        let axes = blended_axes(self.shape.kind);
        let is_float = matches!(self.shape.channel, Channel::F16 | Channel::F32);
        let (blended, error) = match number % 4 {
            0 => (0..0, if is_float { 0.0 } else { INTEGER_ERROR }),
            1 => (0..1, ONE_AXIS_ERROR),
            2 => (number / 4 % axes..number / 4 % axes + 1, ONE_AXIS_ERROR),
            _ => (0..axes, ALL_AXES_ERROR),
        };
        let along = |axis: usize| {
            let size = i64::from(self.shape.size[axis]);
            let random = |salt: u8, count| random((number, axis, salt), count);
            // Past its first period, a repeating coordinate is coarse under CUDA too.
            let texel = match self.edges[axis] {
                _ if axis >= axes => random(0, size),
                edge @ (Edge::Wrap | Edge::Mirror) => {
                    let period = if edge == Edge::Mirror { 2 * size } else { size };
                    if random(1, 2) == 0 {
                        random(0, period)
                    } else {
                        (random(2, 2) * size - random(3, 2)).rem_euclid(period)
                    }
                }
                _ if random(1, 2) == 0 => random(0, size),
                _ => random(2, 2) * size + random(3, 4) - 2,
            };
            texel * ONE + if blended.contains(&axis) { random(4, ONE) } else { ONE / 2 }
        };
        (from_fn(along), error)
    }

    /// The texel that stands at an index, or `None` for the border.
    fn resolve(&self, index: i64, axis: usize) -> Option<i64> {
        let size = i64::from(self.shape.size[axis]);
        let folded = index.rem_euclid(2 * size);
        match self.edges[axis] {
            Edge::Wrap => Some(folded % size),
            Edge::Mirror => Some(folded.min(2 * size - 1 - folded)),
            Edge::Clamp => Some(index.clamp(0, size - 1)),
            Edge::Border => (0..size).contains(&index).then_some(index),
        }
    }

    fn expected(&self, point: [i64; 3], channel: u32) -> f64 {
        let corner = |number: i64| {
            let mut texel = [0; 3];
            let mut weight = 1.0;
            for (axis, steps) in point.into_iter().enumerate() {
                let from_centre = steps - ONE / 2;
                let step = number >> axis & 1;
                let fraction = from_centre.rem_euclid(ONE) as f64 * WEIGHT_STEP;
                texel[axis] = self.resolve(from_centre.div_euclid(ONE) + step, axis)?;
                weight *= if step == 0 { 1.0 - fraction } else { fraction };
            }
            self.is_lit(texel, channel).then_some(weight)
        };
        (0..8).filter_map(corner).sum::<f64>() * lit_channel(self.shape.channel).1
    }

    fn lookup(&self, slot: u32, point: [i64; 3]) -> Lookup {
        let steps = self.shape.kind.weight_steps(self.edges, self.shape.size);
        let [x, y, z] = from_fn(|axis| match axis < blended_axes(self.shape.kind) {
            true => point[axis] as f32 * steps[axis],
            false => (point[axis] / ONE) as f32,
        });
        [slot, x.to_bits(), y.to_bits(), z.to_bits()]
    }

    fn run(&self, device: &'static Device) -> Result<bool> {
        let results = self.look_up(device)?;
        for (number, channels) in results.into_iter().enumerate() {
            let (point, error) = self.point(number);
            for (channel, got) in (0..).zip(channels.map(f32::from_bits)) {
                let expected = self.expected(point, channel);
                if !(expected - error..=expected + error).contains(&got.into()) {
                    log::debug!("samplers fail {self:?}: channel {channel} at {point:?} is {got}, and not {expected}");
                    return Ok(false);
                }
            }
        }
        log::debug!("samplers pass {self:?}");
        Ok(true)
    }

    fn look_up(&self, device: &'static Device) -> Result<Lookups> {
        let kind = self.shape.kind;
        let texels = self.texels();
        let memory = device.lease(&device.staging, (size_of::<Lookups>() + texels.len()) as u64)?;
        let image = Stored::new(device, self.shape, memory.pointer + size_of::<Lookups>() as u64)?;
        let slot = image.slot(self.edges)?;
        let pipeline = own_pipeline(device, &("samplers", kind), || kernel(kind))?;
        let parameters = memory.pointer.to_le_bytes();
        let access = Access::EVERYTHING;
        let launch = Launch::of_one_block(&pipeline, &parameters, &access);
        let lookups = memory.pointer as *mut Lookups;
        // SAFETY: the lease is mapped and has room for both. The kernel touches only the lookups, and has finished
        // before they are read.
        unsafe {
            lookups.write(from_fn(|number| self.lookup(slot, self.point(number).0)));
            std::ptr::copy_nonoverlapping(texels.as_ptr(), image.texels as *mut u8, texels.len());
            device.perform(|stream| {
                image.refresh(stream, [0; 3], self.shape.size).and_then(|_| stream.launch(&launch))
            })?;
            Ok(lookups.read())
        }
    }
}

fn blended_axes(kind: ImageKind) -> usize {
    if kind == ImageKind::Volume { 3 } else { 2 }
}

/// Each thread makes one lookup.
fn kernel(kind: ImageKind) -> Module {
    let mut arguments = Arguments::default();
    let lookups = arguments.add::<Global<U32>>(0);
    lang::kernel("samplers", &arguments, || {
        let own = lookups.get().offset(lang::thread_id(Axis::X) * size_of::<Lookup>() as u32);
        let operands = own.load_array::<4>().map(U32::value);
        let channels = lang::raw(|b| b.emit(Op::Sample(kind), &operands, &[Type::B32; 4]));
        own.store_many(&Vec::from_iter(channels.iter().map(U32::of)));
    })
}
