//! `mma` and `wmma.mma`.

use cuvee_ir::{Accumulation, Element, Error, Matrix, MatrixShape, Op, Product, Result, Values};

use super::super::float::ROUNDINGS;
use super::{check_factor, element, register, shape};
use crate::translate::site::Site;

pub fn multiply(s: &Site) -> Result<()> {
    if s.one_of(&["sp", "sp::ordered_metadata", "block_scale"]).is_some() {
        return Err(Error::unsupported("sparse and block-scaled products are not supported"));
    }
    let shape = shape(s)?;
    s.required_name(&["row"]).and(s.required_name(&["col"]))?;
    multiply_fragments(s, shape, [element(s)?, element(s)?, element(s)?, element(s)?], 0)
}

/// Checks that the types of D, A, B and C go together, and takes the modifiers of their arithmetic.
fn accumulation(s: &Site, [d, a, b, c]: [Element; 4]) -> Result<Accumulation> {
    use Element::*;
    let special = match (a, b, c, d) {
        (F16, F16, F16 | F32, F16 | F32) | (E4m3 | E5m2, E4m3 | E5m2, F16 | F32, F16 | F32) => None,
        (Bf16, Bf16, F32, F32) | (Tf32, Tf32, F32, F32) => None,
        (F64, F64, F64, F64) => s.option(&ROUNDINGS).map(Accumulation::Rounded),
        (S8 | U8, S8 | U8, S32, S32) | (S4 | U4, S4 | U4, S32, S32) => {
            s.option(&[("satfinite", Accumulation::Saturating)])
        }
        (B1, B1, S32, S32) => {
            s.required_name(&["popc"]).and(s.required(&[("and", None), ("xor", Some(Accumulation::Differences))]))?
        }
        _ => return Err(Error::invalid("these types do not go together")),
    };
    Ok(special.unwrap_or(Accumulation::Plain))
}

/// `types` are those of D, A, B and C. A and B repeat their tiles until they have `least_registers`.
pub(super) fn multiply_fragments(
    s: &Site,
    shape: MatrixShape,
    types: [Element; 4],
    least_registers: usize,
) -> Result<()> {
    let (t, [d, a, b, c], accumulation) = (s.t, types, accumulation(s, types)?);
    check_factor(shape, a)?;
    let [destination, sources @ ..] = s.operands::<4>()?;
    let fragments = [(a, shape.a(a), least_registers), (b, shape.b(b), least_registers), (c, shape.sum(c), 0)];
    let mut operands = Values::new();
    for (source, (element, tiles, least)) in sources.iter().zip(fragments) {
        let items = t.elements(source, tiles.registers().max(least))?;
        operands.extend(t.read_all(&items[..tiles.registers()], register(element))?);
    }
    let items = t.elements(destination, shape.sum(d).registers())?;
    let product = Op::Matrix(Matrix::Multiply(Product { shape, a, b, c, d, accumulation }));
    let results = s.b.emit(product, &operands, &vec![d.register(); items.len()]);
    items.iter().zip(results.iter()).try_for_each(|(item, value)| s.write(item, value))
}
