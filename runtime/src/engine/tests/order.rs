//! Barriers, batches, held streams, split grids and faults.

use std::ops::Range;
use std::sync::mpsc::channel;
use std::time::Duration;

use cuvee_ir::{Implicit, Interface, Waiting};

use super::mock::{self, MAX_GROUPS, Mock};
use super::{allocate, eventually, launch, start};
use crate::Code;
use crate::engine::{Access, Event, Launch, MemoryKind, Pipeline, Recorder, Stream, StreamGroup, Transfer, Wait};

struct Rig {
    mock: Mock,
    group: StreamGroup,
    pipeline: Pipeline,
}

/// A paused device with one lane.
fn rig() -> Rig {
    rig_with(1)
}

fn rig_with(queues: usize) -> Rig {
    let (mock, device) = mock::open_with(queues, None);
    mock.pause(true);
    Rig { mock, group: StreamGroup::new(device), pipeline: mock::pipeline(device, &[], 0) }
}

fn access(reads: Range<u64>, writes: Range<u64>) -> Access {
    let mut access = Access::none();
    access.read(reads);
    access.write(writes);
    access
}

impl Rig {
    fn launch(&self, stream: &Stream, access: &Access) {
        start(stream, &launch(&self.pipeline, [1; 3], &[], access));
    }

    fn finish(&self) -> [String; 2] {
        self.mock.pause(false);
        self.group.synchronize().unwrap();
        [0, 1].map(|queue| self.mock.letters(queue))
    }
}

#[test]
fn a_barrier_stands_only_before_a_conflict() {
    let rig = rig();
    let accesses = [access(0..8, 8..16), access(0..8, 16..24), access(20..21, 24..32), access(0..8, 8..16)];
    let later = [access(0..0, 4..5), Access::EVERYTHING, access(99..100, 0..0)];
    accesses.iter().chain(&later).for_each(|access| rig.launch(rig.group.legacy(), access));
    assert_eq!(rig.finish()[0], "DD|DD|D|D|D");
}

#[test]
fn finished_work_needs_no_barrier() {
    let rig = rig();
    for _ in 0..2 {
        rig.launch(rig.group.legacy(), &Access::EVERYTHING);
        rig.finish();
    }
    assert_eq!(rig.finish()[0], "DD");
}

#[test]
fn a_write_that_the_host_could_poll_follows_everything() {
    let rig = rig();
    let flag = allocate(rig.group.legacy().device(), MemoryKind::Pinned, 4);
    for access in [access(0..0, 0..8), access(flag..flag + 4, 8..16), access(0..0, flag - 64..flag + 1)] {
        rig.launch(rig.group.legacy(), &access);
    }
    assert_eq!(rig.finish()[0], "DD|D");
}

#[test]
fn streams_of_one_lane_are_ordered_only_by_events() {
    let rig = rig();
    let first = rig.group.create(false);
    let second = rig.group.create(false);
    let event = Event::new(false);
    rig.launch(&first, &Access::EVERYTHING);
    rig.launch(rig.group.legacy(), &Access::EVERYTHING);
    first.record(&event).unwrap();
    second.wait(&event).unwrap();
    rig.launch(&second, &access(0..1, 0..0));
    assert_eq!(rig.finish()[0], "DD|D");
}

#[test]
fn blocking_streams_take_turns_with_the_legacy_stream() {
    let rig = rig();
    let first = rig.group.create(true);
    let second = rig.group.create(true);
    for stream in [rig.group.legacy(), &first, &second, rig.group.legacy()] {
        rig.launch(stream, &Access::EVERYTHING);
    }
    assert_eq!(rig.finish()[0], "D|DD|D");
}

#[test]
fn a_stream_moves_to_the_lane_that_it_waits_for() {
    let rig = rig_with(mock::QUEUES);
    let other = rig.group.create(false);
    let event = Event::new(false);
    rig.launch(rig.group.legacy(), &Access::EVERYTHING);
    rig.launch(&other, &Access::EVERYTHING);
    for (first, then) in [(&other, rig.group.legacy()), (rig.group.legacy(), &other)] {
        first.record(&event).and_then(|()| then.wait(&event)).unwrap();
        rig.launch(then, &access(0..1, 0..0));
    }
    assert_eq!(rig.finish(), ["D", "D|D|D"]);
    assert_eq!(Vec::from_iter(rig.mock.0.lock().log[1].iter().flat_map(|batch| batch.after.clone())), [(0, 1)]);
}

