//! The parts of large inserts, which the writer stores while JavaScript still encodes the next.

use std::collections::{HashMap, VecDeque};

use parking_lot::{Condvar, Mutex};

pub struct Feeds {
    /// None once the session is closed.
    parts: Mutex<Option<HashMap<u64, VecDeque<String>>>>,
    fed: Condvar,
}

impl Default for Feeds {
    fn default() -> Feeds {
        Feeds { parts: Mutex::new(Some(HashMap::new())), fed: Condvar::new() }
    }
}

impl Feeds {
    /// An empty part says that the insert has been answered, and drops what it left unread.
    pub fn add(&self, feed: u64, part: String) {
        if let Some(feeds) = &mut *self.parts.lock() {
            match part.is_empty() {
                true => drop(feeds.remove(&feed)),
                false => feeds.entry(feed).or_default().push_back(part),
            }
        }
        self.fed.notify_all();
    }

    /// Waits for the next part. JavaScript sends them all in one turn, so the wait is short.
    pub fn next(&self, feed: u64) -> Option<String> {
        let mut feeds = self.parts.lock();
        loop {
            if let Some(part) = feeds.as_mut()?.get_mut(&feed).and_then(VecDeque::pop_front) {
                return Some(part);
            }
            self.fed.wait(&mut feeds);
        }
    }

    pub fn close(&self) {
        self.parts.lock().take();
        self.fed.notify_all();
    }
}
