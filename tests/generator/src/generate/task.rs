//! Awaits, tasks, channels, cells, groups and `select`.

use super::Writer;
use super::scope::Scope;
use super::types::Type;

impl Writer {
    pub(super) fn after_await(&mut self, scope: &Scope, ty: &Type) -> Option<String> {
        scope.can_await.then(|| {
            let value = self.expression(&scope.nested(), ty);
            match self.random.usize(..8) {
                0 => format!("({{ await yield_now(); {value} }})"),
                1 | 2 => format!("({{ await sleep({}); {value} }})", self.delay()),
                3 => format!("(#[meta(tag = {})] await later({}, {value}))", self.tag(), self.delay()),
                _ => format!("(await later({}, {value}))", self.delay()),
            }
        })
    }

    /// Awaits one of the awaiters in `support.fm`.
    pub(super) fn awaiter(&mut self, scope: &Scope, ty: &Type) -> Option<String> {
        let inner = &scope.nested();
        (scope.can_await && *ty == Type::Int).then(|| match self.random.usize(..4) {
            0 => format!(
                "(await Veto {{ is_ready: {}, value: {} }})",
                self.expression(inner, &Type::Bool),
                self.expression(inner, ty)
            ),
            1 => format!("(await Transfer {{ to: None, value: {} }})", self.expression(inner, ty)),
            _ => format!(
                "(await Alarm {{ delay: {}, name: {}, ringer: None }})",
                self.delay(),
                self.expression(inner, &Type::Str)
            ),
        })
    }

    /// The result of a task.
    pub(super) fn joined(&mut self, scope: &Scope, ty: &Type) -> Option<String> {
        (scope.can_await && ty.is_plain() && !scope.in_subject).then(|| {
            let inner = &scope.nested();
            let task = self.expression(inner, &Type::Task(ty.clone().into()));
            if self.chance(60) {
                format!("(await {task})")
            } else {
                format!("(await timeout({}, {task})).unwrap_or({})", self.delay(), self.expression(inner, ty))
            }
        })
    }

    /// A value out of a cell or a channel.
    pub(super) fn out_of_handle(&mut self, scope: &Scope, ty: &Type) -> Option<String> {
        let inner = &scope.nested();
        let handle = self
            .variable(scope, |variable| matches!(&variable.ty, Type::Cell(held) | Type::Chan(held) if **held == *ty))?;
        let name = handle.name;
        Some(match (handle.ty, self.random.usize(..3)) {
            (Type::Chan(_), _) => format!("{name}.try_recv().unwrap_or({})", self.expression(inner, ty)),
            (_, 0) => format!("{name}.get()"),
            (_, 1) => format!("{name}.swap({})", self.expression(inner, ty)),
            _ => {
                let content = self.fresh_name();
                let mut body = scope.closure(false);
                body.variables.retain(|variable| variable.ty.is_plain());
                body.declare(&content, ty, true);
                let (change, result) = (self.expression(&body, ty), self.expression(&body, ty));
                format!("{name}.update(|inout {content}: {ty}| -> {ty} {{ {content} = {change}; {result} }})")
            }
        })
    }

    /// Does something to a handle in a variable.
    pub(super) fn handle_statement(&mut self, scope: &Scope, (): &()) -> Option<String> {
        let inner = &scope.nested();
        let handle = self.variable(scope, |variable| {
            use Type::*;
            matches!(variable.ty, Gen(_) | Dialogue(..) | Stream(_) | Task(_) | Chan(_) | Cell(_) | Group)
        })?;
        let name = handle.name;
        Some(match (&handle.ty, self.random.usize(..6)) {
            (Type::Task(_) | Type::Group, 0 | 1) => format!("{name}.cancel();\n"),
            (Type::Task(_), 2) => format!("{name}.detach();\n"),
            (Type::Task(result), _) if scope.can_await => self.show(&format!("await {name}"), result),
            (Type::Task(_) | Type::Group, _) => self.show(&name, &handle.ty),
            (Type::Cell(content), _) => format!("{name}.set({});\n", self.expression(inner, content)),
            (_, 0) => format!("{name}.close();\n"),
            (Type::Chan(message), _) => {
                let send = format!("{name}.try_send({})", self.expression(inner, message));
                self.show(&send, &Type::Bool)
            }
            _ => {
                let (option, item) = self.resumption(scope, |_| true)?;
                self.show_item(&option, &item)
            }
        })
    }

    pub(super) fn select_expression(&mut self, scope: &Scope, ty: &Type) -> Option<String> {
        scope.can_await.then(|| format!("({})", self.select(scope, |writer, inner| writer.value_block(inner, ty))))
    }

    pub(super) fn select_statement(&mut self, scope: &Scope, (): &()) -> Option<String> {
        scope.can_await.then(|| self.select(scope, Self::block) + "\n")
    }

