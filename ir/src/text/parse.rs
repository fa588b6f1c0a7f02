use crate::{Block, Edge, Error, Function, Result, SlotData, Terminator, Type, Value, Values};
use rustc_hash::FxHashMap;
use std::str::FromStr;

/// Values are defined above their uses, and the first block is the entry.
impl FromStr for Function {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let function = Function::new("", &[], &[]);
        let mut parser =
            Parser { block: function.entry, function, blocks: FxHashMap::default(), values: FxHashMap::default() };
        for (line, number) in text.lines().zip(1..) {
            let code = line.split(';').next().unwrap_or_default().trim();
            parser.line(code).ok_or_else(|| Error::invalid(format!("cannot read `{code}`")).at(number))?;
        }
        Ok(parser.function)
    }
}

struct Parser<'a> {
    function: Function,
    block: Block,
    blocks: FxHashMap<&'a str, Block>,
    values: FxHashMap<&'a str, Value>,
}

fn words(list: &str) -> impl Iterator<Item = &str> {
    list.split([' ', ',']).filter(|word| !word.is_empty())
}

fn typed(word: &str) -> Option<(&str, Type)> {
    let (name, ty) = word.split_once(':')?;
    Some((name, ty.parse().ok()?))
}

impl<'a> Parser<'a> {
    fn line(&mut self, line: &'a str) -> Option<()> {
        let (keyword, rest) = line.split_once(' ').unwrap_or((line, ""));
        match keyword {
            "" => {}
            "function" => {
                let (name, results) = rest.split_once("->")?;
                self.function.name = name.trim().into();
                self.function.results = words(results).map(|ty| ty.parse().ok()).collect::<Option<_>>()?;
            }
            "slot" => {
                let (bytes, align) = rest.split_once(' ')?;
                self.function.slots.push(SlotData { bytes: bytes.parse().ok()?, align: align.parse().ok()? });
            }
            "rolled" => self.function.blocks[self.block].rolled = true,
            "var" => _ = self.function.vars.push(rest.parse().ok()?),
            "jump" | "branch" | "return" | "exit" | "unreachable" => {
                self.function.blocks[self.block].terminator = self.terminator(keyword, rest)?;
            }
            _ => match line.strip_suffix("):") {
                Some(header) => self.header(header)?,
                None => self.instruction(line)?,
            },
        }
        Some(())
    }

    fn header(&mut self, header: &'a str) -> Option<()> {
        let (name, params) = header.split_once('(')?;
        self.block = self.block_named(name);
        for word in words(params) {
            let (name, ty) = typed(word)?;
            self.values.insert(name, self.function.add_param(self.block, ty));
        }
        Some(())
    }

    fn instruction(&mut self, line: &'a str) -> Option<()> {
        let (results, operation) = line.split_once(" = ").unwrap_or(("", line));
        let (names, types): (Vec<_>, Vec<_>) = words(results).map(typed).collect::<Option<_>>()?;
        let (op, args) = operation.split_once(' ').unwrap_or((operation, ""));
        let args = self.operands(args)?;
        let inst = self.function.add_inst(super::notation().from_str(op).ok()?, &args, &types, 0);
        self.function.blocks[self.block].insts.push(inst);
        self.values.extend(names.into_iter().zip(self.function.insts[inst].results.iter()));
        Some(())
    }

    fn terminator(&mut self, keyword: &str, rest: &'a str) -> Option<Terminator> {
        Some(match keyword {
            "jump" => Terminator::Jump(self.edge(rest)?),
            "branch" => {
                let (condition, edges) = rest.split_once(' ')?;
                let (if_true, if_false) = edges.split_once(')')?;
                Terminator::branch(self.operand(condition)?, self.edge(if_true)?, self.edge(if_false)?)
            }
            "return" => Terminator::Return(self.operands(rest)?),
            "exit" => Terminator::Exit,
            _ => Terminator::Unreachable,
        })
    }

    fn edge(&mut self, text: &'a str) -> Option<Edge> {
        let (name, args) = text.trim().trim_end_matches(')').split_once('(')?;
        Some(Edge { target: self.block_named(name), args: self.operands(args)? })
    }

    fn block_named(&mut self, name: &'a str) -> Block {
        let first = self.blocks.is_empty();
        *self
            .blocks
            .entry(name)
            .or_insert_with(|| if first { self.function.entry } else { self.function.add_block(&[]) })
    }

    fn operands(&mut self, list: &str) -> Option<Values> {
        words(list).map(|word| self.operand(word)).collect()
    }

    fn operand(&mut self, word: &str) -> Option<Value> {
        let (bits, ty) = match typed(word) {
            None => return self.values.get(word).copied(),
            Some(("undefined", ty)) => return Some(self.function.undefined(ty)),
            Some((number, ty)) => match number.strip_prefix("0x") {
                Some(digits) => (u64::from_str_radix(digits, 16).ok()?, ty),
                None => (number.parse::<i64>().ok()? as u64, ty),
            },
        };
        Some(self.function.constant(ty, bits))
    }
}
