//! Carries the protocol between Node.js and the native runtime.

use std::sync::Arc;
use std::task::{Poll, Wake, Waker};

use napi::bindgen_prelude::Function;
use napi::threadsafe_function::{ThreadsafeFunction, ThreadsafeFunctionCallMode};
use napi::{Env, Result, Status, check_status, sys};
use napi_derive::napi;

/// Calls JavaScript from any thread. It is weak: by itself it does not keep the process alive.
struct Bell(ThreadsafeFunction<(), (), (), Status, false, true>);

impl Wake for Bell {
    fn wake(self: Arc<Bell>) {
        self.0.call((), ThreadsafeFunctionCallMode::NonBlocking);
    }
}

#[napi]
pub struct Session {
    session: Arc<taladb_runtime::Session>,
    bell: Arc<Bell>,
}

#[napi]
impl Session {
    /// `ring` is called when `take` has something new to give.
    #[napi(constructor)]
    pub fn new(env: Env, ring: Function<(), ()>) -> Result<Session> {
        let bell = Arc::new(Bell(ring.build_threadsafe_function().weak::<true>().build()?));
        let session = Arc::new(taladb_runtime::Session::new());
        // Hooks run in reverse, so this one silences the session before Node frees the bell.
        env.add_env_cleanup_hook(session.clone(), |session| session.close())?;
        Ok(Session { session, bell })
    }

    #[napi]
    pub fn send(&self, request: String) -> String {
        self.session.send(request).unwrap_or_default()
    }

    /// The next batch. The bell rings again only after this has given an empty string.
    #[napi]
    pub fn take(&self) -> String {
        match self.session.poll(&Waker::from(self.bell.clone())) {
            Poll::Ready(batch) => batch,
            Poll::Pending => String::new(),
        }
    }

    #[napi]
    pub fn keep_alive(&self, env: Env, awaited: bool) -> Result<()> {
        let set = if awaited {
            sys::napi_ref_threadsafe_function
        } else {
            sys::napi_unref_threadsafe_function
        };
        // SAFETY: this runs on the thread of `env`, which made the function and has not freed it.
        check_status!(unsafe { set(env.raw(), self.bell.0.raw()) })
    }
}
