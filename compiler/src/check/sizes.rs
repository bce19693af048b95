//! Refuses types whose values would be endless or enormous. The real layout is made later, by `lower`.

use cranelift_entity::SecondaryMap;
use rustc_hash::{FxHashMap, FxHashSet};

use super::load::ModuleId;
use super::{Checker, error};
use crate::diagnostic::Diagnostic;
use crate::hir::{AdtKind, FnId, Ty, TyKind};
use crate::source::Span;
use crate::syntax::limits::{MAX_INSTANCES, MAX_VALUE_BYTES};

const WORD: u64 = 8;

#[derive(Default)]
pub struct Sizes {
    /// About how many bytes a value takes, without what it keeps on the heap.
    bytes: FxHashMap<Ty, u64>,
    /// Types whose parts have all been measured.
    checked: FxHashSet<Ty>,
    /// How many copies of generic structs and enums have been met.
    instances: usize,
    /// The types in each function that can be measured only once its generic arguments are known.
    pub generic_types: SecondaryMap<FnId, Vec<Ty>>,
}

impl Checker<'_> {
    pub(super) fn check_type_declarations(&mut self) {
        let mut finished = FxHashMap::default();
        for adt in self.adts.keys() {
            if self.adts[adt].module == ModuleId::PRELUDE {
                continue;
            }
            let (ty, name) = (self.own_type(adt), self.adts[adt].name);
            if let Some(TyKind::Adt(cyclic, _)) = self.find_cycle(ty, &mut finished).map(|it| self.types.kind(it)) {
                let name = self.adts[*cyclic].name;
                let endless =
                    error(format!("`{}` contains itself", name.text), name.span, "its values would have no end");
                self.report(
                    endless
                        .help("a type may contain itself only through an enum, such as `Option`, or a growable array"),
                );
            }
            self.check_size(ty, name.span);
        }
    }

    /// A struct that is stored inside itself, among those stored in `ty`. `finished` is false for the types under way.
    fn find_cycle(&mut self, ty: Ty, finished: &mut FxHashMap<Ty, bool>) -> Option<Ty> {
        let parts = match self.types.kind(ty) {
            TyKind::Adt(adt, _) if self.program.adts[*adt].kind == AdtKind::Struct => match finished.get(&ty) {
                Some(&is_finished) => return (!is_finished).then_some(ty),
                None if finished.len() > self.adts.len() + MAX_INSTANCES => return None,
                None => self.field_types(ty),
            },
            kind @ (TyKind::Tuple(_) | TyKind::FixedArray(..)) if finished.get(&ty) != Some(&true) => {
                kind.children().to_vec()
            }
            _ => return None,
        };
        finished.insert(ty, false);
        let cycle = parts.into_iter().find_map(|part| self.find_cycle(part, finished));
        finished.insert(ty, true);
        cycle
    }

    /// Checks `ty` and every type that it can reach, and blames `span`.
    pub(super) fn check_size(&mut self, ty: Ty, span: Span) {
        let mut stack = vec![ty];
        while let Some(part) = stack.pop() {
            if self.sizes.instances > MAX_INSTANCES || !self.sizes.checked.insert(part) {
                continue;
            }
            let bytes = self.bytes(part);
            if self.sizes.instances > MAX_INSTANCES {
                return self.report(too_many_instances("types", span));
            } else if self.types.summary(part).size > crate::syntax::limits::MAX_TYPE_PARTS {
                return self.report(super::written_types::too_many_parts(span));
            } else if bytes > MAX_VALUE_BYTES {
                // The types that hold this one would only repeat the error.
                self.sizes.bytes.values_mut().filter(|bytes| **bytes > MAX_VALUE_BYTES).for_each(|bytes| *bytes = 1);
                let title = format!("a value of the type `{}` is too large", self.show_type(part, &[]));
                let large = error(title, span, format!("the limit is {} MiB", MAX_VALUE_BYTES >> 20));
                return self.report(large.help("keep large data in a growable array, such as `filled(n, v)`"));
            }
            stack.extend(self.types.kind(part).children());
            stack.extend(self.field_types(part));
        }
    }

    fn bytes(&mut self, ty: Ty) -> u64 {
        if let Some(&known) = self.sizes.bytes.get(&ty) {
            return known;
        }
        // A type that is met again inside itself is boxed there.
        self.sizes.bytes.insert(ty, WORD);
        let bytes = match self.types.kind(ty).clone() {
            _ if self.sizes.instances > MAX_INSTANCES => WORD,
            TyKind::Bool | TyKind::Byte | TyKind::Param(_) => 1,
            TyKind::Tuple(parts) => self.total_bytes(parts),
            TyKind::FixedArray(element, length) => self.bytes(element).saturating_mul(length),
            TyKind::Adt(adt, args) => {
                self.sizes.instances += usize::from(!args.is_empty());
                let variants = 0..self.program.adts[adt].variants.len();
                let sizes = variants.map(|variant| {
                    let fields = self.variant_field_types(adt, variant, &args);
                    self.total_bytes(fields)
                });
                sizes.max().unwrap_or(0)
            }
            _ => WORD,
        };
        // Even what is empty counts, so that there are only so many parts to a value.
        self.sizes.bytes.insert(ty, bytes.max(1));
        bytes.max(1)
    }

    fn total_bytes(&mut self, parts: Vec<Ty>) -> u64 {
        parts.into_iter().fold(0, |sum, part| sum.saturating_add(self.bytes(part)))
    }
}

pub fn too_many_instances(what: &str, span: Span) -> Diagnostic {
    error(format!("too many copies of generic {what}"), span, format!("this passes the limit of {MAX_INSTANCES}"))
}
