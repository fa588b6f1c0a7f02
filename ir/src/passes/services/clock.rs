//! Clocks that only rise, and that a loop can wait on.

use crate::analysis::{Cfg, Dominators, Loops};
use crate::passes::ssa;
use crate::{
    Access, Atomic, Builder, Dialect, Features, Implicit, Kernel, Op, Order, Scope, Space, Type, Value, Var,
    replaced_by,
};

/// How far a clock that nothing drives moves at each reading, so that loops which wait on it end.
const TICKS_PER_READING: u32 = 1000;

/// AMD's clock for the whole device has 64 bits and runs at 100 MHz, and `%globaltimer` counts nanoseconds.
const AMD_NANOSECONDS_PER_TICK: u32 = 10;
const NANOSECONDS_PER_MICROSECOND: u32 = 1000;

/// Leaves only readings of the clocks that the device has, or of the host's. The result may use variables.
pub(super) fn lower(kernel: &mut Kernel) {
    if !kernel.body.insts.values().any(|inst| matches!(inst.op, Op::Clock { .. })) {
        return;
    }
    keep_waiting_loops(kernel);
    let has = [Features::CLOCK, Features::DEVICE_CLOCK].map(|clock| kernel.capabilities.has(clock));
    let is_amd = has[1] && kernel.capabilities.dialect.intersects(Dialect::RADV | Dialect::LLVM);
    let is_wide = kernel.capabilities.dialect.contains(Dialect::WIDE_DEVICE_CLOCK);
    let megahertz = kernel.variant.clock_megahertz;
    let entry = kernel.body.entry;
    let states = ssa::prepend(&mut kernel.body, entry, |b| [Wraps::new(b), Wraps::new(b)]);
    kernel.body.rewrite(|b, inst| {
        let Op::Clock { device_wide: wants_time } = inst.op else { return None };
        let wraps = &states[usize::from(wants_time)];
        let read = |device_wide| b.emit(Op::Clock { device_wide }, &[], &[Type::B64]).first();
        let native = [wants_time, !wants_time].into_iter().find(|&wide| has[usize::from(wide)]);
        let ticks = match (native, megahertz) {
            (Some(true), _) if is_amd => b.mul(read(true), AMD_NANOSECONDS_PER_TICK),
            (Some(true), _) if is_wide => read(true),
            (Some(device_wide), _) => wraps.extend(b, read(device_wide)),
            (None, Some(_)) => wraps.advance(b, 1, read(true)),
            (None, None) => wraps.advance(b, TICKS_PER_READING, b.u64(0)),
        };
        let is_time = native.unwrap_or(true);
        replaced_by(match megahertz.filter(|_| is_time != wants_time) {
            Some(megahertz) if wants_time => scaled(b, ticks, NANOSECONDS_PER_MICROSECOND, megahertz),
            Some(megahertz) => scaled(b, ticks, megahertz, NANOSECONDS_PER_MICROSECOND),
            None => ticks,
        })
    });
    if has == [false; 2] {
        kernel.note_emulation(if megahertz.is_some() { "clocks from the host" } else { "clocks as counters" });
    }
}

/// On a device without clocks, makes each reading a load. Any earlier, it would pass for a wait on another thread.
pub fn read_from_host(kernel: &mut Kernel) {
    let has_clock = kernel.capabilities.features.intersects(Features::CLOCK | Features::DEVICE_CLOCK);
    if has_clock || !kernel.body.live_insts().any(|inst| matches!(inst.op, Op::Clock { .. })) {
        return;
    }
    kernel.body.rewrite(|b, inst| {
        let Op::Clock { .. } = inst.op else { return None };
        let access = Access::ordered(Space::Global, Order::Relaxed, Scope::System);
        replaced_by(b.load(access, Type::B64, b.implicit(Implicit::HostClock)))
    });
}

/// `ticks * times / over`, without a product that overflows.
fn scaled(b: &Builder, ticks: Value, times: u32, over: u32) -> Value {
    let over = u64::from(over);
    b.add(b.mul(b.div_u(ticks, over), times), b.div_u(b.mul(b.rem_u(ticks, over), times), over))
}

/// Counters can be narrower than 64 bits: lavapipe's has 32.
struct Wraps {
    last_reading: Var,
    lost_ticks: Var,
}

impl Wraps {
    fn new(b: &Builder) -> Self {
        let [last_reading, lost_ticks] = [(); 2].map(|()| b.variable(Type::B64));
        [last_reading, lost_ticks].into_iter().for_each(|var| b.set(var, 0));
        Self { last_reading, lost_ticks }
    }

    /// For a clock that may stand still between readings: it moves by `step`, or to `reading` if that is later.
    fn advance(&self, b: &Builder, step: u32, reading: Value) -> Value {
        let now = b.max_u(b.add(b.get(self.last_reading), step), reading);
        b.set(self.last_reading, now);
        now
    }

    /// A reading below the last one has wrapped, at no less than the next power of two.
    fn extend(&self, b: &Builder, reading: Value) -> Value {
        let last = b.get(self.last_reading);
        let period = b.add(b.shr_u(b.u64(u64::MAX), b.leading_zeros(b.or(last, 1))), 1);
        let lost = b.add(b.get(self.lost_ticks), b.select(b.lt_u(reading, last), period, 0));
        b.set(self.last_reading, reading);
        b.set(self.lost_ticks, lost);
        b.add(reading, lost)
    }
}

/// Mesa deletes a loop that only reads a clock, so such a loop gets an atomic on a word that nothing else uses.
fn keep_waiting_loops(kernel: &mut Kernel) {
    let cfg = Cfg::new(&kernel.body);
    let loops = Loops::new(&cfg, &Dominators::new(&cfg));
    let mut acts = loops.all.side(false);
    let writes = |op: Op| {
        !matches!(op, Op::Load(_))
            && op.access().is_some_and(|access| matches!(access.space, Space::Global | Space::Shared))
    };
    let mut readers = Vec::new();
    for &block in &cfg.order {
        let Some(innermost) = loops.innermost[block] else { continue };
        acts[innermost] |= kernel.body.insts_of(block).any(|inst| writes(inst.op));
        readers.extend(
            kernel.body.insts_of(block).any(|inst| matches!(inst.op, Op::Clock { .. })).then_some((block, innermost)),
        );
    }
    readers.retain(|&(_, innermost)| !std::mem::replace(&mut acts[innermost], true));
    let Some(word) = (!readers.is_empty()).then(|| kernel.reserve_shared(4)) else { return };
    for (block, _) in readers {
        let b = Builder::at(&mut kernel.body, block);
        b.atomic(Atomic::Add, Access::ordered(Space::Shared, Order::Relaxed, Scope::Block), b.u32(word), b.u32(1));
    }
}
