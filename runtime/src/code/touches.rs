//! Remembers what a kernel's last launches touched, since evaluating a footprint can take longer than all the rest of a
//! launch, and a loop comes back to the same few pointers and sizes.

use cuvee_ir::analysis::{Input, Interval};
use cuvee_ir::{Footprint, LaunchValues, Touch};
use parking_lot::Mutex;
use smallvec::SmallVec;

const REMEMBERED: usize = 4;

type Touches = SmallVec<[Touch; 8]>;

/// Belongs to one footprint.
pub(super) struct RecentTouches {
    /// All of a launch that the footprint reads.
    inputs: Vec<Input>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// With the values of the inputs.
    launches: [Option<(Vec<Interval>, Touches)>; REMEMBERED],
    oldest: usize,
}

impl RecentTouches {
    pub fn new(footprint: &Footprint) -> Self {
        Self { inputs: footprint.inputs().collect(), state: Mutex::default() }
    }

    /// The same as [`Footprint::touches`].
    #[inline]
    pub fn get(&self, footprint: &Footprint, launch: LaunchValues) -> Touches {
        // Threads that launch the same kernel do not wait for each other.
        let Some(mut state) = self.state.try_lock() else { return footprint.touches(launch) };
        let values: SmallVec<[_; 32]> = self.inputs.iter().map(|&input| launch.input(input)).collect();
        if let Some((_, touches)) = state.launches.iter().flatten().find(|(known, _)| **known == *values) {
            return touches.clone();
        }
        let place = state.oldest;
        state.oldest = (place + 1) % REMEMBERED;
        let (known, touches) = state.launches[place].get_or_insert_default();
        values.as_slice().clone_into(known);
        *touches = footprint.touches(launch);
        touches.clone()
    }
}

#[cfg(test)]
mod tests {
    use cuvee_ir::analysis::Formula;
    use cuvee_ir::{Axis, Binary, Op, Region, Type};

    use super::*;

    #[test]
    fn each_launch_gets_its_own_bytes() {
        let pointer = Input::Argument { offset: 0, ty: Type::B64 };
        let sum = Formula::Apply(Op::Binary(Binary::Add), Type::B64, 0, 1);
        let formulas = vec![Formula::Input(pointer), Formula::Input(Input::BlockId(Axis::X)), sum];
        let regions = vec![Region { bytes: 2, written: true, pointer: Some(pointer) }];
        let footprint = Footprint { formulas, regions };
        let recent = RecentTouches::new(&footprint);
        // Short periods are remembered, and long ones are not.
        for (step, period) in (1..8).flat_map(|period| (0..20).map(move |step| (step, period))) {
            let start: u64 = 4096 * (1 + step % period / 2);
            let blocks = 1 + step % period % 2;
            let arguments = start.to_le_bytes();
            let launch = LaunchValues { arguments: &arguments, grid: [blocks as u32, 1, 1], implicit: &|_| None };
            assert_eq!(recent.get(&footprint, launch)[..], [Touch { bytes: start..start + blocks, written: true }]);
        }
    }
}
