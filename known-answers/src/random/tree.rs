//! A kernel as nested statements. Any tree that follows the rules of [`Level`] is free of races and deadlocks.

use super::code::{Base, Binary, Comparison, Reduction, Shape, Shuffle, Space, Vote, Width};

/// The variables that statements read and write. All are hashed into the result.
pub const VARIABLES: u32 = 8;
pub type Variable = u32;

#[derive(Clone, Debug)]
pub struct Kernel {
    pub shape: Shape,
    pub body: Vec<Statement>,
}

/// Which threads take the same way through a construct, and so what its body may do. A body's level is never below
/// that of the body around it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::VariantArray)]
pub enum Level {
    /// The block's live threads: barriers are allowed.
    Block,
    /// Each warp's live threads: warp operations and exchanges within the warp are allowed.
    Warp,
    /// Threads diverge, and a ballot keeps the mask of those that came this way: warp operations are allowed.
    Masked,
    /// Threads diverge, and none waits for another.
    Free,
}

/// Where a decision comes from.
#[derive(Clone, Copy, Debug)]
pub enum Source {
    /// The next number of a sequence that a block or a warp shares. If opaque, a compiler cannot prove that it does.
    Sequence {
        level: Level,
        opaque: bool,
    },
    Variable(Variable),
    Thread,
}

/// Compares some bits of a source with a constant.
#[derive(Clone, Copy, Debug)]
pub struct Condition {
    pub source: Source,
    pub shift: u32,
    pub mask: u32,
    pub comparison: Comparison,
    pub with: u32,
}

#[derive(Clone, Copy, Debug)]
pub enum Value {
    Variable(Variable),
    Constant(u32),
}

/// A statement that contains no others. Those that synchronise add their result to a variable.
#[derive(Clone, Copy, Debug)]
pub enum Simple {
    Compute {
        binary: Binary,
        to: Variable,
        left: Variable,
        right: Value,
        guard: Option<Condition>,
    },
    /// Aims a pointer at the thread's private bytes in a space.
    Point {
        pointer: usize,
        space: Space,
        guard: Option<Condition>,
    },
    Launder {
        pointer: usize,
    },
    Access {
        store: bool,
        width: Width,
        base: Base,
        index: Value,
        variable: Variable,
        guard: Option<Condition>,
    },
    Atomic {
        reduction: Reduction,
        space: Space,
        generic: bool,
        variable: Variable,
    },
    /// Exits at once, or by way of the kernel's common ending.
    Exit {
        at_once: bool,
        condition: Condition,
    },
    /// Goes to the end, or the next round, of an enclosing loop or graph of the same level and mask.
    Leave {
        construct: u32,
        next_round: bool,
        masked: bool,
        condition: Condition,
    },
    /// Posts a variable, and reads another thread's between two barriers of the block or warp.
    Exchange {
        level: Level,
        aligned: bool,
        space: Space,
        distance: u32,
        variable: Variable,
    },
    ReadCounter {
        reduction: Reduction,
        space: Space,
        aligned: bool,
        variable: Variable,
    },
    BlockVote {
        vote: Vote,
        aligned: bool,
        condition: Condition,
        variable: Variable,
    },
    WarpVote {
        vote: Vote,
        condition: Condition,
        variable: Variable,
    },
    /// If `partial`, some lanes may be absent, so what comes from those is discarded.
    Shuffle {
        shuffle: Shuffle,
        lane: Value,
        partial: bool,
        variable: Variable,
    },
    Match {
        variable: Variable,
    },
    Reduce {
        reduction: Reduction,
        variable: Variable,
    },
}

/// How control leaves a node of a graph. Numbers are nodes, and one past the last is the graph's end.
#[derive(Clone, Debug)]
pub struct Edges {
    pub condition: Condition,
    /// One is a conditional branch, and more are a jump table. Each use of a backward edge takes fuel.
    pub targets: Vec<usize>,
    /// A later node.
    pub otherwise: usize,
}

#[derive(Clone, Debug)]
pub enum Construct {
    /// Two bodies.
    If(Condition),
    /// One body, run up to three times.
    Loop { id: u32, count: Source, test_first: bool },
    /// One body for each node. Edges are arbitrary, so loops may have several entries.
    Graph { id: u32, edges: Vec<Edges> },
    /// Two free bodies, each followed by its own copy of a statement in which they wait for each other.
    Meet(Condition, Simple),
}

#[derive(Clone, Debug)]
pub enum Statement {
    Simple(Simple),
    Nested { construct: Construct, level: Level, bodies: Vec<Vec<Statement>> },
}

/// One line for each statement, indented.
pub fn outline(body: &[Statement]) -> String {
    let mut text = String::new();
    for statement in body {
        match statement {
            Statement::Simple(simple) => text += &format!("{simple:?}\n"),
            Statement::Nested { construct, level, bodies } => {
                text += &format!("{level:?} {construct:?}\n");
                for (index, body) in bodies.iter().enumerate() {
                    text += &format!("  {index}:\n");
                    text.extend(outline(body).lines().map(|line| format!("    {line}\n")));
                }
            }
        }
    }
    text
}
