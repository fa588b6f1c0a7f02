//! Matrix units that keep elements in other lanes than PTX does, each where Mesa's cooperative matrices load it.

use cuvee_ir::{Capabilities, Element, Features, MatrixLanes, MatrixUnit, Module, Variant, passes};
use half::f16;

use crate::device::{self, Quirks};
use crate::thread::Thread;

const LAYOUTS: [MatrixLanes; 4] =
    [MatrixLanes::Lines, MatrixLanes::CopiedLines, MatrixLanes::Words { width: 8 }, MatrixLanes::Words { width: 16 }];

/// The results of each lane, which all stand at the unit's instruction.
pub fn multiply(unit: MatrixUnit, lanes: &[Thread], quirks: Quirks) -> Vec<Vec<u64>> {
    let shape = unit.own_shape();
    let [m, n, k] = [shape.m.into(), shape.n.into(), usize::from(shape.k)];
    let (per_word, bits) = (unit.factor.per_register() as usize, unit.factor.bits() as usize);
    let (words, first_of_b) = (k / per_word, lanes[0].inst().unwrap().args.len() * m / (m + n));
    let element = |is_b: bool, line: usize, step: usize| {
        let word = step / per_word;
        let (lane, register) = match unit.lanes {
            MatrixLanes::CopiedLines => (line, word),
            MatrixLanes::Lines => (line + 16 * (word / (words / 2)), word % (words / 2)),
            _ if is_b => ((word * n + line) % 32, (word * n + line) / 32),
            _ => ((line * words + word) % 32, (line * words + word) / 32),
        };
        let bits = lanes[lane].arg(register + usize::from(is_b) * first_of_b) >> (step % per_word * bits);
        if unit.factor == Element::S8 { f32::from(bits as i8) } else { f16::from_bits(bits as u16).to_f32() }
    };
    let sum = |lane: usize, register: usize| {
        let (row, column) = match unit.lanes {
            MatrixLanes::Lines => (lane / 16 * 8 + register, lane % 16),
            _ => ((32 * register + lane) / n, lane % n),
        };
        let products = (0..k).map(|step| element(false, row, step) * element(true, column, step));
        u64::from(match unit.factor {
            Element::S8 => products.sum::<f32>() as i32 as u32,
            _ if quirks.sums_in_f16 => {
                products.fold(0.0, |sum, next| f16::from_f32(sum + next).min(f16::MAX).max(f16::MIN).to_f32()).to_bits()
            }
            _ => products.sum::<f32>().to_bits(),
        })
    };
    (0..32).map(|lane| (0..m * n / 32).map(|register| sum(lane, register)).collect()).collect()
}

/// The units of a layout, and those that the self-test finds equal to the product by shuffles.
fn probed(lanes: MatrixLanes, quirks: Quirks) -> [Vec<MatrixUnit>; 2] {
    let claimed = MatrixUnit::of_mesa(lanes).to_vec();
    let mut capabilities = Capabilities { matrix_units: claimed.clone(), ..crate::device(32, Features::empty()) };
    let mut run = |module: Module, capabilities: &Capabilities, threads, words: &mut [u32]| {
        let lowered = cuvee_ir::lower(module, &Variant::new([threads, 1, 1]), capabilities).unwrap();
        let memory = device::run(&lowered, capabilities, quirks)?;
        words.iter_mut().zip(memory.as_chunks().0).for_each(|(word, &bytes)| *word = u32::from_le_bytes(bytes));
        Ok::<_, String>(())
    };
    passes::matrix::probe(&mut capabilities, &mut run);
    [claimed, capabilities.matrix_units]
}

#[test]
fn fragments_reach_each_kind_of_unit_and_come_back() {
    for lanes in LAYOUTS {
        let [claimed, kept] = probed(lanes, Quirks::default());
        assert_eq!(kept, claimed);
    }
}

/// ANV imitates the units of Arc in that way on older GPUs.
#[test]
fn a_unit_that_sums_in_f16_is_dropped() {
    let [_, kept] = probed(MatrixLanes::Words { width: 8 }, Quirks { sums_in_f16: true, ..Quirks::default() });
    assert_eq!(Vec::from_iter(kept.iter().map(|unit| unit.factor)), [Element::S8]);
}
