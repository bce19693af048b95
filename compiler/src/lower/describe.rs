//! What the IR keeps about source types for people: their names, and their shapes for debuggers.

use super::Lowerer;
use super::repr::Form;
use crate::hir::{Instance, Literal, Ty, TyKind};
use crate::ir::{MetaValue, Shape};

/// Names are cut off here, since a type can be exponentially longer than the source that builds it.
const MAX_NAME_LENGTH: usize = 200;

pub(super) fn meta_value(literal: &Literal) -> MetaValue {
    match literal {
        Literal::Str(text) => MetaValue::Str(text.clone()),
        Literal::Int(number) => MetaValue::Int(*number),
        Literal::Bool(truth) => MetaValue::Bool(*truth),
        Literal::Float(_) | Literal::Byte(_) => unreachable!("`check` allows only these three"),
    }
}

impl Lowerer<'_> {
    pub(super) fn instance_name(&self, instance: &Instance) -> String {
        let mut name = self.program.functions[instance.function].name.clone();
        if !instance.args.is_empty() {
            self.write_types(&mut name, "<", &instance.args, ">");
        }
        name
    }

    pub(super) fn type_name(&self, ty: Ty) -> String {
        let mut name = String::new();
        self.write_type(&mut name, ty);
        name
    }

    fn write_types(&self, out: &mut String, open: &str, types: &[Ty], close: &str) {
        out.push_str(open);
        for (index, &ty) in types.iter().enumerate() {
            if index > 0 {
                out.push_str(", ");
            }
            if out.len() > MAX_NAME_LENGTH {
                out.push_str("..");
                break;
            }
            self.write_type(out, ty);
        }
        out.push_str(close);
    }

    fn write_type(&self, out: &mut String, ty: Ty) {
        match self.types.kind(ty) {
            TyKind::Int => out.push_str("int"),
            TyKind::Float => out.push_str("float"),
            TyKind::Bool => out.push_str("bool"),
            TyKind::Byte => out.push_str("byte"),
            TyKind::Str => out.push_str("str"),
            TyKind::Tuple(parts) => self.write_types(out, "(", parts, if parts.len() == 1 { ",)" } else { ")" }),
            TyKind::Array(element) => self.write_types(out, "[", &[*element], "]"),
            TyKind::FixedArray(element, length) => self.write_types(out, "[", &[*element], &format!("; {length}]")),
            TyKind::Adt(adt, args) => {
                out.push_str(&self.program.adts[*adt].name);
                let receives_nothing = self.as_library_type(ty, "Gen").is_some_and(|args| args[1] == Ty::UNIT);
                if !args.is_empty() {
                    self.write_types(out, "<", if receives_nothing { &args[..1] } else { args }, ">");
                }
            }
            TyKind::Fn(function) => {
                let params: Vec<Ty> = function.params.iter().map(|&(param, _)| param).collect();
                self.write_types(out, if function.is_async { "async fn(" } else { "fn(" }, &params, ")");
                if function.result != Ty::UNIT {
                    self.write_types(out, " -> ", &[function.result], "");
                }
            }
            TyKind::Param(_) | TyKind::Unknown(_) | TyKind::Error => out.push('_'),
        }
    }

    /// The name of `ty`, under which the module then has its shape.
    pub(super) fn describe(&mut self, ty: Ty) -> String {
        let name = self.type_name(ty);
        if !self.module.shapes.contains_key(&name) {
            // A type can contain itself through an array, so it gets an entry before its parts do.
            let size = self.repr(ty).size;
            self.module.shapes.insert(name.clone(), Shape::Opaque(size));
            let shape = self.shape(ty);
            self.module.shapes.insert(name.clone(), shape);
        }
        name
    }

    /// Like [`Lowerer::describe`], for a variable that holds the address of a `ty`.
    pub(super) fn describe_reference(&mut self, ty: Ty) -> String {
        let target = self.describe(ty);
        let name = format!("&{target}");
        self.module.shapes.insert(name.clone(), Shape::Reference(target));
        name
    }

    fn shape(&mut self, ty: Ty) -> Shape {
        let repr = self.repr(ty);
        let variants = self.as_adt(ty).map(|(adt, _)| &self.program.adts[adt].variants);
        match (self.types.kind(ty).clone(), &repr.form) {
            (TyKind::Int, _) => Shape::Int,
            (TyKind::Float, _) => Shape::Float,
            (TyKind::Bool, _) => Shape::Bool,
            (TyKind::Byte, _) => Shape::Byte,
            (TyKind::Str, _) => Shape::Str,
            (TyKind::Array(element), _) => Shape::Array(self.describe(element)),
            (TyKind::FixedArray(element, length), _) => Shape::FixedArray(self.describe(element), length),
            (_, Form::Record(laid)) => {
                let name = |index: usize| variants.map_or(index.to_string(), |all| all[0].fields[index].0.clone());
                let fields = laid.fields.iter().enumerate();
                let fields = fields.map(|(index, &(field, offset))| (name(index), offset, self.describe(field)));
                Shape::Record { size: repr.size, fields: fields.collect() }
            }
            (_, Form::Enum(_)) => {
                let variants = variants.into_iter().flatten().map(|variant| variant.name.clone()).collect();
                Shape::Enum { size: repr.size, variants }
            }
            _ => Shape::Opaque(repr.size),
        }
    }
}
