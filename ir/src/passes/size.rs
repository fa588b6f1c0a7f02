//! The limits on what a kernel may grow to. A short one can ask for any amount: through calls, operations that are
//! emulated, and values that many edges carry.

use crate::analysis::{Cfg, Dominators, Loops};
use crate::{Error, Function, Result};

/// Instructions and blocks, or values, with those that passes have replaced. SPIR-V has room for about as many.
const MAX_OPERATIONS: usize = 4_000_000;
/// No kernel is emitted with half as many, and passes take time with the square of this.
const MAX_LOOP_DEPTH: usize = 128;

pub(crate) fn check_operations(count: usize) -> Result<()> {
    if count > MAX_OPERATIONS {
        return Err(Error::limit(format!("the kernel grows past the limit of {MAX_OPERATIONS} operations")));
    }
    Ok(())
}

impl Function {
    /// Fails if the function, together with `others` operations elsewhere, is too large. Gives the sum.
    ///
    /// A pass that finds a function too large leaves it well-formed but unfinished, so this must follow every stage.
    pub fn check_size(&self, others: usize) -> Result<usize> {
        let count = others + self.operations();
        check_operations(count).map(|()| count)
    }

    pub(crate) fn is_within_size(&self) -> bool {
        self.operations() <= MAX_OPERATIONS
    }

    pub(crate) fn operations(&self) -> usize {
        (self.insts.len() + self.blocks.len()).max(self.values.len()).max(self.operations_wanted)
    }

    pub(crate) fn check_loop_depth(&self) -> Result<()> {
        if self.blocks.len() > MAX_LOOP_DEPTH {
            let cfg = Cfg::new(self);
            if Loops::new(&cfg, &Dominators::new(&cfg)).all.values().any(|data| data.depth as usize > MAX_LOOP_DEPTH) {
                return Err(super::structure::too_deep());
            }
        }
        Ok(())
    }
}