#[test]
fn an_idle_stream_leaves_a_busy_lane() {
    let rig = rig_with(mock::QUEUES);
    let [first, _, third] = [false; 3].map(|blocking| rig.group.create(blocking));
    [&first, &third, &first].into_iter().for_each(|stream| rig.launch(stream, &Access::EVERYTHING));
    assert_eq!(rig.finish(), ["D", "D|D"]);
}

#[test]
fn the_legacy_stream_is_busy_while_a_dropped_blocking_stream_is() {
    let rig = rig_with(mock::QUEUES);
    rig.launch(rig.group.legacy(), &Access::EVERYTHING);
    rig.launch(&rig.group.create(true), &Access::EVERYTHING);
    assert_eq!(rig.group.legacy().is_idle(), Ok(false));
    rig.mock.pause(false);
    eventually(|| rig.group.legacy().is_idle() == Ok(true));
    assert_eq!(rig.mock.letters(0), "D|D");
}

#[test]
fn large_copies_take_a_lane_for_each_direction_and_keep_their_order() {
    let rig = rig_with(mock::QUEUES);
    let bytes = 8 << 20;
    let stream = rig.group.create(false);
    let [host, device] = [MemoryKind::Pinned, MemoryKind::Device].map(|kind| allocate(stream.device(), kind, bytes));
    // SAFETY: both sides are allocations.
    let copy = |to, from| unsafe { stream.copy(&Transfer::linear(to, from, bytes), Wait::Asynchronous) }.unwrap();
    copy(device, host);
    rig.launch(&stream, &Access::none());
    copy(host, device);
    assert_eq!(rig.finish(), ["", "D"]);
    assert_eq!([2, 3].map(|queue| rig.mock.letters(queue)), ["C", "C"]);
    assert_eq!([1, 3].map(|queue| rig.mock.0.lock().log[queue][0].after.clone()), [[(2, 1)], [(1, 1)]]);
}

#[test]
fn work_is_submitted_without_a_wait_and_in_batches() {
    let rig = rig();
    (0..3000).for_each(|_| rig.launch(rig.group.legacy(), &Access::none()));
    eventually(|| rig.mock.letters(0).len() == 3000);
    assert!(rig.mock.dispatches().iter().any(|batch| batch.len() > 1));
}

#[test]
fn a_callback_holds_its_stream_and_its_followers_only() {
    let rig = rig();
    let held = rig.group.create(false);
    let follower = rig.group.create(false);
    let free = rig.group.create(false);
    let (release, released) = channel();
    let (report, reports) = channel();
    let event = Event::new(false);
    let inner = free.clone();
    let callback = move |outcome| {
        report.send((outcome, inner.synchronize())).unwrap();
        released.recv().unwrap()
    };
    rig.launch(&held, &Access::none());
    held.callback(Box::new(callback)).unwrap();
    rig.launch(&held, &Access::none());
    held.record(&event).unwrap();
    follower.wait(&event).unwrap();
    rig.launch(&follower, &Access::none());
    assert!(reports.try_recv().is_err(), "the callback ran before the launch had finished");

    rig.mock.pause(false);
    assert_eq!(reports.recv().unwrap(), (Ok(()), Err(Code::NotPermitted.into())));
    rig.launch(&free, &Access::none());
    free.synchronize().unwrap();
    assert_eq!((rig.mock.letters(0).as_str(), event.is_finished(), follower.is_idle()), ("DD", Ok(false), Ok(false)));
    release.send(()).unwrap();
    assert_eq!(rig.finish()[0].replace('|', ""), "DDDD");
    assert_eq!(event.is_finished(), Ok(true));
}

#[test]
fn events_time_the_work_between_them() {
    let rig = rig();
    rig.mock.0.lock().time_per_block = Duration::from_millis(2);
    let stream = rig.group.legacy();
    let [start, end, untimed] = [true, true, false].map(Event::new);
    assert_eq!(Event::elapsed_ms(&start, &end), Err(Code::InvalidHandle.into()));
    rig.launch(stream, &access(0..0, 0..8));
    stream.record(&start).unwrap();
    rig.launch(stream, &access(0..0, 8..16));
    [&end, &untimed].into_iter().for_each(|event| stream.record(event).unwrap());
    assert_eq!(Event::elapsed_ms(&start, &end), Err(Code::NotReady.into()));
    assert_eq!(rig.finish()[0], "DT|DT");
    assert_eq!(Event::elapsed_ms(&start, &end), Ok(2.0));
    assert_eq!(Event::elapsed_ms(&start, &untimed), Err(Code::InvalidHandle.into()));
}

