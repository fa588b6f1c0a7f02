//! From a graph through its engine and that one's configuration to a plan, and the running of that.

use std::sync::Arc;

use cuvee_abi::Argument;
use cuvee_maths::{Border, Context, Error, Result, require};

use super::descriptor::{Attribute, Record};
use super::names::*;
use super::operations::{Operation, Variable, geometry};
use super::plan::{Bindings, Plan};
use crate::abi::{Descriptor, Handle, Pointer, Space, number, placed};
use crate::tensor::Tensor;

/// No tile takes more.
const MOST_SHARED_BYTES: i32 = 48 << 10;

/// XLA, when it does not tune, runs engine 0 without asking what workspace that needs, and passes a pointer to none. So
/// that engine takes its memory from the stream's pool. This one differs only in that it uses the program's.
const WITH_WORKSPACE: i64 = 1;
/// Only some graphs have this one. Its note tells a program that allows no tf32 to pass it over.
const WITH_TF32: i64 = 2;
const NOTE_OF_MATRIX_UNITS: u32 = 0;

fn engines(graph: &Record) -> i64 {
    if plan(graph).is_ok_and(|plan| plan.gains_by_tf32()) { WITH_TF32 + 1 } else { WITH_WORKSPACE + 1 }
}

/// Passes on what is wrong, and keeps what is merely not served for when a plan is made.
fn deferring<T>(outcome: Result<T>) -> Result<Result<T>> {
    match outcome {
        Err(Error::Unsupported(_)) | Ok(_) => Ok(outcome),
        Err(error) => Err(error),
    }
}

/// Checks a descriptor, and adds what can be read from it.
pub fn finalise(mut record: Record) -> Result<Record> {
    let mut added = Vec::new();
    let empty = |ty: ValueType, names: &[u32]| Vec::from_iter(names.iter().map(|&name| (name, Attribute::empty(ty))));
    match record.kind() {
        Some(Kind::Tensor) => _ = deferring(Variable::new(&record))?,
        Some(Kind::Convolution) => _ = geometry(&record)?,
        Some(Kind::Reduction) => _ = record.integer(REDUCTION_OPERATOR)?,
        Some(Kind::Pointwise) => _ = record.integer(POINTWISE_MODE)?,
        Some(
            Kind::ConvolutionForward
            | Kind::ConvolutionBackwardData
            | Kind::ConvolutionBackwardFilter
            | Kind::PointwiseOperation
            | Kind::ProductOperation
            | Kind::ReductionOperation
            | Kind::ReshapeOperation,
        ) => _ = deferring(Operation::new(&record))?,
        Some(Kind::Graph) => {
            record.plan = Some(deferring(Plan::new(context(&record)?, record.children(GRAPH_OPERATIONS)))?);
            added.push((GRAPH_ENGINES, Attribute::integer(engines(&record))));
        }
        Some(Kind::Engine) => {
            let index = record.integer(ENGINE_INDEX)?;
            let graph = record.child(ENGINE_GRAPH, Kind::Graph)?;
            require((0..engines(graph)).contains(&index), "there is no such engine")?;
            record.plan = Some(match index {
                WITH_TF32 => plan(graph).and_then(Plan::with_tf32),
                WITH_WORKSPACE => plan(graph),
                _ => plan(graph).map(Plan::without_workspace),
            });
            let notes = if index == WITH_TF32 { NOTE_OF_MATRIX_UNITS.to_le_bytes().to_vec() } else { Vec::new() };
            added.push((ENGINE_NUMERICAL_NOTES, Attribute::Plain(ValueType::NUMERICAL_NOTE, notes)));
            added.extend(empty(ValueType::DESCRIPTOR, &[ENGINE_KNOBS, ENGINE_LAYOUTS]));
            added.extend(empty(ValueType::BEHAVIOUR_NOTE, &[ENGINE_BEHAVIOUR_NOTES]));
        }
        Some(Kind::Configuration) => {
            require(record.children(CONFIGURATION_KNOBS).is_empty(), "the engine has no knobs")?;
            record.plan = record.child(CONFIGURATION_ENGINE, Kind::Engine)?.plan.clone();
            let shared = Attribute::Plain(ValueType::INT32, MOST_SHARED_BYTES.to_le_bytes().to_vec());
            added.extend(empty(ValueType::DESCRIPTOR, &[CONFIGURATION_KNOBS, CONFIGURATION_INTERMEDIATES]));
            added.push((CONFIGURATION_SHARED_MEMORY, shared));
            added.push((
                CONFIGURATION_WORKSPACE,
                Attribute::integer(plan(&record).map_or(0, |plan| plan.workspace_bytes) as i64),
            ));
        }
        Some(Kind::Heuristic) => {
            let configuration = |index| {
                let graph = Attribute::Descriptors(record.children(HEURISTIC_GRAPH).to_vec());
                let engine = made(Kind::Engine, [(ENGINE_GRAPH, graph), (ENGINE_INDEX, Attribute::integer(index))])?;
                made(Kind::Configuration, [(CONFIGURATION_ENGINE, Attribute::Descriptors(vec![engine]))])
            };
            let best_first = (WITH_WORKSPACE..engines(record.child(HEURISTIC_GRAPH, Kind::Graph)?)).rev();
            let configurations = best_first.map(configuration).collect::<Result<_>>()?;
            added.push((HEURISTIC_RESULTS, Attribute::Descriptors(configurations)));
        }
        Some(Kind::Plan) => {
            record.plan = record.child(PLAN_CONFIGURATION, Kind::Configuration)?.plan.clone();
            added.push((PLAN_WORKSPACE, Attribute::integer(plan(&record)?.workspace_bytes as i64)));
            added.extend(empty(ValueType::INT64, &[PLAN_COMPUTED_INTERMEDIATES, PLAN_RUN_ONLY_INTERMEDIATES]));
        }
        Some(Kind::VariantPack) => _ = Pack::new(&record)?,
        None => {}
    }
    record.attributes.extend(added);
    Ok(Record { is_final: true, ..record })
}

