//! Finds a value that no pattern of a `match` covers.
//!
//! The patterns are rows of a table with one column for each part of the value that is still to be looked at. The
//! first column splits the rows by constructor, and each group is searched with that constructor's fields as new
//! columns. A group with no rows is a value that nothing matches.

use rustc_hash::FxHashMap;

use super::load::ModuleId;
use super::{Checker, error};
use crate::hir::{Adt, AdtId, AdtKind, Literal, Pattern, PatternKind, Ty, TyKind};
use crate::source::Span;
use crate::syntax::limits::MAX_MATCH_STEPS;

/// The patterns still to be matched, the next one last. `None` matches anything.
type Row<'p> = Vec<Option<&'p Pattern>>;
/// One value for each column, in the same order, as text.
type Witness = Vec<String>;

struct OutOfSteps;

impl Checker<'_> {
    /// An example of a value of the type `ty` that none of `patterns` matches.
    pub(super) fn uncovered<'p>(
        &mut self,
        ty: Ty,
        patterns: impl Iterator<Item = &'p Pattern>,
        span: Span,
    ) -> Option<String> {
        const STEPS_PER_ROW: usize = 100;
        let rows: Vec<Row> = patterns.map(|pattern| vec![Some(pattern)]).collect();
        self.match_steps += rows.len() * STEPS_PER_ROW;
        match self.search(vec![ty], rows) {
            Ok(witness) => witness?.pop(),
            Err(OutOfSteps) => {
                let limit = format!("the limit is {MAX_MATCH_STEPS} steps");
                self.report(
                    error("these patterns are too intricate to check", span, limit).help("end with an arm for `_`"),
                );
                None
            }
        }
    }

    fn search(&mut self, mut columns: Vec<Ty>, rows: Vec<Row>) -> Result<Option<Witness>, OutOfSteps> {
        self.match_steps = self.match_steps.checked_sub(1 + rows.len() * (1 + columns.len() / 8)).ok_or(OutOfSteps)?;
        if rows.iter().any(|row| row.iter().all(|pattern| pattern.is_none_or(matches_anything))) {
            return Ok(None);
        }
        let Some(ty) = columns.pop() else { return Ok(Some(Vec::new())) };
        let (mut groups, others) = split(rows);
        let count = self.constructor_count(ty);
        if count != Some(groups.len()) {
            // Only the rows that match anything here can cover a constructor that no row names.
            let Some(mut witness) = self.search(columns, others)? else { return Ok(None) };
            let missing = (0..count.unwrap_or(0)).find(|it| !groups.contains_key(it)).filter(|_| !groups.is_empty());
            witness.push(missing.map_or("_".to_owned(), |constructor| {
                let blanks = vec!["_".to_owned(); self.constructor_fields(ty, constructor).len()];
                self.show_constructor(ty, constructor, blanks)
            }));
            return Ok(Some(witness));
        }
        for constructor in 0..groups.len() {
            let fields = self.constructor_fields(ty, constructor);
            let mut rows = groups.remove(&constructor).unwrap_or_default();
            rows.extend(others.iter().map(|row| row.iter().copied().chain(fields.iter().map(|_| None)).collect()));
            if let Some(mut witness) =
                self.search(columns.iter().chain(fields.iter().rev()).copied().collect(), rows)?
            {
                let parts = witness.split_off(columns.len()).into_iter().rev().collect();
                witness.push(self.show_constructor(ty, constructor, parts));
                return Ok(Some(witness));
            }
        }
        Ok(None)
    }

    /// `None` if patterns cannot list all the values of `ty`.
    fn constructor_count(&self, ty: Ty) -> Option<usize> {
        match self.types.kind(ty) {
            TyKind::Tuple(_) => Some(1),
            TyKind::Bool => Some(2),
            TyKind::Byte => Some(256),
            TyKind::Adt(adt, _) if self.program.adts[*adt].kind == AdtKind::Enum => {
                Some(self.program.adts[*adt].variants.len())
            }
            _ => None,
        }
    }

    fn constructor_fields(&mut self, ty: Ty, constructor: usize) -> Vec<Ty> {
        match self.types.kind(ty).clone() {
            TyKind::Tuple(parts) => parts,
            TyKind::Adt(adt, args) => self.variant_field_types(adt, constructor, &args),
            _ => Vec::new(),
        }
    }

    fn show_constructor(&self, ty: Ty, constructor: usize, fields: Vec<String>) -> String {
        match self.types.kind(ty) {
            TyKind::Bool => (constructor == 1).to_string(),
            TyKind::Byte => format!("b'{}'", (constructor as u8).escape_ascii()),
            TyKind::Adt(adt, _) if fields.is_empty() => self.variant_path(*adt, constructor),
            TyKind::Adt(adt, _) => format!("{}({})", self.variant_path(*adt, constructor), fields.join(", ")),
            _ => format!("({}{})", fields.join(", "), if fields.len() == 1 { "," } else { "" }),
        }
    }

    /// `Light::Red`, or plain `None`.
    pub(super) fn variant_path(&self, adt: AdtId, variant: usize) -> String {
        let Adt { path, variants, .. } = &self.program.adts[adt];
        let name = &variants[variant].name;
        if self.adts[adt].module == ModuleId::PRELUDE { name.clone() } else { format!("{path}::{name}") }
    }
}

pub fn matches_anything(pattern: &Pattern) -> bool {
    match &pattern.kind {
        PatternKind::Wildcard | PatternKind::Binding(_) => true,
        PatternKind::Tuple(parts) => parts.iter().all(matches_anything),
        _ => false,
    }
}

/// Takes the first column off. Gives the rows for each constructor, with its fields added, and the other rows.
fn split(mut rows: Vec<Row>) -> (FxHashMap<usize, Vec<Row>>, Vec<Row>) {
    let (mut groups, mut others) = (FxHashMap::<usize, Vec<Row>>::default(), Vec::new());
    while let Some(mut row) = rows.pop() {
        let (constructor, fields) = match row.pop().flatten().map(|pattern| &pattern.kind) {
            None | Some(PatternKind::Wildcard | PatternKind::Binding(_)) => {
                others.push(row);
                continue;
            }
            Some(PatternKind::Or(alternatives)) => {
                rows.extend(alternatives.iter().map(|it| row.iter().copied().chain([Some(it)]).collect()));
                continue;
            }
            Some(PatternKind::Tuple(parts)) => (0, &parts[..]),
            Some(PatternKind::Variant(variant, fields)) => (*variant, &fields[..]),
            Some(PatternKind::Literal(Literal::Bool(value))) => (usize::from(*value), &[][..]),
            Some(PatternKind::Literal(Literal::Byte(value))) => (usize::from(*value), &[][..]),
            Some(PatternKind::Literal(_)) => continue,
        };
        row.extend(fields.iter().rev().map(Some));
        groups.entry(constructor).or_default().push(row);
    }
    (groups, others)
}
