//! Generators, streams and `with`.

use std::cell::Cell;
use std::rc::Rc;

use super::evaluate::Frame;
use super::machine::{Exit, Fiber, Flow, Machine, Pause};
use super::syntax::{Expr, Function, Pattern};
use super::value::Value;

pub struct Generator {
    machine: Rc<Machine>,
    pub is_stream: bool,
    receives: bool,
    has_started: Cell<bool>,
    is_running: Cell<bool>,
    /// Empty while it runs, and once it has ended.
    fiber: Cell<Option<Fiber>>,
}

impl Drop for Generator {
    fn drop(&mut self) {
        self.destroy();
    }
}

impl Generator {
    pub fn new(machine: &Rc<Machine>, function: &Function, fiber: Fiber) -> Generator {
        Generator {
            machine: machine.clone(),
            is_stream: function.is_async,
            receives: function.receives,
            has_started: Cell::new(false),
            is_running: Cell::new(false),
            fiber: Cell::new(Some(fiber)),
        }
    }

    /// `next`, or `send` if there is a value.
    pub async fn resume(&self, sent: Option<Value>) -> Flow<Option<Value>> {
        self.start_running()?;
        let flow = self.advance(sent).await;
        self.is_running.set(false);
        flow
    }

    pub fn close(&self) -> Flow {
        self.start_running()?;
        self.destroy();
        self.is_running.set(false);
        Ok(Value::UNIT)
    }

    /// `yield from`.
    pub async fn delegate(&self) -> Flow {
        self.start_running()?;
        let flow = async {
            while let Some(item) = self.advance(None).await? {
                self.machine.suspend(Pause::Yielded(item)).await.inspect_err(|_| self.destroy())?;
            }
            Ok(Value::UNIT)
        }
        .await;
        self.is_running.set(false);
        flow
    }

    fn start_running(&self) -> Flow<()> {
        if self.is_running.replace(true) { Err(self.machine.panic("the generator is running")) } else { Ok(()) }
    }

    async fn advance(&self, sent: Option<Value>) -> Flow<Option<Value>> {
        let Some(mut fiber) = self.fiber.take() else { return Ok(None) };
        if sent.is_some() != (self.has_started.replace(true) && self.receives) {
            return Err(self.machine.panic("next and send in the wrong order"));
        }
        let mut signal = Ok(sent.unwrap_or(Value::UNIT));
        loop {
            match fiber.resume(&self.machine, signal) {
                Pause::Yielded(item) => {
                    self.fiber.set(Some(fiber));
                    return Ok(Some(item));
                }
                // A stream parks its reader too, and so hears first when the task is resumed or destroyed.
                Pause::Parked => signal = self.machine.suspend(Pause::Parked).await,
                Pause::Ended(flow) => return flow.map(|_| None),
            }
        }
    }

    fn destroy(&self) {
        if let Some(mut fiber) = self.fiber.take()
            && !self.machine.has_refused()
        {
            self.machine.refuse_inside_update();
            fiber.resume(&self.machine, Err(Exit::Destroy));
        }
    }
}

impl<'a> Frame<'a> {
    pub async fn with(&mut self, pattern: &Pattern, call: &'a Expr, body: &'a Expr) -> Flow {
        let machine = self.machine;
        let Value::Generator(once) = self.evaluate(call).await? else { return Err(machine.unsupported("with this")) };
        let lent = once.resume(None).await?.ok_or_else(|| machine.panic("a once function does not yield"))?;
        let flow = self.bound(pattern, lent, body).await;
        let is_abandoned = matches!(flow, Err(Exit::Error(_) | Exit::Destroy | Exit::Refused));
        if !is_abandoned && once.resume(None).await?.is_some() {
            return Err(machine.panic("a once function yields twice"));
        }
        flow
    }
}
