//! A graph as one sequence of steps on a stream.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;

use super::user_object::Reference;
use super::{Condition, Graph, GraphMemory, Operation};
use crate::code::{VariantWatch, fusion};
use crate::engine::{self, Demand, Recorder, Recording, Wait};
use crate::{Code, Context, Device, Id, Result, Stream};

/// Launches that issue their commands one by one before a plan is recorded. A graph that is updated before each launch
/// would pay for recordings that it never replays.
const LAUNCHES_BEFORE_RECORDING: u64 = 1;

#[derive(Default)]
pub(super) struct Plan {
    /// Holds no child graphs and no memory nodes.
    operations: Vec<Operation>,
    /// The memory nodes, in order. They take effect when the graph is launched.
    lifetimes: Vec<Operation>,
    /// Memory that the graph allocates and does not free.
    escaping: Vec<GraphMemory>,
    /// The bodies of each conditional node, by its index among the operations.
    bodies: BTreeMap<usize, Arc<Mutex<Vec<Plan>>>>,
    /// The end of the last launch, if the plan has bodies. A worker runs those, so no recording keeps launches in order.
    last_launch: Option<engine::Event>,
    references: Vec<Reference>,
    conditions: Vec<Condition>,
    launches: u64,
    recorded: Option<Recorded>,
}

struct Recorded {
    circumstances: Circumstances,
    variants: VariantWatch,
    steps: Vec<Step>,
    /// The compiler has been asked for its chains.
    is_hot: bool,
}

impl Recorded {
    /// Whether it no longer suits `context`, or one of its own kernels may have a better pipeline by now.
    fn is_stale(&mut self, context: &Context) -> bool {
        self.circumstances != Circumstances::of(context) || self.variants.has_news()
    }

    fn ask_for_chains(&mut self) {
        let recording = |step: &Step| match step {
            Step::Replay(recording) => Some(recording.clone()),
            Step::Issue(_) => None,
        };
        fusion::prepare(self.steps.iter().filter_map(recording).collect(), &mut self.variants);
        self.is_hot = true;
    }
}

/// What a recording depends on. It is made again when they change.
#[derive(PartialEq)]
struct Circumstances {
    context: Id,
    has_aliases: bool,
    has_given_up_images: bool,
    twin_changes: u64,
    stop_word: Option<u64>,
}

impl Circumstances {
    fn of(context: &Context) -> Self {
        Self {
            context: context.id(),
            has_aliases: context.opened().has_aliases(),
            has_given_up_images: context.opened().has_given_up_images(),
            twin_changes: context.opened().twin_changes(),
            stop_word: context.streams().alarm().stop_word(),
        }
    }
}

enum Step {
    Replay(Recording),
    /// An index into the plan's operations.
    Issue(usize),
}

impl Plan {
    pub fn new(graph: &Graph) -> Result<Self> {
        let references = graph.gather(|contents| contents.references.clone());
        Ok(Self {
            references,
            conditions: graph.gather(|contents| contents.conditions.clone()),
            ..Self::of_body(graph)?
        })
    }

    /// Leaves out what belongs to a launch as a whole.
    fn of_body(graph: &Graph) -> Result<Self> {
        let mut operations = Vec::new();
        flatten(graph, &mut operations)?;
        let is_lifetime = |operation: &Operation| matches!(operation, Operation::Allocate(_) | Operation::Free(_));
        let (lifetimes, operations): (Vec<_>, _) = operations.into_iter().partition(is_lifetime);
        let mut escaping = BTreeMap::new();
        for operation in &lifetimes {
            match operation {
                Operation::Allocate(memory) => _ = escaping.insert(memory.pointer(), memory.clone()),
                Operation::Free(memory) => _ = escaping.remove(&memory.pointer()),
                _ => {}
            }
        }
        let escaping = escaping.into_values().collect();
        let mut bodies = BTreeMap::new();
        for (index, operation) in
            operations.iter().enumerate().filter(|(_, operation)| !operation.children().is_empty())
        {
            let plans = operation.children().iter().map(Self::of_body).collect::<Result<_>>()?;
            bodies.insert(index, Arc::new(Mutex::new(plans)));
        }
        Ok(Self { operations, lifetimes, escaping, bodies, ..Self::default() })
    }

