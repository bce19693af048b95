//! Functions as values. A closure, a `spawn` block, and a variant that is used as a value each become a function.
//!
//! ```text
//! fn main() { let n = 1; |x| x + n }    =>    fn main.closure1(x) captures n { x + n }
//! ```

use super::*;

impl<'a> BodyChecker<'_, 'a> {
    pub(super) fn function_value(&mut self, function: FnId, span: Span) -> Expr {
        if self.checker.signatures[function].syntax.kind == ast::FunctionKind::Once {
            return self.fail(error("a `once fn` is not a value", span, "it can only be called by `with`"));
        }
        let instance = self.instantiate(function, span);
        let ty = self.function_type(&instance);
        Expr { kind: ExprKind::FunctionValue(instance), ty: self.intern(TyKind::Fn(ty)), span }
    }

    /// A variant without fields is a value, and one with fields is a function.
    pub(super) fn variant_value(&mut self, adt: AdtId, variant: usize, span: Span) -> Expr {
        let (ty, args) = self.fresh_adt(adt, None, span);
        let fields = self.checker.variant_field_types(adt, variant, &args);
        if fields.is_empty() {
            return Expr { kind: ExprKind::Construct { variant, fields: Vec::new() }, ty, span };
        }
        let function = match self.checker.constructors.get(&(adt, variant)) {
            Some(&function) => function,
            None => self.make_constructor(adt, variant),
        };
        let ty =
            FnType { is_async: false, params: fields.into_iter().map(|field| (field, false)).collect(), result: ty };
        Expr { kind: ExprKind::FunctionValue(Instance { function, args }), ty: self.intern(TyKind::Fn(ty)), span }
    }

    fn make_constructor(&mut self, adt: AdtId, variant: usize) -> FnId {
        let result = self.checker.own_type(adt);
        let (module, declared) = (self.checker.adts[adt].module, &self.checker.program.adts[adt]);
        let span = declared.span;
        let (mut locals, mut params, mut fields) = (PrimaryMap::new(), Vec::new(), Vec::new());
        for (position, &(_, ty)) in declared.variants[variant].fields.iter().enumerate() {
            let local = locals.push(Local {
                name: format!("field{position}"),
                ty,
                span,
                is_mutable: false,
                changed_at: Vec::new(),
            });
            params.push(Param {
                pattern: Pattern { kind: PatternKind::Binding(local), ty, span },
                mode: ParamMode::Borrowed,
            });
            fields.push((position, Expr { kind: ExprKind::Local(local), ty, span }));
        }
        let function = Function {
            name: format!(
                "{}{}.{}",
                self.checker.modules[module].prefix, declared.name, declared.variants[variant].name
            ),
            span,
            kind: FnKind::Plain,
            params,
            result,
            captures: Vec::new(),
            locals,
            body: Body::Expr(Expr { kind: ExprKind::Construct { variant, fields }, ty: result, span }),
            attributes: Attributes::default(),
            is_library: module == ModuleId::PRELUDE,
            is_root: false,
        };
        let function = self.checker.program.functions.push(function);
        self.checker.constructors.insert((adt, variant), function);
        function
    }

    pub(super) fn closure(
        &mut self,
        is_async: bool,
        params: &'a [ast::Param],
        result: Option<&'a ast::Type>,
        body: &'a ast::Expr,
        expected: Option<Ty>,
        span: Span,
    ) -> Expr {
        let mut written_or_fresh = |written: Option<&'a ast::Type>, span| match written {
            Some(written) => self.written_type(written),
            None if expected == Some(Ty::ERROR) => Ty::ERROR,
            None => self.fresh(span),
        };
        let param_types: Vec<_> =
            params.iter().map(|it| (written_or_fresh(it.ty.as_ref(), it.pattern.span), it.is_inout)).collect();
        let result = written_or_fresh(result, body.span);
        let mut ty = self.intern(TyKind::Fn(FnType { is_async, params: param_types.clone(), result }));
        if let Some(expected) = expected.filter(|&expected| !self.unify(expected, ty)) {
            self.require(expected, ty, span);
            ty = Ty::ERROR;
        }
        if let Some(receiver) = params.iter().find(|param| param.name() == Some("self")) {
            self.report(error("`self` is not allowed here", receiver.pattern.span, "a closure is not a method"));
        }
        let name = format!("closure{}", self.closures.len() - self.spawn_blocks + 1);
        let frame = Frame::new(if is_async { FnKind::Async } else { FnKind::Plain }, result);
        let closure = self.inner_function(name, frame, span, |this| {
            (this.parameters(params, param_types.into_iter().map(|(ty, _)| ty)), this.expect(body, result))
        });
        Expr { kind: ExprKind::Closure(closure), ty, span }
    }

    pub(super) fn spawn_block(&mut self, body: &'a ast::Expr, result: Ty) -> Closure {
        self.spawn_blocks += 1;
        let (name, frame) = (format!("spawn{}", self.spawn_blocks), Frame::new(FnKind::Async, result));
        self.inner_function(name, frame, body.span, |this| (Vec::new(), this.expect(body, result)))
    }

    /// Makes a function of the parameters and the body that `contents` checks in `frame`.
    fn inner_function(
        &mut self,
        name: String,
        frame: Frame,
        span: Span,
        contents: impl FnOnce(&mut Self) -> (Vec<Param>, Expr),
    ) -> Closure {
        let functions = &mut self.checker.program.functions;
        let function = functions.push(Function {
            name: format!("{}.{name}", functions[self.function].name),
            span,
            kind: frame.kind,
            params: Vec::new(),
            result: frame.result,
            captures: Vec::new(),
            locals: PrimaryMap::new(),
            body: Body::Intrinsic,
            attributes: Attributes::default(),
            is_library: self.module == ModuleId::PRELUDE,
            is_root: false,
        });
        self.closures.push(function);
        self.outer_frames.push(std::mem::replace(&mut self.frame, frame));
        let (params, body) = self.scoped(contents);
        self.watch_unused_variables();
        let outer = self.outer_frames.pop().expect("the frame was pushed above");
        let Frame { locals, captures, .. } = std::mem::replace(&mut self.frame, outer);

        let made = &mut self.checker.program.functions[function];
        (made.params, made.body, made.locals) = (params, Body::Expr(body), locals);
        made.captures = captures.values().copied().collect();
        Closure { function, captured: captures.into_keys().collect() }
    }
}
