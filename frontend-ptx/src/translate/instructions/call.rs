//! Calls: direct, indirect, and to the functions that the driver provides.

use cuvee_ir::{Binary, Entity, Error, Fault, FunctionId, Implicit, Op, Result, Service, Special, Value, Values};

use crate::program::{Symbol, undefined};
use crate::syntax::{Base, Body, Instruction, Operand, Scalar};
use crate::translate::parcel::{Shape, Signature};
use crate::translate::site::Site;

/// The functions that a program declares and no PTX defines.
#[derive(Clone, Copy, strum::EnumString)]
pub(crate) enum Builtin {
    #[strum(serialize = "vprintf")]
    Printf,
    #[strum(serialize = "__assertfail")]
    AssertFail,
    #[strum(serialize = "malloc")]
    Malloc,
    #[strum(serialize = "free")]
    Free,
    #[strum(serialize = "__cxa_pure_virtual", serialize = "__cxa_deleted_virtual")]
    MissingMethod,
}

impl Builtin {
    /// The service, the declared signature, and how many of its parameters the service takes.
    fn service(self) -> (Service, Signature, usize) {
        const POINTER: Shape = Shape::POINTER;
        let (service, parameters, results, taken): (_, &[_], &[_], _) = match self {
            Self::Printf => (Service::Printf, &[POINTER; 2], &[Shape::WORD], 2),
            Self::AssertFail => (Service::AssertFail, &[POINTER, POINTER, Shape::WORD, POINTER, POINTER], &[], 4),
            Self::Malloc => (Service::Malloc, &[POINTER], &[POINTER], 1),
            Self::Free => (Service::Free, &[POINTER], &[], 1),
            Self::MissingMethod => (Service::Trap(Fault::BadCall), &[], &[], 0),
        };
        (service, Signature { parameters: parameters.into(), results: results.into() }, taken)
    }
}

/// The operands of a `call`.
pub(crate) struct Call<'b, 'a> {
    results: &'b [Operand<'a>],
    callee: &'b Operand<'a>,
    arguments: &'b [Operand<'a>],
}

impl<'b, 'a> Call<'b, 'a> {
    pub fn of(body: &'b Body<'a>, instruction: &Instruction) -> Result<Self> {
        let list = |operands: &'b [Operand<'a>]| match operands {
            [Operand::List(items), rest @ ..] => (body.span(*items), rest),
            _ => (&[][..], operands),
        };
        if let (results, [callee, rest @ ..]) = list(body.span(instruction.operands))
            && let (arguments, [] | [Operand::Sink]) = list(rest)
        {
            return Ok(Self { results, callee, arguments });
        }
        Err(Error::invalid("expected `call (results), function, (arguments)`"))
    }

    /// Which of the body's globals a direct call names.
    pub fn global(&self) -> Option<usize> {
        if let Operand::AddressOf(Base::Global(global), _) = *self.callee { Some(global as usize) } else { None }
    }

    /// The signature that the operands imply.
    pub fn signature(&self, body: &Body) -> Result<Signature> {
        let shapes = |operands: &[Operand]| {
            operands.iter().map(|operand| Shape::of_operand(body, operand)).collect::<Result<_>>()
        };
        Ok(Signature { parameters: shapes(self.arguments)?, results: shapes(self.results)? })
    }
}

/// The bytes of the string literal that a pointer is known to point at.
fn literal_at(s: &Site, pointer: Value) -> Option<Vec<u8>> {
    let [segment, offset] = s.b.operands_of(pointer, Op::Binary(Binary::Add)).unwrap_or([pointer, s.b.u64(0)]);
    s.b.operands_of::<0>(segment, Op::Special(Special::Implicit(Implicit::Variables)))?;
    let offset = s.b.as_const(offset)?;
    s.t.reached.symbols.iter().find_map(|&symbol| {
        let Symbol::Variable(variable) = symbol else { return None };
        s.t.context.program.literal(variable, offset)
    })
}

pub fn call(s: &Site) -> Result<()> {
    s.flag("uni");
    let (t, reach, call) = (s.t, &s.t.context.reach, Call::of(s.t.body, s.instruction)?);
    let mut operands = Values::new();
    let (mut op, signature, taken) = match call
        .global()
        .map(|global| (t.reached.symbols[global], t.body.globals[global].name))
    {
        None => {
            operands.push(t.read(call.callee, Scalar::U64)?);
            (Op::CallIndirect, call.signature(t.body)?, usize::MAX)
        }
        Some((Symbol::Function(function), _)) if let Some(&position @ 1..) = reach.positions.get(&function) => {
            (Op::Call(FunctionId::new(position)), Signature::of(&reach.functions[position].body.header)?, usize::MAX)
        }
        Some((Symbol::Undefined, name)) => {
            let (service, signature, taken) = name.parse::<Builtin>().map_err(|_| undefined(name))?.service();
            (Op::Service(service), signature, taken)
        }
        Some((_, name)) => return Err(Error::invalid(format!("`{name}` is not a device function"))),
    };
    operands.extend(t.read_parcels(call.arguments, &signature.parameters)?.into_iter().take(taken));
    if op == Op::Service(Service::Printf)
        && let Some(format) = literal_at(s, operands[0])
    {
        op = Op::Service(Service::PrintfLiteral);
        operands.remove(0);
        operands.extend(
            format.chunks(8).map(|chunk| s.b.u64(chunk.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte)))),
        );
    }
    let results: Values = s.b.emit(op, &operands, &signature.result_types()).iter().collect();
    if !call.results.is_empty() {
        t.write_parcels(call.results, &signature.results, &results)?;
    }
    if matches!(op, Op::Service(Service::AssertFail | Service::Trap(_))) {
        super::control::exit(s);
    }
    Ok(())
}
