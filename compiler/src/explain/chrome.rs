//! A recording in Chrome's trace event format, which Perfetto opens.
//!
//! Each task is a track. A slice is a stretch of running or of cleaning up, named after the function that it starts in.

use fermata_runtime::layout::TASK_ROOT;
use fermata_runtime::trace::{Event, FrameEvent, TaskEvent, records};
use rustc_hash::FxHashMap;
use serde_json::{Value, json};

use super::replay::task_name;
use crate::ir::{Module, SuspendTable};

#[derive(Default)]
struct Track {
    name: Option<String>,
    slice: Option<Slice>,
    has_finished: bool,
}

struct Slice {
    start: f64,
    category: &'static str,
    function: Option<String>,
    /// Where it suspended: the innermost place in the user's code.
    until: Option<String>,
}

#[derive(Default)]
struct Trace {
    /// JSON objects, each followed by a comma.
    events: String,
    tracks: Vec<Track>,
    numbers: FxHashMap<u64, usize>,
    /// Microseconds.
    now: f64,
}

pub fn chrome_trace(module: &Module, recording: &[u8]) -> String {
    let mut trace = Trace::default();
    for record in records(recording) {
        trace.now = record.nanoseconds as f64 / 1000.0;
        match record.event {
            Event::Task { event, task, .. } => trace.task_event(event, task),
            Event::Frame { event, task, table, point, frame, .. }
                if let Some(table) = module.tables.get(table as usize) =>
            {
                let task = if table.kind == "task" { frame - TASK_ROOT as u64 } else { task };
                trace.frame_event(module, event, task, table, point as usize);
            }
            Event::Cut => trace
                .add(json!({ "name": "the recording was cut here", "ph": "i", "s": "g", "ts": trace.now, "pid": 1 })),
            Event::Frame { .. } | Event::Output { .. } => {}
        }
    }
    for id in 0..trace.tracks.len() {
        trace.end_slice(id);
        let name = format!("task {id}: {}", trace.tracks[id].name.as_deref().unwrap_or("not started"));
        trace.add(json!({ "name": "thread_name", "ph": "M", "pid": 1, "tid": id + 1, "args": { "name": name } }));
    }
    let process = json!({ "name": "process_name", "ph": "M", "pid": 1, "args": { "name": "tasks" } });
    format!("{{\"traceEvents\": [\n{}{process}\n]}}\n", trace.events)
}

impl Trace {
    fn add(&mut self, event: Value) {
        self.events += &format!("{event},\n");
    }

    /// The task at `address`. One that is being born may take over the address of one that has ended.
    fn number(&mut self, address: u64, is_born: bool) -> usize {
        if is_born && self.numbers.get(&address).is_some_and(|&id| self.tracks[id].has_finished) {
            self.numbers.remove(&address);
        }
        *self.numbers.entry(address).or_insert_with(|| {
            self.tracks.push(Track::default());
            self.tracks.len() - 1
        })
    }

    fn task_event(&mut self, event: TaskEvent, address: u64) {
        let id = self.number(address, event == TaskEvent::Spawn);
        match event {
            TaskEvent::Spawn | TaskEvent::Wake => {
                let name = if event == TaskEvent::Spawn { "spawn" } else { "wake" };
                self.add(json!({ "name": name, "ph": "i", "s": "t", "ts": self.now, "pid": 1, "tid": id + 1 }));
            }
            TaskEvent::Resume | TaskEvent::Destroy => {
                self.end_slice(id);
                let category = if event == TaskEvent::Resume { "run" } else { "destroy" };
                self.tracks[id].slice = Some(Slice { start: self.now, category, function: None, until: None });
            }
            TaskEvent::Suspend | TaskEvent::Finish => {
                self.end_slice(id);
                self.tracks[id].has_finished = event == TaskEvent::Finish;
            }
        }
    }

    fn frame_event(&mut self, module: &Module, event: FrameEvent, task: u64, table: &SuspendTable, point: usize) {
        let id = self.number(task, table.kind == "task" && event == FrameEvent::Start);
        let track = &mut self.tracks[id];
        if table.kind == "task" {
            track.name.get_or_insert_with(|| task_name(table).into());
        } else if let Some(slice) = track.slice.as_mut().filter(|_| module.user_site(table.site).is_some()) {
            slice.function.get_or_insert_with(|| table.name.clone());
            let site = table.points.get(point).and_then(|point| module.user_site(point.site));
            let place = site.map(|site| format!("{}:{}:{}", module.files[site.file as usize], site.line, site.column));
            slice.until = if event == FrameEvent::Suspend { slice.until.take().or(place) } else { None };
        }
    }

    fn end_slice(&mut self, id: usize) {
        let Some(Slice { start, category, function, until }) = self.tracks[id].slice.take() else { return };
        let function = function.as_deref().or(self.tracks[id].name.as_deref()).unwrap_or("task");
        let name = if category == "destroy" { format!("destroy {function}") } else { function.into() };
        let args = until.map_or(json!({}), |place| json!({ "suspends at": place }));
        let duration = ((self.now - start) * 1000.0).round() / 1000.0;
        self.add(json!({ "name": name, "cat": category, "ph": "X", "ts": start, "dur": duration, "pid": 1, "tid": id + 1, "args": args }));
    }
}
