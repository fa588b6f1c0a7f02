//! Slices, short batches and the bound on queued work.

use std::time::Duration;

use cuvee_ir::{Implicit, Interface};
use cuvee_runtime_hal as hal;

use super::{eventually, launch, mock, start};
use crate::engine::streams::Cursor;
use crate::engine::work::{dispatch, watchdog};
use crate::engine::{Access, DeviceKind, Recorder, StreamGroup};

#[test]
fn under_a_watchdog_no_batch_exceeds_the_budget() {
    let (mock, device) = mock::open(Some(Duration::from_millis(10)));
    let group = StreamGroup::new(device);
    let pipeline = mock::pipeline(device, &[Implicit::BaseBlockX], 0);
    let run = |launches, blocks, microseconds| {
        mock.0.lock().log[0].iter_mut().for_each(hal::Batch::clear);
        mock.0.lock().time_per_block = Duration::from_micros(microseconds);
        (0..launches).for_each(|_| start(group.legacy(), &launch(&pipeline, [blocks, 1, 1], &[], &Access::none())));
        group.synchronize().unwrap();
        let blocks = |batch: &Vec<([u32; 3], _)>| batch.iter().map(|(groups, _)| groups[0]).sum::<u32>();
        Vec::from_iter(mock.dispatches().iter().map(blocks).filter(|&blocks| blocks != 0))
    };
    // A block takes at least 25 us, so 400 fill the budget, and one launch more may join a batch.
    let sliced = run(1, 1000, 25);
    assert!(sliced[0] == 4 && sliced.iter().all(|&blocks| blocks <= 400) && sliced.iter().sum::<u32>() == 1000);
    assert!(run(60, 20, 25).iter().all(|&blocks| blocks <= 420));
    // One batch shows that the kernel has become slower, and the next launch is measured again.
    run(1, 20, 3000);
    assert!(run(1, 300, 25)[0] <= 256);
}

#[test]
fn a_batch_that_is_cut_short_for_nothing_lowers_the_estimate() {
    let (mock, device) = mock::open(Some(Duration::from_secs(10)));
    let group = StreamGroup::new(device);
    let pipeline = mock::pipeline(device, &[], 0);
    let is_sliced = |blocks| watchdog::must_slice(device, &launch(&pipeline, [blocks, 1, 1], &[], &Access::none()));
    mock.0.lock().time_per_block = Duration::from_millis(20);
    start(group.legacy(), &launch(&pipeline, [1; 3], &[], &Access::none()));
    group.synchronize().unwrap();
    assert!(is_sliced(1000));

    mock.0.lock().time_per_block = Duration::from_micros(1);
    let mut cursor = Cursor::new(device, &device.lanes[0], Default::default());
    dispatch(&mut cursor, &launch(&pipeline, [1000, 1, 1], &[], &Access::none())).unwrap();
    device.lanes[0].settle().unwrap();
    assert!(!is_sliced(1000));
}

#[test]
fn a_small_grid_is_split_unless_its_blocks_wait_for_each_other() {
    let sizes = |implicit: &[Implicit]| {
        let (mock, device) = mock::open(Some(Duration::from_secs(10)));
        let group = StreamGroup::new(device);
        start(group.legacy(), &launch(&mock::pipeline(device, implicit, 0), [200, 1, 1], &[], &Access::none()));
        group.synchronize().unwrap();
        Vec::from_iter(mock.dispatches().concat().iter().map(|(groups, _)| groups[0]))
    };
    // The mock has two compute units.
    assert_eq!(sizes(&[]), [4, 196]);
    assert_eq!(sizes(&[Implicit::LaunchCounter]), [64, 136], "the 64 that fit stay together");
}

#[test]
fn queued_work_is_bounded_over_all_queues_without_blocking_the_program() {
    const LAUNCHES: usize = 1000;
    let (mock, device) = mock::open(Some(Duration::from_secs(1)));
    let group = StreamGroup::new(device);
    let pipeline = mock::pipeline(device, &[], 0);
    // Two launches fill a batch, and 80 fill the device.
    pipeline.pace().learn(1, Duration::from_millis(500));
    mock.pause(true);
    let streams = [group.create(false), group.create(false)];
    for stream in streams.iter().cycle().take(LAUNCHES) {
        start(stream, &launch(&pipeline, [1; 3], &[], &Access::none()));
    }
    let submitted = || [0, 1].map(|queue| mock.letters(queue).matches('D').count()).iter().sum::<usize>();
    eventually(|| submitted() > 80);
    assert!(submitted() <= 86, "{} launches are queued", submitted());
    mock.pause(false);
    group.synchronize().unwrap();
    assert_eq!(submitted(), LAUNCHES);
}

#[test]
fn a_recording_is_one_command_only_while_it_is_known_to_be_short() {
    let (mock, device) = mock::open(Some(Duration::from_secs(10)));
    let group = StreamGroup::new(device);
    let pipeline = mock::pipeline(device, &[], 0);
    let mut recorder = Recorder::new(device);
    (0..3).for_each(|_| recorder.launch(&launch(&pipeline, [1; 3], &[], &Access::none())).unwrap());
    let recording = recorder.finish().unwrap();
    let replay = || {
        mock.0.lock().log[0].iter_mut().for_each(hal::Batch::clear);
        // SAFETY: the mock runs no kernel.
        unsafe { group.legacy().replay(&recording) }.unwrap();
        group.synchronize().unwrap();
        mock.letters(0).replace(['|', 'T'], "")
    };
    assert_eq!([replay(), replay()], ["DDD", "R"]);
    pipeline.pace().learn(1, Duration::from_secs(4));
    assert_eq!(replay(), "DDD");
}

#[test]
fn where_only_dispatches_must_be_short_only_large_grids_with_much_work_are_measured() {
    let mut description = mock::description(DeviceKind::Discrete);
    description.limits.longest_dispatch = Some(Duration::from_millis(10));
    let (mock, device) = mock::open_described(description, 1, None);
    mock.0.lock().time_per_block = Duration::from_micros(25);
    let group = StreamGroup::new(device);
    let [straight, looping] = [100, u64::MAX]
        .map(|work| Interface { work, workgroup_size: 1, ..Interface::default() })
        .map(|interface| device.pipeline(&[], &interface, &[]).unwrap());
    let sizes = |pipeline, blocks| {
        mock.0.lock().log[0].iter_mut().for_each(hal::Batch::clear);
        start(group.legacy(), &launch(pipeline, [blocks, 1, 1], &[], &Access::none()));
        group.synchronize().unwrap();
        Vec::from_iter(mock.dispatches().concat().iter().map(|(groups, _)| groups[0]))
    };
    assert_eq!(sizes(&straight, 1000), [1000]);
    assert_eq!(sizes(&looping, 4), [4]);
    assert!([&straight, &looping].iter().all(|pipeline| pipeline.pace().estimate(1).is_none()));

    // Work that needs no measuring is replayed whole from the first time on.
    let mut recorder = Recorder::new(device);
    recorder.launch(&launch(&straight, [1000, 1, 1], &[], &Access::none())).unwrap();
    // SAFETY: the mock runs no kernel.
    unsafe { group.legacy().replay(&recorder.finish().unwrap()) }.unwrap();
    group.synchronize().unwrap();
    assert!(mock.letters(0).ends_with('R'));

    // 400 blocks fill the budget.
    let sliced = sizes(&looping, 1000);
    assert!(sliced.iter().all(|&blocks| blocks <= 400) && sliced.iter().sum::<u32>() == 1000, "{sliced:?}");
}
