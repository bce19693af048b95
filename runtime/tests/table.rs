//! The suspend table is the one format that Fermata stores, so what version 1 wrote has to stay readable.

use fermata_runtime::table::*;

/// The encoding of [`sample`] by the first release. Never regenerate it.
const VERSION_1: &[u8] = include_bytes!("fixtures/table-v1.bin");

/// A table that uses every field and every variant.
fn sample() -> Table {
    let mut strings = Strings::default();
    let mut text = |string| strings.intern(string);
    let meta = vec![
        (text("label"), Meta::Str(text("größe"))),
        (text("cost"), Meta::Int(-7_340_033)),
        (text("urgent"), Meta::Bool(true)),
    ];
    let user = Site {
        function: text("fetch"),
        file: text("a.fm"),
        line: 300,
        column: 5,
        is_library: false,
        meta,
        inlined_at: None,
    };
    let library = Site {
        function: text("Chan.recv"),
        file: text("chan.fm"),
        line: 12,
        column: 9,
        is_library: true,
        meta: vec![(text("cost"), Meta::Int(1))],
        inlined_at: Some(SiteId(0)),
    };
    let field = Field {
        name: text("frame of query"),
        ty: text("frame"),
        offset: 16,
        size: 200,
        nested: Some(text("query")),
        live_at: vec![(0, 1)],
    };
    let coroutine = Coroutine {
        name: text("fetch"),
        site: Some(SiteId(0)),
        kind: text("async"),
        abi: text("switch"),
        size: 216,
        header: vec![HeaderField { name: text("index"), offset: 8, size: 1 }],
        points: vec![Point { kind: text("park"), site: Some(SiteId(1)), continuation: Some(FunctionId(0)) }],
        fields: vec![field],
    };
    let function = Function {
        name: text("fetch.resume"),
        size: 64,
        coroutine: Some(CoroutineId(0)),
        site: Some(SiteId(0)),
        ranges: vec![CodeRange { start: 4, site: Some(SiteId(1)) }, CodeRange { start: 40, site: None }],
    };
    Table {
        strings: strings.finish(),
        sites: vec![user, library],
        coroutines: vec![coroutine],
        functions: vec![function],
    }
}

#[test]
fn version_1_stays_readable() {
    assert_eq!(Table::decode(VERSION_1), Ok(sample()));
}

#[test]
fn a_section_holds_a_table_for_each_object() {
    let section = [&sample().encode()[..], &[0; 3], &Table::default().encode()].concat();
    assert_eq!(Table::decode_section(&section), Ok(vec![sample(), Table::default()]));
    assert!(matches!(Table::decode(&section), Err(DecodeError::Inconsistent(_))));
}

#[test]
fn look_ups_follow_inlining() {
    let table = sample();
    let site = table.functions[0].site_at(39);
    assert_eq!((table.functions[0].site_at(3), table.functions[0].site_at(40)), (None, None));
    assert_eq!(table.position(table.user_site(site).unwrap()), "a.fm:300:5");
    let meta: Vec<_> =
        table.meta(site).into_iter().map(|(key, value)| format!("{key}={}", table.spell(value))).collect();
    assert_eq!(meta, ["cost=1", "label=\"größe\"", "urgent=true"]);
}

#[test]
fn foreign_newer_and_truncated_data_are_told_apart() {
    assert_eq!(Table::decode(b"\x7fELF, and then some more bytes"), Err(DecodeError::Foreign));
    let newer = [&VERSION_1[..8], &(VERSION + 1).to_le_bytes()].concat();
    assert_eq!(Table::decode(&newer), Err(DecodeError::Newer { version: VERSION + 1 }));
    for length in 0..VERSION_1.len() {
        assert!(matches!(Table::decode(&VERSION_1[..length]), Err(DecodeError::Truncated { .. })), "{length} bytes");
    }
}

#[test]
fn a_damaged_table_is_refused_or_safe_to_use() {
    let mut refused = 0;
    for (index, byte) in (0..VERSION_1.len()).flat_map(|index| (0..=255).map(move |byte| (index, byte))) {
        let mut bytes = VERSION_1.to_vec();
        bytes[index] = byte;
        match Table::decode(&bytes) {
            Ok(table) => follow_every_index(&table),
            Err(_) => refused += 1,
        }
    }
    assert!(refused > 128 * VERSION_1.len());
}

/// Panics on an index that is out of range, and on a chain of sites that does not end.
fn follow_every_index(table: &Table) {
    let mut sites = Vec::new();
    let mut texts = Vec::new();
    for coroutine in &table.coroutines {
        sites.push(coroutine.site);
        texts.extend([coroutine.name, coroutine.kind, coroutine.abi]);
        texts.extend(coroutine.header.iter().map(|field| field.name));
        texts.extend(coroutine.fields.iter().flat_map(|field| [field.name, field.ty].into_iter().chain(field.nested)));
        for point in &coroutine.points {
            sites.push(point.site);
            texts.extend(point.continuation.map(|id| table[id].name).into_iter().chain([point.kind]));
        }
    }
    for function in &table.functions {
        sites.extend(function.ranges.iter().map(|range| range.site).chain([function.site]));
        texts.extend(function.coroutine.map(|id| table[id].name).into_iter().chain([function.name]));
    }
    for site in sites {
        assert!(table.site_chain(site).nth(table.sites.len()).is_none());
        texts.extend(table.site_chain(site).flat_map(|site| [site.function, site.file]));
        assert!(table.meta(site).into_iter().all(|(_, value)| !table.spell(value).is_empty()));
    }
    assert!(texts.iter().all(|text| (text.0 as usize) < table.strings.len()));
}
