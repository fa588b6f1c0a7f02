//! Replaces a loop by its trips, where every thread makes the same small number of them.

use super::{Counted, MAX_FUNCTION_SIZE, close, counted_loops};
use crate::analysis::{Extent, Interval, Nest, Ranges};
use crate::{Builder, Effect, Function, Op, Value};
use rustc_hash::FxHashMap;

/// The weight that one loop may grow to.
const MAX_SIZE: usize = 1200;
/// Compilers mark the loops that they leave for the last few trips as not to be unrolled.
const MAX_ROLLED_TRIPS: usize = 3;

/// Returns whether any loop was unrolled.
pub fn completely(function: &mut Function, extent: Extent) -> bool {
    let nest = Nest::with_preheaders(function);
    let candidates = counted_loops(function, &nest);
    if candidates.is_empty() {
        return false;
    }
    let ranges = Ranges::new(function, &nest, extent);
    let mut size = function.live_insts().count();
    let mut chosen = Vec::new();
    for counted in &candidates {
        let is_prefetched = counted.has_meetings(function) && !counted.early_loads(function, &nest).is_empty();
        let stays_rolled = is_prefetched || function.blocks[counted.shape.header].rolled;
        let most = if stays_rolled { MAX_ROLLED_TRIPS } else { MAX_SIZE / counted.size };
        let Some(trips) = trip_count(function, &nest, &ranges, counted, most.max(1)) else { continue };
        if trips == 1 || size + trips * counted.size <= MAX_FUNCTION_SIZE {
            size += (trips - 1) * counted.size;
            chosen.push((counted, trips));
        }
    }
    if chosen.is_empty() {
        return false;
    }
    close(function, &nest, &chosen.iter().map(|&(counted, _)| counted).collect::<Vec<_>>());
    for (counted, trips) in chosen {
        let mut state = counted.shape.entry_edge(function).args.clone();
        let b = Builder::at(function, counted.shape.preheader);
        for _ in 1..trips {
            state = counted.copy_trip(&b, &state).next;
        }
        b.jump(counted.copy_trip(&b, &state).exit);
    }
    true
}

/// Runs the loop's test on intervals, for as long as all threads agree on it.
fn trip_count(function: &Function, nest: &Nest, ranges: &Ranges, counted: &Counted, most: usize) -> Option<usize> {
    let slice = counted.slice(function, nest, &[counted.condition(function)], |inst| {
        function.insts[inst].op.effect() == Effect::Pure
    })?;
    let params = &function.blocks[counted.shape.header].params;
    let mut known: FxHashMap<Value, Interval> = FxHashMap::default();
    let read =
        |known: &FxHashMap<Value, Interval>, value| known.get(&value).copied().unwrap_or_else(|| ranges.of(value));
    let mut edge = counted.shape.entry_edge(function);
    for trips in 1..=most {
        let state: Vec<Interval> = edge.args.iter().map(|&arg| read(&known, arg)).collect();
        known.extend(params.iter().copied().zip(state));
        for data in slice.iter().map(|&inst| &function.insts[inst]) {
            let result = match (data.op, &data.args[..]) {
                (Op::Select, &[_, a, b]) => read(&known, a).hull(read(&known, b)),
                (op, &[first, .., last] | &[first @ last]) => {
                    read(&known, first).apply(op, read(&known, last), function.ty(first))
                }
                _ => continue,
            };
            known.insert(data.results.first(), result);
        }
        if (read(&known, counted.condition(function)).as_point()? & 1 != 0) != counted.repeats_on {
            return Some(trips);
        }
        edge = counted.shape.back_edge(function);
    }
    None
}
