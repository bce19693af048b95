//! What the cargo-fuzz targets in `tests/fuzz` call. Whatever the bytes, none of these may panic or hang.

use std::io;
use std::path::Path;

use crate::{check, ir, report};

/// Parses and checks `source`, and renders every diagnostic. None may blame the prelude.
pub fn check_source(source: &[u8]) {
    let main = Path::new("main.fm");
    let read = |path: &Path| if path == main { Ok(source.to_vec()) } else { Err(io::ErrorKind::NotFound.into()) };
    let (sources, diagnostics) = check::diagnose(main, &read);
    for diagnostic in &diagnostics {
        assert!(diagnostic.labels.iter().all(|(span, _)| !sources.files[span.file].is_library), "{diagnostic:?}");
        diagnostic.render(&sources, false);
        diagnostic.to_json(&sources);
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
