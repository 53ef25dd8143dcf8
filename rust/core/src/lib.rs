//! TalaDB's core: documents, queries, storage, the outbox and the delivery policy.
//!
//! It is synchronous, and has no threads, clock or network of its own. A host feeds [`Task`]s to
//! one [`Writer`] per database, and may answer reads on further connections with a [`Reader`].

mod aggregate;
pub mod delivery;
pub mod error;
mod filter;
mod ids;
mod mail;
pub mod protocol;
mod query;
mod ranking;
pub mod reader;
pub mod storage;
mod update;
pub mod value;
pub mod writer;

pub use error::{Code, Error, Result};
pub use protocol::{Caller, Peer, Task};
pub use reader::Reader;
pub use writer::{Platform, Writer};
