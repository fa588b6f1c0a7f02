//! The pipeline of passes.

use crate::analysis::{Cfg, Extent, Nest, Ranges, most_work};
use crate::passes::memory::{
    addresses, arguments, atomics, bias, elements, halves, mirrors, placement, pointers, slots, software, spaces, words,
};
use crate::passes::optimise::{
    clean_up, coarsen, counters, hoist, loads, narrow, number_values, offsets, ranges, remove_dead_code, rotations,
    stores, unroll,
};
use crate::passes::{
    calls, float, geometry, integer, lockstep, matrix, ray_queries, reducible, services, simt, small_integers,
    specialise, ssa, structure,
};
use crate::{
    Capabilities, Dialect, Error, Features, Function, Interface, Kernel, Lowered, Module, Op, Result, Routines, Scope,
    Space, Table, Variant, limits,
};

/// Compiles a module for one device and one shape of launch.
///
/// Debug builds verify the IR after each stage, and the `trace` log level prints it.
pub fn lower(module: Module, variant: &Variant, capabilities: &Capabilities) -> Result<Lowered> {
    let capabilities = usable(capabilities, variant);
    let mut kernel = prepare(module, variant, &capabilities)?;
    specialise::run(&mut kernel);
    let block = optimise(&mut kernel)?;
    finish(Kernel { variant: &Variant { block, ..variant.clone() }, ..kernel })
}

/// What is left of a device's capabilities for a variant.
pub(crate) fn usable(capabilities: &Capabilities, variant: &Variant) -> Capabilities {
    let mut capabilities = capabilities.clone();
    if variant.bus_atomics {
        capabilities.features -=
            Features::GLOBAL_ATOMIC_LOGIC | Features::GLOBAL_ATOMIC_ADD_F32 | Features::GLOBAL_ATOMIC_ADD_F64;
    }
    if variant.without_images {
        capabilities.features -= Features::SAMPLERS;
    }
    capabilities
}

/// The start of the pipeline, which is the same whatever the variant assumes.
pub(crate) fn prepare<'a>(module: Module, variant: &'a Variant, capabilities: &'a Capabilities) -> Result<Kernel<'a>> {
    let static_shared = module.shared_bytes;
    let mirrored_scope =
        variant.mirrored.then(|| mirrors::widest_scope(&module)).filter(|&scope| scope < Scope::System);
    let mut kernel = into_kernel(module, variant, capabilities)?;
    geometry::fix_block_shape(&mut kernel, static_shared);
    simplify(&mut kernel)?;
    simt::keep_in_step(&mut kernel);
    if variant.check_memory {
        services::bounds::check(&mut kernel, static_shared);
        clean_up(&mut kernel.body);
    }
    if let Some(scope) = mirrored_scope {
        mirrors::estimate_traffic(&mut kernel, scope);
    }
    Ok(kernel)
}

/// The end of the pipeline, for a kernel that is optimised.
pub(crate) fn finish(mut kernel: Kernel) -> Result<Lowered> {
    let work_in_loops = work_in_loops(&kernel);
    lower_threads(&mut kernel)?;
    let (local_bytes, mut routines) = lower_operations(&mut kernel)?;
    routines.values_mut().try_for_each(|routine| finish_routine(routine, &kernel))?;
    structure::structure(&mut kernel.body)?;
    matrix::load_whole(&mut kernel);
    check("structuring", &kernel.body)?;
    kernel.interface.has_loops = Cfg::new(&kernel.body).has_cycle();
    kernel.interface.samples_images = kernel.body.live_insts().any(|inst| matches!(inst.op, Op::Sample(_)));
    kernel.interface.instructions = size_when_inlined(&kernel.body, &routines);
    kernel.interface.work = kernel.interface.instructions as u64;
    if kernel.interface.has_loops {
        kernel.interface.work = kernel.interface.work.saturating_add(work_in_loops);
    }
    let Kernel { body, interface, shared_bytes, .. } = kernel;
    Ok(Lowered { body, routines, interface, shared_bytes, local_bytes })
}

/// Comes before lowering hides the loops' counters. Of the loops that lowering adds, only an atomic's have no bound.
fn work_in_loops(kernel: &Kernel) -> u64 {
    /// A longer kernel is seldom over so quickly that it matters.
    const MOST_EXAMINED: usize = 2000;
    let is_atomic = |inst: &crate::InstData| matches!(inst.op, Op::Atomic(..));
    let instructions = kernel.body.live_insts().count();
    if instructions > MOST_EXAMINED || kernel.body.live_insts().any(is_atomic) {
        return u64::MAX;
    }
    if !Cfg::new(&kernel.body).has_cycle() {
        return 0;
    }
    let grid = kernel.interface.merged_grid.or(kernel.variant.assumptions.grid).unwrap_or(Extent::LARGEST_GRID);
    let extent = Extent { block: [kernel.interface.workgroup_size, 1, 1], grid };
    let mut body = kernel.body.clone();
    let nest = Nest::with_preheaders(&mut body);
    most_work(&body, &nest, &Ranges::new(&body, &nest, extent))
}

