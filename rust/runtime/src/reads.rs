//! The readers' queue. It also lets the writer hold a commit until the reads queued before it have
//! taken their snapshots, so that no read sees a write that was issued after it.

use crossbeam_channel::{Receiver, Sender, bounded, unbounded};
use parking_lot::Mutex;
use taladb_core::Task;

/// Dropped once its read has a snapshot. Nothing is ever sent through it.
pub type Unstarted = Sender<()>;

pub struct Reads {
    queue: Sender<(Task, Unstarted)>,
    unstarted: Mutex<(Unstarted, Receiver<()>)>,
}

impl Reads {
    pub fn new() -> (Reads, Receiver<(Task, Unstarted)>) {
        let (queue, queued) = unbounded();
        (Reads { queue, unstarted: Mutex::new(bounded(0)) }, queued)
    }

    /// Gives the task back if the readers are gone.
    pub fn push(&self, task: Task) -> Option<Task> {
        let unstarted = self.unstarted.lock().0.clone();
        self.queue.send((task, unstarted)).err().map(|unsent| unsent.0.0)
    }

    pub fn await_snapshots(&self) {
        let (own, all_started) = std::mem::replace(&mut *self.unstarted.lock(), bounded(0));
        drop(own);
        let _ = all_started.recv();
    }
}
