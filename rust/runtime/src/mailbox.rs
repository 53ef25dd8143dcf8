//! Holds a JS runtime's messages until it collects them.

use std::task::{Poll, Waker};

use parking_lot::Mutex;
use taladb_core::Peer;

#[derive(Default)]
struct Contents {
    /// The batch so far, without its closing bracket.
    batch: String,
    waker: Option<Waker>,
}

#[derive(Default)]
pub struct Mailbox {
    contents: Mutex<Contents>,
    /// Held while a waker runs, so that `silence` can wait for it.
    silenced: Mutex<bool>,
}

impl Mailbox {
    pub fn poll(&self, waker: &Waker) -> Poll<String> {
        let mut contents = self.contents.lock();
        if contents.batch.is_empty() {
            contents.waker = Some(waker.clone());
            return Poll::Pending;
        }
        Poll::Ready(std::mem::take(&mut contents.batch) + "]")
    }

    /// No waker is called once this has returned, so the JS runtime may then be destroyed.
    pub fn silence(&self) {
        *self.silenced.lock() = true;
        // The waker is dropped outside the lock, since that may run a host's code.
        let contents = std::mem::take(&mut *self.contents.lock());
        drop(contents);
    }
}

impl Peer for Mailbox {
    fn post(&self, message: String) {
        let silenced = self.silenced.lock();
        if !*silenced {
            let batch = &mut self.contents.lock().batch;
            batch.reserve(message.len() + 2);
            batch.extend([if batch.is_empty() { "[" } else { "," }, &message]);
        }
    }

    fn wake(&self) {
        let silenced = self.silenced.lock();
        let waker = self.contents.lock().waker.take();
        if let Some(waker) = waker.filter(|_| !*silenced) {
            waker.wake();
        }
    }
}