/// For each 8 bytes of a kernel's arguments, whether it uses them as a pointer in a launch of any shape.
pub fn pointer_arguments(module: Module, capabilities: &Capabilities) -> Result<Vec<bool>> {
    let variant = Variant::new([limits::BLOCK_THREADS, 1, 1]);
    let mut kernel = into_kernel(module, &variant, capabilities)?;
    simplify(&mut kernel)?;
    Ok(pointers::among_arguments(&kernel.body, kernel.parameter_bytes))
}

fn into_kernel<'a>(mut module: Module, variant: &'a Variant, capabilities: &'a Capabilities) -> Result<Kernel<'a>> {
    let parameter_bytes = module.parameter_bytes;
    let static_shared = module.shared_bytes;
    if static_shared > placement::MAX_SHARED_BYTES {
        let limit = placement::MAX_SHARED_BYTES;
        return Err(Error::limit(format!("{static_shared} bytes of shared memory; the limit is {limit}")));
    }
    if cfg!(debug_assertions) {
        module.verify_calls()?;
    }
    for function in module.functions.values_mut() {
        function.check_loop_depth()?;
        ssa::promote_variables(function);
        check("translation", function)?;
    }
    let mut kernel = Kernel {
        body: calls::flatten(module, variant)?,
        variant,
        capabilities,
        parameter_bytes,
        shared_bytes: static_shared + variant.dynamic_shared_capacity,
        interface: Interface { workgroup_size: variant.threads(), ..Interface::default() },
    };
    services::lower(&mut kernel)?;
    matrix::lower(&mut kernel);
    check("inlining", &kernel.body)?;
    kernel.body.check_loop_depth()?;
    Ok(kernel)
}

/// Leaves the kernel's meaning as it is, and every access in a known space.
fn simplify(kernel: &mut Kernel) -> Result<()> {
    // Promoting a slot can reveal the space of the pointers that it held, and the slots that they point to.
    const MAX_ROUNDS: usize = 6;
    clean_up(&mut kernel.body);
    for _ in 0..MAX_ROUNDS {
        spaces::infer(&mut kernel.body);
        if !slots::promote(&mut kernel.body) {
            break;
        }
        clean_up(&mut kernel.body);
    }
    spaces::lower(&mut kernel.body);
    lockstep::around_warp_accesses(&mut kernel.body);
    lockstep::between_neighbours(&mut kernel.body, kernel.variant.block[0]);
    float::contract(kernel);
    reducible::make_reducible(&mut kernel.body);
    hoist::invariants(&mut kernel.body);
    check("simplification", &kernel.body)
}

/// Uses what is known of the launch: the block's shape always, and more in a specialised variant.
/// Returns the block to run, which changes if threads or blocks were merged.
pub(crate) fn optimise(kernel: &mut Kernel) -> Result<[u32; 3]> {
    let moves_factors = matrix::has_factors_to_move(kernel);
    let body = &mut kernel.body;
    let grid = kernel.variant.assumptions.grid;
    let mut extent = Extent { block: kernel.variant.block, grid: grid.unwrap_or(Extent::LARGEST_GRID) };
    unroll_loops(body, extent);
    hoist::invariants(body);
    hoist::accumulators(body);
    if moves_factors {
        move_factors(body, extent);
    }
    let trial = |body: &mut Function, extent| {
        clean_up(body);
        fold_ranges(body, extent);
        merge_accesses(body, extent);
        clean_up(body);
    };
    if let Some(smaller) = grid.and_then(|_| coarsen::merge_threads(body, extent, trial)) {
        extent = smaller;
        clean_up(body);
        fold_ranges(body, extent);
        hoist::invariants(body);
    }
    unroll::overlap_loads(body);
    merge_accesses(body, extent);
    unroll::prefetch_loads(body);
    narrow::to_words(body, extent);
    geometry::lower_thread_ids(body, extent.block);
    extent = grid.and_then(|_| coarsen::pack_blocks(body, extent)).unwrap_or(extent);
    kernel.interface.merged_grid = grid.filter(|&grid| grid != extent.grid).and(Some(extent.grid));
    kernel.interface.workgroup_size = extent.threads();
    clean_up(body);
    if matrix::compute_addresses(body, extent.threads()) {
        simplify_lane_addresses(body, extent);
    }
    check("optimisation", body)?;
    Ok(extent.block)
}

