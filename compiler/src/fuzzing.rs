//! What the cargo-fuzz targets in `tests/fuzz` call. Whatever the bytes, none of these may panic or hang.

use std::io;
use std::path::Path;

use crate::{check, ir, report};

/// Parses and checks `source`, and renders every diagnostic.
pub fn check_source(source: &[u8]) {
    let main = Path::new("main.fm");
    let read = |path: &Path| if path == main { Ok(source.to_vec()) } else { Err(io::ErrorKind::NotFound.into()) };
    let checked = check::check_file(main, &read);
    assert!(checked.program.is_some() || !checked.diagnostics.is_empty(), "a program is refused without a reason");
    for diagnostic in &checked.diagnostics {
        diagnostic.render(&checked.sources, false);
        diagnostic.to_json(&checked.sources);
    }
}

/// Parses and verifies IR. What is valid must print as text that reads back the same.
pub fn read_ir(text: &str) {
    if let Ok(module) = ir::text::parse(text)
        && ir::verify::verify(&module).is_ok()
    {
        let printed = ir::text::print(&module);
        let reread = ir::text::parse(&printed).unwrap_or_else(|_| panic!("this does not read back:\n{printed}"));
        assert_eq!(ir::text::print(&reread), printed);
    }
}

/// Does what `fermata inspect` does with a file.
pub fn inspect(file: &[u8]) {
    for frame in report::inspect::describe(file).unwrap_or_default() {
        report::text::describe(&frame);
    }
}
