//! Writes random well-typed programs.
//!
//! A program grows one function at a time, together with a *driver* that calls it and, if it is a coroutine,
//! destroys it at each suspension in turn. A function that the oracle refuses is thrown away and drawn again.

mod types;
mod scope;
mod function;
mod expression;
mod literal;
mod statement;
mod coroutine;
mod task;

use std::ops::Range;
use std::rc::Rc;

use crate::oracle::{Oracle, Refusal, Run};
use scope::{Scope, Signature, Variable};
use types::Type;

const SUPPORT: &str = include_str!("../support.fm");

/// The most expressions that the oracle evaluates for one function's driver.
const STEPS: usize = 12_000;

/// Small programs compile several times faster. Large ones have more that can interact.
#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Size {
    /// One function of a few statements
    Small,
    /// Up to three functions, which may call each other
    Large,
}

pub struct Program {
    pub seed: u64,
    /// Its own items, whose names all hold the seed.
    pub items: String,
    pub expected_output: String,
}

impl Program {
    /// The program of each seed. A seed always gives the same one.
    pub fn from_seeds(seeds: Range<u64>, size: Size) -> Vec<Program> {
        crate::with_large_stack(|| {
            let oracle = Oracle::default().extended(SUPPORT).expect("the support code parses");
            seeds.map(|seed| Program::from_seed(seed, size, &oracle)).collect()
        })
    }

    fn from_seed(seed: u64, size: Size, oracle: &Oracle) -> Program {
        let mut random = fastrand::Rng::with_seed(seed);
        loop {
            if let Ok(program) = Writer::new(seed, size, random.fork(), oracle.clone()).program() {
                return program;
            }
        }
    }
}

/// One source file that runs all of `programs` in turn.
pub fn pack(programs: &[Program]) -> String {
    let items: String = programs.iter().map(|program| format!("\n{}", program.items)).collect();
    format!("{SUPPORT}{items}\n{}", main_function(programs.iter().map(|program| program.seed)))
}

fn main_function(seeds: impl Iterator<Item = u64>) -> String {
    let calls: String = seeds.map(|seed| format!("    await run({seed}, main{seed});\n")).collect();
    format!("async fn main() {{\n{calls}}}\n")
}

/// Indents each line by the braces that are open before it, and drops empty lines inside braces.
pub fn indented(text: &str) -> String {
    let (mut result, mut depth) = (String::new(), 0);
    for line in text.lines().map(str::trim) {
        if line.is_empty() && (depth > 0 || result.is_empty() || result.ends_with("\n\n")) {
            continue;
        }
        result += &"    ".repeat(depth - usize::from(depth > 0 && line.starts_with('}')));
        result += line;
        result += "\n";
        depth = (depth + line.matches('{').count()).saturating_sub(line.matches('}').count());
    }
    result
}

/// One way to write something, with its weight. It gives `None` where it does not fit.
type Rule<T> = (usize, fn(&mut Writer, &Scope, &T) -> Option<String>);

struct Writer {
    seed: u64,
    size: Size,
    random: fastrand::Rng,
    /// Knows the functions that have been kept.
    oracle: Oracle,
    functions: Vec<Rc<Signature>>,
    /// The few types that this program mostly uses, so that its variables fit its expressions.
    palette: Vec<Type>,
    /// How many more statements and compound expressions the current function may get.
    budget: usize,
    last_number: usize,
}

impl Writer {
    fn new(seed: u64, size: Size, random: fastrand::Rng, oracle: Oracle) -> Writer {
        Writer { seed, size, random, oracle, functions: Vec::new(), palette: Vec::new(), budget: 0, last_number: 0 }
    }

    fn program(&mut self) -> Result<Program, Refusal> {
        let plain = types::random_plain(&mut self.random, 2);
        self.palette = vec![Type::Int, plain.clone(), types::random_plain(&mut self.random, 1)];
        for _ in 0..self.random.usize(..3) {
            self.palette.push(types::random_handle(&mut self.random, &plain, 1));
        }
        let (mut items, mut drivers) = (String::new(), String::new());
        let functions = if self.size == Size::Small { 1 } else { self.random.usize(1..=3) };
        for _ in 0..functions {
            let kind = self.function_kind();
            let (function, driver) = (0..20).find_map(|_| self.tested_function(&kind).ok()).ok_or(Refusal::TooBig)?;
            items += &function;
            drivers += &driver;
        }
        let expected_output = self.try_out(self.oracle.clone(), &drivers, 4 * STEPS)?.output;
        Ok(Program { seed: self.seed, items: indented(&(items + &self.entry(&drivers))), expected_output })
    }

    fn entry(&self, drivers: &str) -> String {
        format!("async fn main{}() {{\n{drivers}}}\n", self.seed)
    }

    fn try_out(&self, oracle: Oracle, drivers: &str, steps: usize) -> Result<Run, Refusal> {
        oracle.extended(&(self.entry(drivers) + &main_function([self.seed].into_iter())))?.run(steps)
    }

    /// Applies one of the rules that fit, chosen by weight.
    fn apply<T>(&mut self, rules: &[Rule<T>], scope: &Scope, goal: &T) -> Option<String> {
        let total: usize = rules.iter().map(|(weight, _)| weight).sum();
        (0..8).find_map(|_| {
            let mut ticket = self.random.usize(..total);
            let (_, rule) = rules.iter().find(|(weight, _)| {
                let is_chosen = ticket < *weight;
                ticket = ticket.saturating_sub(*weight);
                is_chosen
            })?;
            rule(self, scope, goal)
        })
    }

    /// Takes one from the budget, if there is any left and room to nest.
    fn spend(&mut self, scope: &Scope) -> bool {
        let can_spend = scope.room > 0 && self.budget > 0;
        self.budget -= usize::from(can_spend);
        can_spend
    }

    fn chance(&mut self, percent: usize) -> bool {
        self.random.usize(..100) < percent
    }

    fn one_of<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())].clone()
    }

    /// A number that the program has not used yet.
    fn tag(&mut self) -> usize {
        self.last_number += 1;
        self.last_number
    }

    fn fresh_name(&mut self) -> String {
        format!("v{}", self.tag())
    }

    /// Delays are even, so that a driver can cancel at an odd time between any two events.
    fn delay(&mut self) -> usize {
        if self.chance(5) { 0 } else { 2 * self.random.usize(1..400) }
    }

    fn any_type(&mut self) -> Type {
        self.palette[self.random.usize(..self.palette.len())].clone()
    }

    fn type_that(&mut self, fits: fn(&Type) -> bool) -> Type {
        Some(self.any_type()).filter(fits).unwrap_or_else(|| self.palette[1].clone())
    }

    fn variable(&mut self, scope: &Scope, fits: impl Fn(&Variable) -> bool) -> Option<Variable> {
        self.random.choice(scope.variables.iter().filter(|variable| fits(variable)).collect::<Vec<_>>()).cloned()
    }

    /// A function to call, which may be the enclosing one.
    fn callee(&mut self, scope: &Scope, fits: impl Fn(&Signature) -> bool) -> Option<Rc<Signature>> {
        let known = self.functions.iter().chain(&scope.recursion).chain(&scope.recursion);
        self.random.choice(known.filter(|signature| fits(signature)).collect::<Vec<_>>()).cloned()
    }
}
