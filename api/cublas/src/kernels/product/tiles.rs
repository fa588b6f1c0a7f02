//! The tiles of the general product, and the choice among them. Tune here.
//!
//! `CUVEE_GEMM_TILE=NAME` forces the tile of that name wherever the type has one.

use std::env;
use std::sync::LazyLock;

use cuvee_ir::MatrixLanes;
use cuvee_maths::{DataType, Layout, Target};

use super::{Product, units};

/// What multiplies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Engine {
    /// Each thread's own arithmetic.
    Lanes,
    /// The device's matrix units, a warp at a time.
    Units,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Tile {
    pub engine: Engine,
    /// The rows and columns of a block.
    pub block: [u32; 2],
    /// Those of each thread, or for matrix units each warp.
    pub each: [u32; 2],
    /// The depth that is staged in shared memory at once.
    pub depth: u32,
}

impl Tile {
    /// The threads or warps down and across the block.
    pub fn workers(&self) -> [u32; 2] {
        [0, 1].map(|axis| self.block[axis] / self.each[axis])
    }

    pub fn threads(&self) -> u32 {
        self.workers()[0] * self.workers()[1] * if self.engine == Engine::Units { 32 } else { 1 }
    }

    fn mirrored(self) -> Self {
        Self { block: [self.block[1], self.block[0]], each: [self.each[1], self.each[0]], ..self }
    }
}