/// Comes early, so that the loads which it makes are merged and started ahead like any others.
fn move_factors(body: &mut Function, extent: Extent) {
    geometry::lower_thread_ids(body, extent.block);
    clean_up(body);
    matrix::compute_addresses(body, extent.threads());
    matrix::move_factors(body, extent.threads());
    clean_up(body);
    simplify_lane_addresses(body, extent);
}

/// For addresses that were computed as other lanes have them.
fn simplify_lane_addresses(body: &mut Function, extent: Extent) {
    // Each round takes the constant of a tile out of one more mask or shift.
    (0..2).for_each(|_| fold_ranges(body, extent));
    offsets::separate(body, extent);
    clean_up(body);
    hoist::invariants(body);
}

fn fold_ranges(body: &mut Function, extent: Extent) {
    ranges::fold(body, extent);
    clean_up(body);
}

pub(crate) fn unroll_loops(body: &mut Function, extent: Extent) {
    // Each round unrolls the loops that the last one left innermost.
    const MAX_DEPTH: usize = 4;
    fold_ranges(body, extent);
    for _ in 0..MAX_DEPTH {
        if !unroll::completely(body, extent) {
            break;
        }
        slots::promote(body);
        clean_up(body);
        fold_ranges(body, extent);
    }
}

fn merge_accesses(body: &mut Function, extent: Extent) {
    offsets::separate(body, extent);
    // Dead code stays until loads are merged: the loads that start early have no uses before that.
    number_values(body);
    loads::merge(body);
    stores::merge(body);
    remove_dead_code(body);
}

fn lower_threads(kernel: &mut Kernel) -> Result<()> {
    simt::lower(kernel)?;
    ssa::promote_variables(&mut kernel.body);
    matrix::move_sums(kernel);
    ray_queries::drop_if_unavailable(kernel);
    check("lowering barriers and warps", &kernel.body)
}

/// Leaves only native operations. Returns the size of each thread's private array, and the routines that it calls.
fn lower_operations(kernel: &mut Kernel) -> Result<(u32, Routines)> {
    if kernel.interface.traffic.is_some() {
        mirrors::follow(&mut kernel.body);
    }
    services::clock::read_from_host(kernel);
    halves::split_atomics(kernel)?;
    atomics::lower(kernel);
    elements::widen(&mut kernel.body);
    let local_bytes = placement::place(kernel)?;
    let routines = float::lower(kernel)?;
    kernel.body.check_size(0)?;
    integer::lower(kernel);
    geometry::lower_block_ids(&mut kernel.body);
    arguments::lower(kernel);
    let has_views = kernel.capabilities.has(Features::SHARED_VIEWS);
    words::split_accesses(&mut kernel.body, |space| match space {
        Space::Shared => !has_views,
        space => space != Space::Global,
    });
    small_integers::widen(&mut kernel.body);
    bias::add(&mut kernel.body, kernel.capabilities.address_bias);
    if !kernel.capabilities.has(Features::MASKED_LOADS) {
        software::guard_accesses(&mut kernel.body);
    }
    addresses::extract_offsets(&mut kernel.body);
    clean_up(&mut kernel.body);
    if kernel.capabilities.dialect.contains(Dialect::RADV) {
        addresses::raise_offsets(&mut kernel.body);
        rotations::hide_amounts(&mut kernel.body);
        clean_up(&mut kernel.body);
    }
    counters::rebase(&mut kernel.body, kernel.variant.threads());
    check("lowering", &kernel.body)?;
    Ok((local_bytes, routines))
}

/// A routine only computes, so it needs few of the kernel's passes.
fn finish_routine(routine: &mut Function, caller: &Kernel) -> Result<()> {
    let mut kernel = Kernel { body: routine.clone(), interface: Interface::default(), ..*caller };
    integer::lower(&mut kernel);
    clean_up(&mut kernel.body);
    structure::structure(&mut kernel.body)?;
    *routine = kernel.body;
    check("structuring a routine", routine)
}

/// Most drivers copy a routine to each call.
fn size_when_inlined(body: &Function, routines: &Routines) -> usize {
    let sizes: Table<_, usize> = routines.values().map(|routine| routine.live_insts().count()).collect();
    body.live_insts().map(|inst| if let Op::Call(routine) = inst.op { sizes[routine] } else { 1 }).sum()
}

fn check(stage: &str, function: &Function) -> Result<()> {
    function.check_size(0)?;
    log::trace!("after {stage}:\n{function}");
    if cfg!(debug_assertions) {
        function.verify().map_err(|error| Error::internal(format!("after {stage}: {error}")))?;
    }
    Ok(())
}