    /// A `select` whose arms come from `arm_body`. It always has a way out.
    fn select(&mut self, scope: &Scope, arm_body: impl Fn(&mut Self, &Scope) -> String) -> String {
        let mut arms = Vec::new();
        for _ in 0..self.random.usize(1..=2) {
            let guard = if self.chance(25) { format!(" if {}", self.condition(scope)) } else { String::new() };
            let (event, ty) = self.event(&scope.subject());
            arms.push(match ty {
                Some(ty) => {
                    let name = self.fresh_name();
                    let body = arm_body(self, &scope.clone().with(&name, &ty));
                    format!("{name} = {event}{guard} => {{\n{}{body}\n}},\n", self.show(&name, &ty))
                }
                None => format!("{event}{guard} => {},\n", arm_body(self, scope)),
            });
        }
        let body = arm_body(self, scope);
        if self.chance(15) {
            arms.push(format!("else => {body},\n"));
        } else {
            let (position, delay) = (self.random.usize(..=arms.len()), self.delay());
            arms.insert(position, format!("sleep({delay}) => {body},\n"));
        }
        format!("select {{\n{}}}", arms.concat())
    }

    /// The operand of an arm, and the type that it gives.
    fn event(&mut self, scope: &Scope) -> (String, Option<Type>) {
        let handle =
            self.variable(scope, |variable| matches!(variable.ty, Type::Chan(_) | Type::Task(_) | Type::Group));
        match handle.map(|handle| (handle.name, handle.ty)) {
            Some((name, Type::Chan(message))) if self.chance(60) => {
                (format!("{name}.recv()"), Some(message.optional()))
            }
            Some((name, Type::Chan(message))) => (format!("{name}.send({})", self.expression(scope, &message)), None),
            Some((name, Type::Task(result))) => (name, Some((*result).clone())),
            Some((name, _)) => (format!("{name}.next()"), Some(Type::Int.optional())),
            None => {
                let result = self.type_that(Type::is_plain);
                (self.expression(scope, &Type::Task(result.clone().into())), Some(result))
            }
        }
    }

    /// This task and a new one, at the two ends of a channel.
    pub(super) fn conversation(&mut self, scope: &Scope, (): &()) -> Option<String> {
        scope.can_await.then(|| {
            let (channel, message) = (self.fresh_name(), self.type_that(Type::is_plain));
            let ty = Type::Chan(message.clone().into());
            let inner = Scope { room: scope.room, ..scope.nested().with(&channel, &ty) };
            let (theirs, ours) = if self.chance(50) {
                (self.sender(&inner.closure(true), &channel, &message), self.receiver(&inner, &channel, &message))
            } else {
                (self.receiver(&inner.closure(true), &channel, &message), self.sender(&inner, &channel, &message))
            };
            let (capacity, delay) = (self.random.usize(..3), self.delay());
            let peer = format!("let _{channel}_peer = spawn {{\nawait sleep({delay});\n{theirs}}};\n");
            let wait = if self.chance(50) { format!("await _{channel}_peer;\n") } else { String::new() };
            format!("{{\nlet {channel}: {ty} = Chan::new({capacity});\n{peer}{ours}{wait}}}\n")
        })
    }

    fn sender(&mut self, scope: &Scope, channel: &str, message: &Type) -> String {
        let round = self.fresh_name();
        let value = self.expression(&scope.loop_body().with(&round, &Type::Int), message);
        let pause = if self.chance(70) { format!("await sleep({});\n", self.delay()) } else { String::new() };
        let rounds = self.random.usize(1..4);
        format!("for {round} in 0..{rounds} {{\n{pause}await {channel}.send({value});\n}}\n{channel}.close();\n")
    }

    fn receiver(&mut self, scope: &Scope, channel: &str, message: &Type) -> String {
        let name = self.fresh_name();
        match self.random.usize(..3) {
            0 => format!("for {name} in 0..3 {{\n{}\n}}\n", self.select(&scope.loop_body(), Self::block)),
            1 => {
                let body = self.consumer(scope.loop_body(), &name, message);
                format!("while let Some({name}) = await {channel}.recv() {body}\n")
            }
            _ => format!("for await {name} in {channel} {}\n", self.consumer(scope.loop_body(), &name, message)),
        }
    }

    pub(super) fn group(&mut self, scope: &Scope, (): &()) -> Option<String> {
        scope.can_await.then(|| {
            let name = self.fresh_name();
            let mut text = format!("{{\nlet {name}: Group<int> = Group::new();\n");
            for _ in 0..self.random.usize(1..=3) {
                text += &format!("{name}.add({});\n", self.construct(&scope.nested(), &Type::Task(Type::Int.into())));
            }
            text += &self.statements(&mut scope.nested().with(&name, &Type::Group), 2);
            for _ in 0..self.random.usize(1..=2) {
                let result = format!("await {name}.{}()", self.one_of(&["next", "next", "all"]));
                text += &self.show(&result, &Type::Int);
            }
            text + "}\n"
        })
    }
}
