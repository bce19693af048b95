//! Which variable a name means, and the capture of variables by closures.

use super::*;

/// The variables in scope, across all the open frames.
#[derive(Default)]
pub struct Variables<'a> {
    /// For each name, the number of the frame that declares it and the local there.
    visible: FxHashMap<&'a str, (usize, LocalId)>,
    /// Each declaration, with what it hides.
    history: Vec<(&'a str, Option<(usize, LocalId)>)>,
}

impl<'a> Variables<'a> {
    pub fn contains(&self, name: &str) -> bool {
        self.visible.contains_key(name)
    }

    pub fn names(&self) -> impl Iterator<Item = &'a str> {
        self.visible.keys().copied()
    }
}

impl<'a> BodyChecker<'_, 'a> {
    /// Runs `inside`, and then forgets the variables that it declared.
    pub(super) fn scoped<T>(&mut self, inside: impl FnOnce(&mut Self) -> T) -> T {
        let start = self.variables.history.len();
        let result = inside(self);
        let Variables { visible, history } = &mut self.variables;
        for (name, hidden) in history.drain(start..).rev() {
            match hidden {
                Some(hidden) => visible.insert(name, hidden),
                None => visible.remove(name),
            };
        }
        result
    }

    pub(super) fn declare(&mut self, name: &'a ast::Name, ty: Ty, is_mutable: bool) -> LocalId {
        let local = Local { name: name.text.clone(), ty, span: name.span, is_mutable, changed_at: Vec::new() };
        let local = self.frame.locals.push(local);
        let hidden = self.variables.visible.insert(&name.text, (self.outer_frames.len(), local));
        self.variables.history.push((&name.text, hidden));
        local
    }

    /// The local of this frame that `name` means. One from further out is captured by each closure on the way.
    pub(super) fn variable(&mut self, name: &ast::Name) -> Option<LocalId> {
        let &(declared_in, mut local) = self.variables.visible.get(name.text.as_str())?;
        let mut frames = self.outer_frames[declared_in..].iter_mut().chain([&mut self.frame]);
        let owner = frames.next()?;
        owner.mentioned.insert(local);
        let Local { ty, span, .. } = owner.locals[local];
        for frame in frames {
            local = *frame.captures.entry(local).or_insert_with(|| {
                self.obligations.push((Obligation::Meets(crate::check::needs::Need::Send), ty, name.span));
                frame.locals.push(Local {
                    name: name.text.clone(),
                    ty,
                    span,
                    is_mutable: false,
                    changed_at: Vec::new(),
                })
            });
        }
        Some(local)
    }

    /// Warns of each `let` that holds a task and is never mentioned.
    pub(super) fn watch_unused_variables(&mut self) {
        for local in std::mem::take(&mut self.frame.let_bound) {
            let Local { ref name, ty, span, .. } = self.frame.locals[local];
            if !self.frame.mentioned.contains(&local) && !name.starts_with('_') {
                self.oblige(Obligation::Unused(name.clone()), ty, span);
            }
        }
    }
}