    /// Compiles the kernels, so that a refusal comes before any launch.
    pub fn compile(&self) -> Result<()> {
        self.bodies.values().try_for_each(|bodies| bodies.lock().iter().try_for_each(Self::compile))?;
        self.operations.iter().try_for_each(|operation| match operation {
            Operation::Kernel(call) => call.with_launch(Some(&mut VariantWatch::new()), |_| Ok(())),
            _ => Ok(()),
        })
    }

    /// Without `auto_free`, memory that the last launch left allocated must have been freed since.
    pub fn launch(&mut self, stream: &Stream, auto_free: bool) -> Result<()> {
        stream.uncaptured()?;
        Code::InvalidValue.unless(auto_free || !self.escaping.iter().any(GraphMemory::is_alive))?;
        self.with_memory(stream, |plan| plan.issue_all(stream, auto_free))
    }

    /// Runs `work` while the graph's allocations have memory. Those that are not alive then share it again.
    pub fn with_memory(&mut self, stream: &Stream, work: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let mut device = None;
        let taken = self.lifetimes.iter().try_for_each(|operation| match operation {
            Operation::Allocate(memory) => memory.take_bytes(stream).map(|()| device = Some(memory.device())),
            _ => Ok(()),
        });
        let mut outcome =
            taken.and_then(|()| device.map_or(Ok(()), Device::note_graph_memory)).and_then(|()| work(self));
        for operation in &self.lifetimes {
            if let Operation::Allocate(memory) | Operation::Free(memory) = operation {
                outcome = outcome.and(memory.share_bytes(Some(stream)));
            }
        }
        outcome
    }

    fn issue_all(&mut self, stream: &Stream, auto_free: bool) -> Result<()> {
        let commands = stream.commands();
        for operation in &self.lifetimes {
            match operation {
                Operation::Allocate(memory) => memory.begin_life(),
                Operation::Free(memory) => memory.end_life()?,
                _ => {}
            }
        }
        self.recorded.take_if(|recorded| recorded.is_stale(stream.context()));
        if self.launches >= LAUNCHES_BEFORE_RECORDING && self.recorded.is_none() {
            self.record(stream.context())?;
        }
        if let Some(recorded) = self.recorded.as_mut().filter(|recorded| !recorded.is_hot)
            && fusion::is_hot(self.launches, self.operations.len())
        {
            recorded.ask_for_chains();
        }
        self.launches += 1;
        self.last_launch.iter().try_for_each(|event| commands.wait(event))?;
        self.conditions.iter().try_for_each(|condition| condition.reset(stream))?;
        let issue_at = |index| match (&self.operations[index], self.bodies.get(&index).cloned()) {
            (Operation::Conditional(node), Some(bodies)) => {
                node.enqueue(stream, move |body, inner| bodies.lock()[body].launch(inner, auto_free))
            }
            (operation, _) => issue(operation, stream),
        };
        match &self.recorded {
            Some(recorded) => recorded.steps.iter().try_for_each(|step| match step {
                // SAFETY: whoever added the nodes promised that they are sound at each launch.
                Step::Replay(recording) => unsafe { commands.replay(recording) },
                Step::Issue(index) => issue_at(*index),
            })?,
            None => (0..self.operations.len()).try_for_each(issue_at)?,
        }
        if !self.bodies.is_empty() {
            commands.record(self.last_launch.get_or_insert_with(|| engine::Event::new(false)))?;
        }
        if !self.references.is_empty() {
            let references = self.references.clone();
            stream.notify(move |_| drop(references))?;
        }
        Ok(())
    }