/// A new, finalised descriptor.
fn made(kind: Kind, attributes: impl IntoIterator<Item = (u32, Attribute)>) -> Result<Arc<Record>> {
    let record = Record { attributes: attributes.into_iter().collect(), ..Record::new(kind as u32) };
    finalise(record).map(Arc::new)
}

/// That of a graph's handle, which newer programs leave out.
fn context(graph: &Record) -> Result<Context> {
    match graph.integer_or(GRAPH_HANDLE, 0)? {
        0 => Context::current(),
        // SAFETY: a handle is only looked up, so any number will do.
        number => Ok(unsafe { <Handle as Argument<Border>>::from_raw(Descriptor(number as u64)) }?.queue.context),
    }
}

fn plan(record: &Record) -> Result<Plan> {
    record.plan.clone().expect("it was made from a finalised graph")
}

/// The pointer for each id.
struct Pack(Vec<(i64, i64)>);

impl Pack {
    fn new(record: &Record) -> Result<Self> {
        let ids = record.integers(PACK_IDS)?;
        let pointers = record.integers(PACK_POINTERS)?;
        require(ids.len() == pointers.len(), "there are not as many pointers as ids")?;
        if !record.integers(PACK_RESHAPED_IDS)?.is_empty() {
            return Err(Error::unsupported("shapes that differ from the plan's"));
        }
        Ok(Self(ids.into_iter().zip(pointers).collect()))
    }

    fn address(&self, variable: &Variable) -> Result<u64> {
        let found = self.0.iter().find(|(id, _)| *id == variable.id);
        found.map(|(_, pointer)| *pointer as u64).ok_or(Error::Invalid("the variant pack lacks a tensor of the graph"))
    }
}

impl Bindings for Pack {
    fn tensor(&self, variable: &Variable) -> Result<Tensor> {
        placed(&variable.shape, self.address(variable)?)
    }

    fn number(&self, variable: &Variable) -> Result<f64> {
        // SAFETY: the program has said that this tensor's pointer is to one number on the host.
        number(variable.shape.ty, unsafe { Pointer::at(self.address(variable)?) })
    }
}

pub fn workspace_bytes(record: &Record) -> Result<u64> {
    Ok(plan(record.expect(Kind::Plan)?)?.workspace_bytes)
}

pub fn execute(handle: &Handle, record: &Record, pack: &Record) -> Result {
    let address = pack.expect(Kind::VariantPack)?.integer_or(PACK_WORKSPACE, 0)? as u64;
    let mut job = Space { address, bytes: workspace_bytes(record)? }.job(handle);
    plan(record)?.run(&mut job, &Pack::new(pack)?)
}
