//! What a node of a graph does.

use std::mem::discriminant;
use std::sync::Arc;

use super::{Graph, GraphMemory};
use crate::engine::Launch;
use crate::{Code, Configuration, Event, Fill, Function, HostFunction, Result, Transfer, WordOperation};

#[derive(Clone, PartialEq, strum::IntoStaticStr)]
pub enum Operation {
    Kernel(KernelCall),
    Copy(Transfer),
    Fill(Fill),
    Host(Arc<dyn HostFunction>),
    Child(Graph),
    Empty,
    Wait(Event),
    Record(Event),
    Allocate(GraphMemory),
    Free(GraphMemory),
    Words(Arc<[WordOperation]>),
}

#[derive(Clone, PartialEq)]
pub struct KernelCall {
    pub function: Function,
    pub configuration: Configuration,
    /// The kernel's parameters at their offsets.
    pub parameters: Arc<[u8]>,
}

impl KernelCall {
    pub(super) fn with_launch(&self, recorded: bool, submit: impl FnOnce(&Launch) -> Result<()>) -> Result<()> {
        self.function.with_launch(&self.configuration, &self.parameters, recorded, submit)
    }
}

impl PartialEq for dyn HostFunction {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::addr_eq(self, other)
    }
}

impl Operation {
    pub(super) fn check(&self) -> Result<()> {
        match self {
            Self::Kernel(call) => call.function.check_launch(&call.configuration, &call.parameters),
            Self::Copy(transfer) => Code::InvalidValue.unless(transfer.resolve()?.is_some()),
            Self::Fill(fill) => Code::InvalidValue.unless(fill.resolve()?.is_some()),
            Self::Words(operations) => operations.iter().try_for_each(WordOperation::check),
            _ => Ok(()),
        }
    }

    pub(super) fn is_same_kind(&self, other: &Self) -> bool {
        discriminant(self) == discriminant(other)
    }

    /// Other nodes hold the pointers of a graph's memory, so a program cannot swap that.
    pub(super) fn can_become(&self, other: &Self) -> bool {
        self.is_same_kind(other) && !matches!(self, Self::Allocate(_) | Self::Free(_))
    }
}