#[test]
fn a_grid_past_the_limit_is_split_without_barriers() {
    let rig = rig();
    let stream = rig.group.legacy();
    let implicit = [Implicit::GridX, Implicit::BaseBlockX, Implicit::BaseBlockY];
    let pipeline = mock::pipeline(stream.device(), &implicit, 0);
    let launch = launch(&pipeline, [MAX_GROUPS + 7, 2, 1], &[], const { &Access::EVERYTHING });
    start(stream, &launch);
    assert_eq!(rig.finish()[0], "DDDD");
    let expected = [(1000, 0, 0), (7, 1000, 0), (1000, 0, 1), (7, 1000, 1)];
    assert_eq!(rig.mock.dispatches().concat(), expected.map(|(size, x, y)| ([size, 1, 1], vec![1007, x, y])));
    // SAFETY: the mock runs no kernel.
    let outcome = unsafe { stream.launch(&Launch { cooperative: true, ..launch }) };
    assert_eq!(outcome, Err(Code::CooperativeLaunchTooLarge.into()));
}

#[test]
fn dispatches_take_turns_with_scratch_and_share_one_counter() {
    let rig = rig();
    let implicit = [Implicit::Scratch, Implicit::LaunchCounter];
    let pipeline = mock::pipeline(rig.group.legacy().device(), &implicit, mock::MEMORY_BYTES / 4);
    start(rig.group.legacy(), &launch(&pipeline, [5, 1, 1], &[], &Access::none()));
    assert_eq!(rig.finish()[0], "F|D|D|D");
    let dispatches = rig.mock.dispatches().concat();
    assert_eq!(Vec::from_iter(dispatches.iter().map(|(groups, _)| groups[0])), [2, 2, 1]);
    assert!(dispatches.iter().all(|(_, pointers)| *pointers == dispatches[0].1 && !pointers.contains(&0)));
}

#[test]
fn a_recording_is_one_command_and_follows_its_last_replay() {
    let rig = rig();
    let mut recorder = Recorder::new(rig.group.legacy().device());
    (0..3).for_each(|_| recorder.launch(&launch(&rig.pipeline, [1; 3], &[], &Access::EVERYTHING)).unwrap());
    let recording = recorder.finish().unwrap();
    for stream in [rig.group.create(false), rig.group.create(false)] {
        // SAFETY: the mock runs no kernel.
        unsafe { stream.replay(&recording) }.unwrap();
    }
    drop(recording);
    assert_eq!(rig.finish()[0], "R|R");
}

#[test]
fn a_lost_device_ends_every_wait_with_an_error() {
    let rig = rig();
    let stream = rig.group.create(false);
    let event = Event::new(true);
    let (report, reports) = channel();
    rig.launch(&stream, &Access::none());
    stream.callback(Box::new(move |outcome| report.send(outcome).unwrap())).unwrap();
    stream.wait_until(Box::new(|| false)).unwrap();
    stream.record(&event).unwrap();
    rig.mock.0.lock().lost = true;
    for outcome in [event.synchronize(), stream.synchronize(), rig.group.synchronize(), reports.recv().unwrap()] {
        assert_eq!(outcome.unwrap_err().code, Code::IllegalAddress);
    }
}

#[test]
fn a_kernel_that_may_wait_starts_a_batch_and_has_another_lane_refreshed() {
    let rig = rig_with(2);
    let stream = rig.group.legacy();
    let interface = Interface { waiting: Waiting::OnOthers, ..Interface::default() };
    let gate = stream.device().pipeline(&[], &interface, &[]).unwrap();
    (0..3).for_each(|_| rig.launch(stream, &Access::none()));
    start(stream, &launch(&gate, [1; 3], &[], &Access::none()));
    eventually(|| rig.mock.letters(0) == "DDDD" && rig.mock.letters(1) == "|");
    assert_eq!(rig.mock.dispatches().last().map(Vec::len), Some(1));
    rig.mock.pause(false);
}

