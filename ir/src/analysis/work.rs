//! How many instructions a thread can run.

use super::{Nest, Ranges};
use crate::Function;

/// The most that a thread runs, if it goes every way. It is huge if the trips of a loop are not known.
pub fn most_work(function: &Function, nest: &Nest, ranges: &Ranges) -> u64 {
    let trips =
        |id| ranges.trips.get(&nest.loops.all[id].header).map_or(u64::MAX, |again| again.high.max(0) as u64 + 1);
    let in_block = |&block| {
        let once = function.insts_of(block).count() as u64 + 1;
        nest.loops.around(block).map(trips).fold(once, u64::saturating_mul)
    };
    nest.cfg.order.iter().map(in_block).fold(0, u64::saturating_add)
}

#[cfg(test)]
mod tests {
    use crate::{Module, Target, Variant, lower};

    /// Of a kernel that runs `body` on so many cells.
    fn work(trips: &str, body: &str) -> u64 {
        let text = format!(
            "function f ->
            start():
              cells:b64 = Load(space:Param) 0:b32
              count:b32 = Load(space:Param) 8:b32
              jump trip(0:b32, cells)
            trip(done:b32, cell:b64):
              {body}
              next:b32 = Binary(Add) done, 1:b32
              further:b64 = Binary(Add) cell, 64:b64
              again:pred = Compare(LtU) next, {trips}
              branch again trip(next, further) end()
            end():
              exit"
        );
        let module = Module::new(text.parse().unwrap(), 12);
        lower(module, &Variant::new([64, 1, 1]), &Target::NvidiaHopper.capabilities()).unwrap().interface.work
    }

    #[test]
    fn only_counted_loops_without_atomics_have_little() {
        let store = "Store(space:Global) cell, done";
        assert!((5000..50_000).contains(&work("1000:b32", store)));
        assert!(work("count", store) > u32::MAX.into());
        assert_eq!(work("1000:b32", "old:b32 = Atomic(Increment,(space:Global,order:Relaxed)) cell, count"), u64::MAX);
    }
}
