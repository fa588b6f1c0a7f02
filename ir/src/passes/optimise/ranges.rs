//! Simplifies integer operations whose operands are known to lie in a range.

use crate::analysis::{Extent, Interval, Nest, Ranges};
use crate::{Binary, Builder, Def, Effect, Function, InstData, Op, Type, Value, replaced_by};

pub fn fold(function: &mut Function, extent: Extent) {
    // Specialisation leaves constants that the analysis should see as such, and dead branches that would blur it.
    super::clean_up(function);
    let nest = Nest::with_preheaders(function);
    let ranges = Ranges::new(function, &nest, extent);
    function.rewrite(|b, inst| {
        let result = inst.results.iter().next().filter(|_| inst.op.effect() == Effect::Pure)?;
        let ty = b.ty(result);
        if let Some(number) = ranges.of(result).as_point() {
            return replaced_by(b.constant(ty, number as u64));
        }
        let (Op::Binary(op), Def::Result(id)) = (inst.op, b.function().values[result].def) else { return None };
        replaced_by(cheaper(b, op, inst, ranges.operands[id]).filter(|_| ty != Type::Pred)?)
    });
}

fn cheaper(b: &Builder, op: Binary, inst: &InstData, [left, right]: [Interval; 2]) -> Option<Value> {
    use Binary::*;
    let (a, other, ty) = (inst.args[0], inst.args[1], b.ty(inst.args[0]));
    let views =
        |signed| left.view(ty, signed).zip(right.view(ty, signed)).filter(|(x, y)| !x.is_empty() && !y.is_empty());
    let non_negative = left.is_non_negative(ty) && right.is_non_negative(ty);
    match op {
        ShrS if left.is_non_negative(ty) => Some(b.shr_u(a, other)),
        DivS if non_negative => Some(b.div_u(a, other)),
        RemU | RemS if views(op == RemS).is_some_and(|(x, y)| x.low >= 0 && x.high < y.low) => Some(a),
        RemS if non_negative => Some(b.rem_u(a, other)),
        And => {
            let (mask, largest) = (b.as_const(other)?, left.view(ty, false).filter(|x| !x.is_empty())?.high as u64);
            (mask.trailing_ones() >= u64::BITS - largest.leading_zeros()).then_some(a)
        }
        MinU | MinS | MaxU | MaxS => {
            let (x, y) = views(matches!(op, MinS | MaxS))?;
            let [lesser, greater] =
                if x.high <= y.low { [a, other] } else { (y.high <= x.low).then_some([other, a])? };
            Some(if matches!(op, MinU | MinS) { lesser } else { greater })
        }
        _ => None,
    }
}