    /// Gathers each run of device commands into one recording.
    pub fn record(&mut self, context: &Context) -> Result<()> {
        let circumstances = Circumstances::of(context);
        let mut variants = VariantWatch::new();
        let mut steps = Vec::new();
        let mut index = 0;
        while index < self.operations.len() {
            let start = index;
            let mut recorder = Recorder::new(context.opened()).heeding(context.streams().alarm());
            while let Some(operation) = self.operations.get(index)
                && try_record(operation, &mut recorder, &mut variants, context)?
            {
                index += 1;
            }
            if index > start {
                steps.push(Step::Replay(recorder.finish()?));
            } else {
                steps.push(Step::Issue(index));
                index += 1;
            }
        }
        log::debug!("recorded a graph of {} operations", self.operations.len());
        self.recorded = Some(Recorded { circumstances, variants, steps, is_hot: false });
        Ok(())
    }
}

fn flatten(graph: &Graph, operations: &mut Vec<Operation>) -> Result<()> {
    for node in graph.0.contents.lock().in_order()?.into_iter().filter(|node| node.enabled) {
        match &node.operation {
            Operation::Child(child) => flatten(child, operations)?,
            Operation::Empty => {}
            operation => operations.push(operation.clone()),
        }
    }
    Ok(())
}

/// False if a recording cannot hold the operation.
fn try_record(
    operation: &Operation,
    recorder: &mut Recorder,
    variants: &mut VariantWatch,
    context: &Context,
) -> Result<bool> {
    match operation {
        // A launch that checks its accesses needs the allocations of its own time.
        Operation::Kernel(call) if call.function.context() == context && !crate::settings().check_memory => {
            let device = context.opened();
            let mut needs_stream = false;
            call.with_launch(Some(variants), |launch| {
                // Only a stream gathers launches to run them on mirrors.
                let wants_mirrors = Demand::of(device, launch).is_some_and(|demand| demand.is_heavy(device));
                needs_stream = launch.makes_requests() || wants_mirrors;
                if needs_stream { Ok(()) } else { recorder.launch(launch) }
            })?;
            return Ok(!needs_stream);
        }
        Operation::Fill(fill) => match fill.resolve()? {
            Some(fill) if recorder.accepts_fill(&fill) => recorder.fill(&fill)?,
            _ => return Ok(false),
        },
        Operation::Copy(transfer) if !transfer.reaches_image() => match transfer.resolve()? {
            Some(transfer) if recorder.accepts(&transfer) => recorder.copy(&transfer)?,
            _ => return Ok(false),
        },
        _ => return Ok(false),
    }
    Ok(true)
}

fn issue(operation: &Operation, stream: &Stream) -> Result<()> {
    let commands = stream.commands();
    match operation {
        Operation::Kernel(call) if call.function.context() != stream.context() => {
            on_other_context(call.function.context(), stream, |other| issue(operation, other))
        }
        // SAFETY: whoever added the node promised that it is sound at each launch.
        Operation::Kernel(call) => unsafe { call.function.launch(commands, &call.configuration, &call.parameters) },
        Operation::Copy(transfer) => {
            // SAFETY: as above.
            transfer.resolve()?.map_or(Ok(()), |copy| unsafe { transfer.run(&copy, commands, Wait::Asynchronous) })
        }
        Operation::Fill(fill) => fill.resolve()?.map_or(Ok(()), |fill| commands.fill(&fill)),
        Operation::Host(function) => stream.call_now(function.clone()),
        Operation::Wait(event) => event.precede(commands),
        Operation::Record(event) => stream.record_now(event),
        Operation::Words(operations) => operations.iter().try_for_each(|operation| operation.enqueue(stream)),
        // A plan deals with these itself.
        Operation::Child(_)
        | Operation::Conditional(_)
        | Operation::Empty
        | Operation::Allocate(_)
        | Operation::Free(_) => Ok(()),
    }
}

/// Runs `work` in another context, ordered as if it were part of `stream`.
fn on_other_context(context: &Context, stream: &Stream, work: impl FnOnce(&Stream) -> Result<()>) -> Result<()> {
    let other = context.create_stream(false, 0)?;
    other.follow(stream)?;
    work(&other)?;
    stream.follow(&other)
}
