//! Every pass, with what the pipeline gives it.

use cuvee_ir::analysis::Extent;
use cuvee_ir::passes::memory::{
    addresses, arguments, atomics, bias, elements, halves, mirrors, placement, slots, software, spaces, words,
};
use cuvee_ir::passes::optimise::{
    self, coarsen, counters, hoist, loads, narrow, offsets, ranges, rotations, stores, unroll,
};
use cuvee_ir::passes::services::{bounds, clock};
use cuvee_ir::passes::{
    calls, float, geometry, integer, lockstep, matrix, ray_queries, reducible, services, simt, small_integers,
    specialise, ssa, structure,
};
use cuvee_ir::{Function, Kernel, Module, Result, Space, Variant};

pub struct Pass {
    pub name: &'static str,
    /// The kernel starts as the module's first function.
    pub run: fn(&mut Kernel, &Module) -> Result<()>,
}

pub fn named(name: &str) -> Result<&'static Pass, String> {
    // The pipeline may name a pass by a longer path.
    PASSES
        .iter()
        .find(|pass| name == pass.name || name.ends_with(&format!("::{}", pass.name)))
        .ok_or_else(|| format!("there is no pass `{name}`"))
}

/// Each row is a call, which is also the pass's name, and what becomes of its result.
macro_rules! passes {
    (|$kernel:ident, $module:ident| $($parent:ident::$pass:ident($($argument:expr),*) $(, |$result:ident| $keep:expr)?;)*) => {
        pub const PASSES: &[Pass] = &[$(Pass {
            name: concat!(stringify!($parent), "::", stringify!($pass)),
            run: |$kernel, $module| {
                let _ = $module;
                let _result = $parent::$pass($($argument),*);
                $(let $result = _result; $keep;)?
                Ok(())
            },
        }),*];
    };
}

passes! { |kernel, module|
    ssa::promote_variables(&mut kernel.body);
    calls::flatten(module.clone(), kernel.variant), |flat| kernel.body = flat?;
    services::lower(kernel), |done| done?;
    matrix::lower(kernel);
    geometry::fix_block_shape(kernel, module.shared_bytes);

    optimise::clean_up(&mut kernel.body);
    optimise::number_values(&mut kernel.body);
    optimise::remove_dead_code(&mut kernel.body);
    optimise::remove_trivial_params(&mut kernel.body);
    optimise::skip_empty_blocks(&mut kernel.body);
    optimise::join_straight_blocks(&mut kernel.body);

    spaces::infer(&mut kernel.body);
    slots::promote(&mut kernel.body);
    spaces::lower(&mut kernel.body);
    lockstep::around_warp_accesses(&mut kernel.body);
    lockstep::between_neighbours(&mut kernel.body, kernel.variant.block[0]);
    float::contract(kernel);
    reducible::make_reducible(&mut kernel.body);
    hoist::invariants(&mut kernel.body);
    simt::keep_in_step(kernel);
    bounds::check(kernel, module.shared_bytes);
    mirrors::estimate_traffic(kernel, mirrors::widest_scope(module));
    specialise::run(kernel);

    ranges::fold(&mut kernel.body, extent(kernel.variant));
    unroll::completely(&mut kernel.body, extent(kernel.variant));
    hoist::accumulators(&mut kernel.body);
    matrix::compute_addresses(&mut kernel.body, kernel.variant.threads());
    matrix::move_factors(&mut kernel.body, kernel.variant.threads());
    coarsen::merge_threads(&mut kernel.body, extent(kernel.variant), trial), |merged| launch(kernel, merged);
    unroll::overlap_loads(&mut kernel.body);
    offsets::separate(&mut kernel.body, extent(kernel.variant));
    loads::merge(&mut kernel.body);
    stores::merge(&mut kernel.body);
    stores::delay(&mut kernel.body);
    unroll::prefetch_loads(&mut kernel.body);
    narrow::to_words(&mut kernel.body, extent(kernel.variant));
    geometry::lower_thread_ids(&mut kernel.body, kernel.variant.block);
    coarsen::pack_blocks(&mut kernel.body, extent(kernel.variant)), |packed| launch(kernel, packed);

    simt::lower(kernel), |done| done?;
    matrix::move_sums(kernel);
    ray_queries::drop_if_unavailable(kernel);

    mirrors::follow(&mut kernel.body);
    clock::read_from_host(kernel);
    halves::split_atomics(kernel), |done| done?;
    atomics::lower(kernel);
    elements::widen(&mut kernel.body);
    placement::place(kernel), |local_bytes| local_bytes?;
    float::lower(kernel), |done| done?;
    integer::lower(kernel);
    geometry::lower_block_ids(&mut kernel.body);
    arguments::lower(kernel);
    words::split_accesses(&mut kernel.body, |space| space != Space::Global);
    small_integers::widen(&mut kernel.body);
    bias::add(&mut kernel.body, kernel.capabilities.address_bias);
    software::guard_accesses(&mut kernel.body);
    addresses::extract_offsets(&mut kernel.body);
    addresses::raise_offsets(&mut kernel.body);
    rotations::hide_amounts(&mut kernel.body);
    counters::rebase(&mut kernel.body, kernel.variant.threads());

    structure::structure(&mut kernel.body), |done| done?;
    matrix::load_whole(kernel);
}

fn extent(variant: &Variant) -> Extent {
    Extent { block: variant.block, grid: variant.assumptions.grid.unwrap_or(Extent::LARGEST_GRID) }
}

/// What each way of merging threads goes through before it is judged.
fn trial(body: &mut Function, extent: Extent) {
    optimise::clean_up(body);
    offsets::separate(body, extent);
    optimise::number_values(body);
    loads::merge(body);
    stores::merge(body);
    optimise::clean_up(body);
}

fn launch(kernel: &mut Kernel, merged: Option<Extent>) {
    if let Some(extent) = merged {
        kernel.interface.workgroup_size = extent.threads();
        kernel.interface.merged_grid = Some(extent.grid);
    }
}
