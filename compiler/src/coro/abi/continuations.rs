//! A function for each suspend point, which is what the async and retcon ABIs have in common.
//!
//! Each holds the code that can run from its point up to the next suspend. If many points reach the same code, those
//! copies would grow with the square of the coroutine. Then the code is written once, and each continuation only
//! tail-calls it with its own number.

use super::{Exit, Piece, Split};
use crate::ir::{Callee, Func, Terminator, Type};

/// How many times the coroutine's size all the copies may take, and how many instructions beyond that.
const MAX_GROWTH: usize = 4;
const SPARE_INSTRUCTIONS: usize = 400;

/// Declares the continuation of each point.
pub fn declare(split: &mut Split) -> Vec<Func> {
    let points = split.points();
    let declare = |point| {
        let func = split.declare_continuation(&format!("resume{point}"));
        split.set_continuation(point, func);
        func
    };
    (0..points).map(declare).collect()
}

pub fn write(split: &mut Split, continuations: &[Func], leave: &dyn Fn(&mut Piece, Exit)) {
    let enter = |piece: &mut Piece, point: usize, params: usize| {
        let (signal, sent) = (piece.params[1], piece.params[2..params].to_vec());
        piece.resume_or_destroy(point, signal, &sent);
    };
    let signature = split.continuation_signature();
    let params = signature.params.len();
    if split.copies_fit(MAX_GROWTH * split.code_size() + SPARE_INSTRUCTIONS) {
        for (point, &func) in continuations.iter().enumerate() {
            split.write(func, leave, |piece| enter(piece, point, params));
        }
        return;
    }

    let body = split.declare("body", &[&signature.params[..], &[Type::I64]].concat(), &signature.results);
    split.write(body, leave, |piece| {
        piece.switch(piece.params[params], continuations.len(), |piece, point| enter(piece, point, params));
    });
    for (point, &func) in continuations.iter().enumerate() {
        split.write(func, leave, |piece| {
            let number = piece.out.int(point as i64);
            piece.out.end(Terminator::TailCall(Callee::Direct(body), [&piece.params[..], &[number]].concat().into()));
        });
    }
}
