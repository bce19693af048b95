//! The `fermata` command with one more ABI: a variant of `switch` that counts how often each frame is resumed.
//!
//! When a coroutine that has suspended ends, it passes its count to the C function `report_resumes`:
//!
//! ```sh
//! cargo run --example counting_abi -- run program.fm --abi counting report.o
//! ```

use std::process::ExitCode;

use fermata::abi::{Abi, Abis, CoroutineKind, Exit, HeaderField, Operation, Piece, Shape, Split};

const RESUME: u32 = 0;
const INDEX: u32 = 8;
const COUNT: u32 = 16;

struct Counting;

impl Abi for Counting {
    fn name(&self) -> &str {
        "counting"
    }

    fn fits(&self, kind: CoroutineKind) -> bool {
        kind == CoroutineKind::Async
    }

    /// Recompute nothing but constants, so that every variable that crosses a suspend shows in the frame.
    fn is_cheap(&self, operation: Operation) -> bool {
        operation == Operation::Constant
    }

    fn header(&self, _: Shape) -> Vec<HeaderField> {
        [("resume", RESUME), ("index", INDEX), ("count", COUNT)].map(|(name, at)| HeaderField::new(name, at, 8)).into()
    }

    fn split(&self, split: &mut Split) {
        let (resume, report, points) =
            (split.declare_continuation("resume"), split.import("report_resumes", 1), split.points());
        (0..points).for_each(|point| split.set_continuation(point, resume));

        let leave = |piece: &mut Piece, exit: Exit| {
            if let Some(point) = exit.point() {
                if piece.is_ramp() {
                    let (code, zero) = (piece.address_of(resume), piece.int(0));
                    piece.store(RESUME, code);
                    piece.store(COUNT, zero);
                }
                let index = piece.int(point as i64);
                piece.store(INDEX, index);
            } else if !piece.is_ramp() {
                let count = piece.load(COUNT);
                piece.call(report, &[count]);
            }
            piece.leave_awaited(exit);
        };
        split.write_ramp(&leave);
        split.write(resume, &leave, |piece| {
            let (count, one) = (piece.load(COUNT), piece.int(1));
            let count = piece.add(count, one);
            piece.store(COUNT, count);
            let (index, signal) = (piece.load(INDEX), piece.params()[1]);
            piece.switch(index, points, |piece, point| piece.resume_or_destroy(point, signal, &[]));
        });
    }
}

fn main() -> ExitCode {
    let mut abis = Abis::default();
    abis.register(Counting);
    fermata::cli::main(abis)
}
