//! A problem that is ready to run.

use std::collections::hash_map::Entry;
use std::sync::Arc;

use cuvee_maths::{Address, Context, Memory, Queue, Result, Rows, require};
use rustc_hash::FxHashMap;

use crate::abi::Status;
use crate::callbacks::{Callbacks, Stage};
use crate::kernels::Operands;
use crate::planning::{Buffer, Schedule, Schedules};
use crate::problem::{INPUT, Problem, Transform};
use crate::tables::Table;

pub struct Plan {
    pub transform: Transform,
    context: Context,
    context_id: u64,
    schedules: Schedules,
    tables: FxHashMap<Table, Arc<Memory>>,
    input_bytes: u64,
    /// For the callbacks of the input and the output.
    stages: [Option<Stage>; 2],
}

impl Plan {
    /// For the thread's context. Each kernel is compiled when it first runs.
    pub fn new(problem: &Problem, callbacks: &Callbacks) -> Result<Self> {
        let context = Context::current()?;
        let context_id = context.id()?;
        let schedules = Schedules::new(problem, context.target)?;
        let mut tables = FxHashMap::default();
        for &table in schedules.steps().flat_map(|step| &step.tables) {
            if let Entry::Vacant(entry) = tables.entry(table) {
                entry.insert(table.on_device(context_id, problem.transform.precision.widened())?);
            }
        }
        let input_bytes = problem.bytes(INPUT, false);
        let mut stages = [None, None];
        for callback in callbacks.iter().flatten() {
            stages[callback.function.ty.side()] = Some(Stage::new(callback, problem, context)?);
        }
        Ok(Self { transform: problem.transform, context, context_id, schedules, tables, input_bytes, stages })
    }

    pub fn work_bytes(&self) -> u64 {
        self.schedules.work_bytes() + self.stages.iter().flatten().map(|stage| stage.bytes).sum::<u64>()
    }

    /// Queues the transform.
    pub fn execute(
        &self,
        stream: usize,
        work_area: Option<Address>,
        input: Address,
        output: Address,
        is_inverse: bool,
    ) -> Result {
        let complex_bytes = 2 * u64::from(self.transform.precision.bytes());
        require(input != 0 && output != 0, "the pointer to the input or the output is null")?;
        require((input | output).is_multiple_of(complex_bytes), "a pointer is not aligned as a complex number is")?;
        Status::NoWorkspace.unless(work_area.is_some() || self.work_bytes() == 0, "the plan has no work area")?;
        Status::InvalidPlan.unless(self.context.id() == Ok(self.context_id), "the plan's context has ended")?;

        let lent = (work_area.unwrap_or_default(), self.work_bytes());
        let queue = Queue { lent, ..Queue::new(self.context, stream) };
        if self.stages.iter().any(Option::is_some) {
            return self.run_with_callbacks(&queue, input, output, is_inverse);
        }
        if input != output {
            return self.run(&self.schedules.apart, &queue, input, output, is_inverse);
        }
        if let Some(in_place) = &self.schedules.in_place {
            return self.run(in_place, &queue, input, output, is_inverse);
        }
        // One block would overwrite what another has yet to read. This is too rare to enlarge every work area for.
        let (copy, _) = Queue::new(self.context, stream).workspace(self.input_bytes)?;
        let [to, from] = [copy.address, input].map(|address| Rows { address, pitch: self.input_bytes });
        // SAFETY: both sides have that many bytes, and the copy is freed in the stream's order.
        unsafe { queue.copy(to, from, self.input_bytes, 1) }?;
        self.run(&self.schedules.apart, &queue, copy.address, output, is_inverse)
    }

    fn run_with_callbacks(&self, queue: &Queue, input: Address, output: Address, is_inverse: bool) -> Result {
        let is_in_place = input == output;
        let [load, store] = &self.stages;
        let [load_bytes, store_bytes] = [load, store].map(|stage| stage.as_ref().map_or(0, |stage| stage.bytes));
        let (staged, queue) = queue.workspace(load_bytes + store_bytes)?;
        let from = if load.is_some() { staged.address } else { input };
        let to = if store.is_some() { staged.address + load_bytes } else { output };
        // The two sides lie apart now, but still have the layouts of the call.
        let schedule = self.schedules.in_place.as_ref().filter(|_| is_in_place).unwrap_or(&self.schedules.apart);
        load.iter().try_for_each(|load| load.launch(&queue, input, from, is_in_place))?;
        self.run(schedule, &queue, from, to, is_inverse)?;
        store.iter().try_for_each(|store| store.launch(&queue, output, to, is_in_place))
    }

    fn run(&self, schedule: &Schedule, queue: &Queue, input: Address, output: Address, is_inverse: bool) -> Result {
        let work = (schedule.work_bytes > 0).then(|| queue.workspace(schedule.work_bytes)).transpose()?;
        let work_address = work.as_ref().map_or(0, |(work, _)| work.address);
        let address = |buffer| match buffer {
            Buffer::Input => input,
            Buffer::Output => output,
            Buffer::Work { offset } => work_address + offset,
            Buffer::Shared => unreachable!("no launch starts or ends in shared memory"),
        };
        schedule.steps.iter().try_for_each(|step| {
            let tables = step.tables.iter().map(|table| (*table, self.tables[table].address)).collect();
            step.code.launch(queue, &step.lines, Operands { buffers: step.buffers.map(address), tables, is_inverse })
        })
    }
}
