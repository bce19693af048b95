//! Types as they are written: from syntax to [`Ty`], and back to text for messages.

use rustc_hash::FxHashMap;

use super::declare::Owner;
use super::load::ModuleId;
use super::names::PRIMITIVES;
use super::needs::Demand;
use super::{Checker, counted, error};
use crate::diagnostic::Diagnostic;
use crate::hir::{FnId, FnType, Ty, TyKind};
use crate::source::Span;
use crate::syntax::ast::{self, Name, TypeKind};
use crate::syntax::limits::MAX_TYPE_PARTS;

/// Where a type is written.
#[derive(Clone, Copy)]
pub struct TypeScope<'s> {
    pub module: ModuleId,
    pub generics: &'s FxHashMap<&'s str, usize>,
    /// The function that those generic parameters belong to.
    pub function: Option<FnId>,
}

pub fn too_many_parts(span: Span) -> Diagnostic {
    error("this type is too large", span, format!("the limit is {MAX_TYPE_PARTS} parts"))
        .help("give some of its parts a name, with a struct")
}

impl<'a> Checker<'a> {
    pub(super) fn written_type(&mut self, scope: TypeScope, written: &'a ast::Type) -> Ty {
        let kind = match &written.kind {
            TypeKind::Named(path, args) => self.named_type(scope, path, args, written.span),
            TypeKind::Tuple(parts) => TyKind::Tuple(parts.iter().map(|part| self.written_type(scope, part)).collect()),
            TypeKind::Array(element) => TyKind::Array(self.written_type(scope, element)),
            TypeKind::FixedArray(element, length) => {
                let element = self.written_type(scope, element);
                self.array_length(scope.module, length, &|_| false)
                    .map_or(TyKind::Error, |it| TyKind::FixedArray(element, it))
            }
            TypeKind::Function { is_async, params, result } => TyKind::Fn(FnType {
                is_async: *is_async,
                params: params.iter().map(|(is_inout, param)| (self.written_type(scope, param), *is_inout)).collect(),
                result: result.as_ref().map_or(Ty::UNIT, |result| self.written_type(scope, result)),
            }),
        };
        let ty = self.types.intern(kind);
        if self.types.summary(ty).size > MAX_TYPE_PARTS {
            self.report(too_many_parts(written.span));
            return Ty::ERROR;
        }
        ty
    }

    fn named_type(&mut self, scope: TypeScope, path: &ast::Path, args: &'a [ast::Type], span: Span) -> TyKind {
        let mut args: Vec<Ty> = args.iter().map(|arg| self.written_type(scope, arg)).collect();
        let generic = scope.generics.get(path.last().text.as_str()).filter(|_| path.0.len() == 1);
        let (kind, wanted) = match generic {
            Some(&position) => (TyKind::Param(position as u32), 0),
            None => match self.resolve_type(scope.module, &path.0) {
                Ok(Owner::Primitive(ty)) => (self.types.kind(ty).clone(), 0),
                Ok(Owner::Adt(adt)) => {
                    if args.len() == 1 && self.program.library_types.get("Gen") == Some(&adt) {
                        args.push(Ty::UNIT);
                    }
                    (TyKind::Adt(adt, args.clone()), self.adts[adt].generics.len())
                }
                Ok(Owner::Array) => unreachable!("arrays have no name"),
                Err(unknown) => {
                    self.report(unknown);
                    return TyKind::Error;
                }
            },
        };
        if args.len() != wanted {
            let title = format!("`{path}` takes {}", counted(wanted, "generic argument"));
            self.report(error(title, span, format!("{} given", args.len())));
            return TyKind::Error;
        }
        if let (TyKind::Adt(adt, _), false) = (&kind, scope.module == ModuleId::PRELUDE) {
            for &(position, need) in &self.adts[*adt].needs {
                self.needs.demand(Demand::new(args[position as usize], need, span, scope.function));
            }
        }
        kind
    }

    /// `ty` as a programmer would write it, cut short if it is long.
    pub(super) fn show_type(&self, ty: Ty, generics: &[&Name]) -> String {
        let mut text = String::new();
        self.write_type(ty, generics, &mut text);
        text
    }

    fn write_type(&self, ty: Ty, generics: &[&Name], text: &mut String) {
        const LONGEST: usize = 100;
        if text.len() > LONGEST {
            return text.push('…');
        }
        let list = |text: &mut String, open: &str, parts: &mut dyn Iterator<Item = (Ty, bool)>, close: &str| {
            *text += open;
            for (index, (part, is_inout)) in parts.enumerate() {
                *text += if index > 0 { ", " } else { "" };
                *text += if is_inout { "inout " } else { "" };
                let is_cut = text.len() > LONGEST;
                self.write_type(part, generics, text);
                if is_cut {
                    break;
                }
            }
            *text += close;
        };
        let plain = |text: &mut String, open, parts: &[Ty], close: &str| {
            list(text, open, &mut parts.iter().map(|&it| (it, false)), close)
        };
        match self.types.kind(ty) {
            TyKind::Tuple(parts) => plain(text, "(", parts, if parts.len() == 1 { ",)" } else { ")" }),
            TyKind::Array(element) => plain(text, "[", &[*element], "]"),
            TyKind::FixedArray(element, length) => plain(text, "[", &[*element], &format!("; {length}]")),
            TyKind::Adt(adt, args) => {
                let info = &self.adts[*adt];
                *text += &self.modules[info.module].prefix;
                *text += &info.name.text;
                match &args[..] {
                    [] => {}
                    [yields, Ty::UNIT] if self.program.library_types.get("Gen") == Some(adt) => {
                        plain(text, "<", &[*yields], ">")
                    }
                    _ => plain(text, "<", args, ">"),
                }
            }
            TyKind::Fn(FnType { is_async, params, result }) => {
                list(text, if *is_async { "async fn(" } else { "fn(" }, &mut params.iter().copied(), ")");
                if *result != Ty::UNIT {
                    plain(text, " -> ", &[*result], "");
                }
            }
            TyKind::Param(position) => *text += generics.get(*position as usize).map_or("_", |name| &name.text),
            _ => *text += PRIMITIVES.iter().find(|&&(_, primitive)| primitive == ty).map_or("_", |(name, _)| name),
        }
    }
}