#[test]
fn a_kernel_takes_the_spare_lane_only_while_all_the_others_wait() {
    let rig = rig_with(mock::QUEUES);
    let spare = mock::QUEUES - 1;
    let dispatches = |queue| rig.mock.letters(queue).matches('D').count();
    let [gate, partner] = [Waiting::OnTime, Waiting::WithOthers].map(|waiting| {
        rig.group.legacy().device().pipeline(&[], &Interface { waiting, ..Interface::default() }, &[]).unwrap()
    });
    let [first, second, third, early, late] = [(); 5].map(|()| rig.group.create(false));
    let close = |stream| start(stream, &launch(&gate, [1; 3], &[], &Access::none()));

    close(&first);
    rig.launch(&early, &Access::none());
    close(&second);
    // Another kernel that only waits would block the spare lane too, and one behind a gate has to wait anyway.
    close(&third);
    rig.launch(&first, &Access::none());
    eventually(|| dispatches(0) + dispatches(1) == 5);
    rig.launch(&late, &Access::none());
    start(&late, &launch(&partner, [1; 3], &[], &Access::none()));
    eventually(|| dispatches(spare) == 2);

    rig.mock.pause(false);
    late.device().synchronize().unwrap();
    rig.launch(&late, &Access::none());
    late.device().synchronize().unwrap();
    assert_eq!((dispatches(0) + dispatches(1), dispatches(spare)), (6, 2));
}

#[test]
fn kernels_that_only_wait_for_a_flag_leave_a_lane_clear_until_they_are_asked_for() {
    let rig = rig_with(mock::QUEUES - 1);
    let interface = Interface { waiting: Waiting::OnOthers, ..Interface::default() };
    let gate = rig.group.legacy().device().pipeline(&[], &interface, &[]).unwrap();
    let gated = [(); 4].map(|()| rig.group.create(false));
    let releasing = rig.group.create(false);
    let dispatches = || {
        let mut counts = [0, 1].map(|queue| rig.mock.letters(queue).matches('D').count());
        counts.sort_unstable();
        counts
    };

    gated.iter().for_each(|stream| start(stream, &launch(&gate, [1; 3], &[], &Access::none())));
    (0..5).for_each(|_| rig.launch(&releasing, &Access::none()));
    eventually(|| dispatches()[1] >= 5);
    // Behind a gate, the five would have a lane that has more.
    assert_eq!(dispatches()[1], 5);

    assert!(!gated[3].is_idle().unwrap());
    eventually(|| dispatches().iter().sum::<usize>() == 9);
    rig.mock.pause(false);
    releasing.device().synchronize().unwrap();
}

#[test]
fn a_kernel_prefers_a_slow_lane_to_one_that_waits() {
    let rig = rig_with(2);
    let interface = Interface { waiting: Waiting::OnOthers, ..Interface::default() };
    let gate = rig.group.legacy().device().pipeline(&[], &interface, &[]).unwrap();
    let [signalling, slow, gated] = [(); 3].map(|()| rig.group.create(false));
    rig.launch(&signalling, &Access::none());
    rig.launch(&slow, &Access::none());
    start(&gated, &launch(&gate, [1; 3], &[], &Access::none()));
    let dispatches = || [0, 1].map(|queue| rig.mock.letters(queue).matches('D').count());
    eventually(|| dispatches() == [1, 2]);
    // By then both lanes count as stalled.
    std::thread::sleep(Duration::from_millis(10));
    rig.launch(&signalling, &Access::none());
    eventually(|| dispatches().iter().sum::<usize>() == 4);
    assert_eq!(dispatches(), [2, 2]);
    rig.mock.pause(false);
}

#[test]
fn work_that_follows_a_wait_blocks_no_other_lane() {
    const LONG_COPY: u64 = 8 << 20;
    let rig = rig_with(mock::QUEUES);
    let device = rig.group.legacy().device();
    let gate = device.pipeline(&[], &Interface { waiting: Waiting::OnOthers, ..Interface::default() }, &[]).unwrap();
    let [host, memory] = [MemoryKind::Pinned, MemoryKind::Device].map(|kind| allocate(device, kind, LONG_COPY));
    let [gated, follower] = [(); 2].map(|()| rig.group.create(false));
    let event = Event::new(false);

    start(&gated, &launch(&gate, [1; 3], &[], &Access::none()));
    gated.record(&event).unwrap();
    follower.wait(&event).unwrap();
    for stream in [&gated, &follower] {
        // SAFETY: both allocations are this large.
        unsafe { stream.copy(&Transfer::linear(host, memory, LONG_COPY), Wait::Asynchronous) }.unwrap();
        rig.launch(stream, &Access::none());
    }
    rig.mock.pause(false);
    device.synchronize().unwrap();
    let has_work = |&queue: &usize| rig.mock.letters(queue).contains(['C', 'D']);
    assert_eq!((0..mock::QUEUES).filter(has_work).count(), 1);
}