/// A name, the block, each worker's part, the depth, and an estimate of the multiply-adds that one compute unit does
/// in a clock. Each also serves mirrored. Sizes are powers of two, and a block stages at least one word a thread.
type Row = (&'static str, [u32; 2], [u32; 2], u32, u32);

/// Sums of 4 bytes.
const WORDS: &[Row] = &[
    ("large", [128, 128], [8, 8], 8, 110),
    ("long", [128, 64], [8, 8], 8, 100),
    ("light", [128, 64], [8, 4], 8, 88),
    ("medium", [64, 64], [8, 4], 16, 85),
    ("narrow", [128, 16], [4, 4], 16, 55),
    ("small", [32, 32], [4, 4], 16, 50),
];

/// Sums of 8 bytes: f64, and complex f32.
const PAIRS: &[Row] = &[
    ("large", [128, 64], [8, 4], 8, 50),
    ("medium", [64, 64], [4, 4], 8, 42),
    ("narrow", [64, 16], [4, 2], 16, 25),
    ("small", [32, 32], [4, 4], 8, 30),
];

/// Complex f64.
const QUADS: &[Row] = &[("large", [64, 64], [4, 4], 4, 14), ("small", [16, 16], [2, 2], 8, 8)];

/// Software f64, where each multiply-add is hundreds of instructions.
const EMULATED: &[Row] = &[("small", [16, 16], [1, 1], 16, 1)];

/// The depth is in words. A warp's sizes are multiples of 32.
const UNITS: &[Row] = &[
    ("mma-large", [128, 128], [64, 64], units::DEPTH_WORDS, 1000),
    ("mma-long", [128, 64], [64, 32], units::DEPTH_WORDS, 780),
    ("mma-medium", [64, 64], [32, 32], units::DEPTH_WORDS, 560),
    ("mma-narrow", [128, 32], [32, 32], units::DEPTH_WORDS, 500),
    ("mma-small", [64, 32], [32, 32], units::DEPTH_WORDS, 400),
];

/// A compute unit needs this many threads to reach the speed of the first row. Fewer get their share of that.
const BUSY_THREADS: u32 = 256;
/// Starting and finishing a block takes as long as this much depth.
const BLOCK_OVERHEAD: u64 = 48;
/// The clocks of a second launch, and those of one compute unit for each partial sum that is written and read.
const SLICING_CLOCKS: [f64; 2] = [5000.0, 1.0];
const LEAST_SLICE: u64 = 128;
/// Loads that a thread can hold in flight beside its sums, before registers run out.
const MOST_LOADS: u32 = 24;

/// The words of sums and of loads in flight that a thread can hold. On Intel's GPUs, more spill.
fn most_words(target: &Target) -> u32 {
    const INTEL: u32 = 0x8086;
    if target.vendor == INTEL { 40 } else { u32::MAX }
}

fn rows(target: &Target, [operand, compute]: [DataType; 2], forced: Option<&str>) -> (Engine, &'static [Row]) {
    // A warp's least tile has 32 words of sums a thread, and as many of fragments.
    let has_room = most_words(target) >= 64;
    let wants_units =
        forced.map_or_else(|| has_room && units::are_native(target, operand), |name| name.starts_with("mma"));
    let moves_lanes = target.capabilities.matrix_units.iter().any(|unit| unit.lanes != MatrixLanes::Quads);
    match compute.bytes() {
        // Where fragments have to change lanes, their copies leave no registers for the first row's sums.
        _ if wants_units && units::take(operand, compute) => (Engine::Units, &UNITS[usize::from(moves_lanes)..]),
        _ if compute.is_emulated(target) => (Engine::Lanes, EMULATED),
        4 => (Engine::Lanes, WORDS),
        8 => (Engine::Lanes, PAIRS),
        _ => (Engine::Lanes, QUADS),
    }
}

/// The tile, and the number of slices into which to cut the depth.
pub fn choose(target: &Target, product: &Product) -> (Tile, u64) {
    static FORCED: LazyLock<Option<String>> = LazyLock::new(|| env::var("CUVEE_GEMM_TILE").ok());
    let layouts = product.layouts();
    let (engine, rows) = rows(target, [product.a.ty, product.output.compute], FORCED.as_deref());
    let forced = rows.iter().position(|row| Some(row.0) == FORCED.as_deref());
    let per_word = if engine == Engine::Units { 4 / product.a.ty.bytes() } else { 1 };
    let candidates = forced.map_or(rows, |row| &rows[row..=row]).iter().flat_map(|&(_, block, each, depth, speed)| {
        let tile = Tile { engine, block, each, depth: depth * per_word };
        [(tile, speed), (tile.mirrored(), speed)]
    });
    let fits = |(tile, _): &(Tile, u32)| {
        let numbers = tile.each[0] * tile.each[1] + (tile.block[0] + tile.block[1]) * tile.depth / tile.threads();
        forced.is_some()
            || engine == Engine::Units
            || numbers * product.output.compute.bytes() / 4 <= most_words(target)
    };
    let most_slices = (product.depth / LEAST_SLICE).clamp(1, 2 * u64::from(target.compute_units));
    let plans = candidates.filter(fits).flat_map(|(tile, speed)| {
        let slices = (0..=most_slices.ilog2()).map(|power| 1 << power);
        slices.map(move |slices| (clocks(target, product, layouts, tile, slices, [speed, rows[0].4]), (tile, slices)))
    });
    plans.min_by(|x, y| x.0.total_cmp(&y.0)).expect("every type has a tile").1
}

fn clocks(target: &Target, product: &Product, layouts: [Layout; 2], tile: Tile, slices: u64, speeds: [u32; 2]) -> f64 {
    let [speed, peak] = speeds.map(f64::from);
    let units = f64::from(target.compute_units);
    let blocks = product.extent.blocks(tile.block) as f64 * slices as f64;
    let pace = ((blocks / units).ceil() / speed).max(f64::from(BUSY_THREADS / tile.threads()) / peak);
    let work = f64::from(tile.block[0] * tile.block[1]) * (product.depth / slices + BLOCK_OVERHEAD) as f64;
    let loads: u32 = (0..2).map(|side| tile.block[side] * tile.depth / layouts[side].width / tile.threads()).sum();
    let crowding = (f64::from(loads) / f64::from(MOST_LOADS)).max(1.0).powi(2);
    let partial_sums = product.extent.blocks([1; 2]) as f64 * slices as f64;
    let slicing = if slices > 1 { SLICING_CLOCKS[0] + SLICING_CLOCKS[1] * partial_sums / units } else { 0.0 };
    pace * work * crowding + slicing
}

#[cfg(test)]
mod tests {
    use cuvee_maths::DataType::{C64, F16, F32, F64};
    use cuvee_maths::View;

    use super::super::{Extent, Output};
    use super::*;

    fn chosen(device: cuvee_ir::Target, vendor: u32, ty: DataType, [rows, columns, depth]: [i64; 3]) -> (Tile, u64) {
        let target = Target { ordinal: 0, capabilities: device.capabilities(), compute_units: 100, vendor };
        let [a, b, c] = [rows, depth, rows].map(|leading| View::matrix(ty, 256, leading));
        let extent = Extent::new([rows, columns], 1);
        choose(&target, &Product { extent, depth: depth as u64, a, b, output: Output::to(c) })
    }

    #[test]
    fn tiles_follow_the_shape() {
        let on_amd = |size| chosen(cuvee_ir::Target::AmdRdna2, 0x1002, F32, size);
        assert!(matches!(on_amd([8192; 3]), (Tile { block: [128, 128], .. }, 1)));
        assert!(matches!(on_amd([65536, 16, 512]), (Tile { block: [128, 16], .. }, 1)));
        assert!(matches!(on_amd([16, 65536, 512]), (Tile { block: [16, 128], .. }, 1)));
        assert_eq!(on_amd([256; 3]).0.each, [4, 4]);
        assert!(matches!(on_amd([128, 128, 1 << 20]), (_, 32..)));
    }

    #[test]
    fn tiles_follow_the_device() {
        use cuvee_ir::Target::*;
        let large = |device, vendor, ty| chosen(device, vendor, ty, [8192; 3]).0;
        assert_eq!(large(NvidiaHopper, 0x10de, F16).engine, Engine::Units);
        assert_eq!(large(AmdRdna2, 0x1002, F16).engine, Engine::Lanes);
        assert_eq!(large(AmdRdna3, 0x1002, F16).engine, Engine::Units);
        assert_eq!(large(IntelDg2, 0x8086, F16).engine, Engine::Lanes);
        let sums = |device, ty| large(device, 0x8086, ty).each.iter().product::<u32>();
        assert_eq!([sums(IntelDg2, F32), sums(IntelDg2, F64), sums(IntelBattlemage, C64)], [32, 1, 4]);
    }
}
