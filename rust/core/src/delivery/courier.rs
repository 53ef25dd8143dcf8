//! One channel of one open database: who sends it, how that is going, and the record of it on disk.

use std::sync::Arc;

use rusqlite::{Connection, params};

use super::capture::Recorder;
use super::outbox::{Outbox, Totals, load_event};
use super::request::Composer;
use super::schedule::{Fate, Job, Schedule};
use super::settings::{Capture, Choice, Settings};
use super::verdict::Verdict;
use super::{Channel, Report, State, Status, Work, recovery};
use crate::error::Result;
use crate::ids::Ids;
use crate::mail::Mail;
use crate::protocol::{Caller, Notice};
use crate::storage::catalog::{self, Catalog};
use crate::storage::{run, scalar, transact};
use crate::value::json::serialized;
use crate::writer::{Platform, Upkeep};

/// How often to try for the lock while another process is the sender.
const STANDBY_MS: u64 = 500;

/// The writer's things, lent while no transaction is open.
pub struct Desk<'a> {
    pub connection: &'a Connection,
    pub catalog: &'a mut Catalog,
    pub ids: &'a mut Ids,
    pub platform: &'a mut dyn Platform,
    pub mail: &'a mut Mail,
}

/// A caller that has brought settings, and can send with them.
struct Sender {
    caller: u64,
    settings: Arc<Settings>,
    /// Who last asked for work on the caller's behalf, and whether it has been woken since.
    asker: Option<(Arc<Caller>, bool)>,
}

pub struct Courier {
    channel: Channel,
    /// The last one sends. The others take over, in turn, if it goes.
    senders: Vec<Sender>,
    /// Exists only while this process holds the channel's lock.
    schedule: Option<Schedule>,
    /// The schedule belongs to earlier settings, and is replaced when its requests have ended.
    outdated: bool,
    standby: bool,
    /// Jobs whose fate is known and not yet on disk. They are never sent again meanwhile.
    finished: Vec<(Job, Fate)>,
    paused_by: Option<u64>,
    tickets: u64,
    totals: Totals,
    status: Status,
    published: Option<Status>,
}

impl Courier {
    pub fn new(channel: Channel) -> Courier {
        let status = Status {
            pending: 0,
            delivered: 0,
            failed: 0,
            dropped: 0,
            state: State::Off,
            last_error: None,
            bytes: 0,
            oldest_pending_at: None,
        };
        Courier {
            channel,
            senders: Vec::new(),
            schedule: None,
            outdated: false,
            standby: false,
            finished: Vec::new(),
            paused_by: None,
            tickets: 0,
            totals: Totals::default(),
            status,
            published: None,
        }
    }

    pub fn is_configured(&self) -> bool {
        !self.senders.is_empty()
    }

    pub fn has_backlog(&self) -> bool {
        self.totals.pending() > 0
    }

    /// Takes what an open says of this channel, and gives a warning if there is one.
    pub fn configure(
        &mut self,
        desk: &mut Desk,
        caller: &Caller,
        choice: Choice,
    ) -> Result<Option<String>> {
        let channel = self.channel;
        let stored = desk.catalog.refresh(desk.connection)?.captures[channel as usize].clone();
        let mut warning = None;
        match choice {
            Choice::Keep => self.nudge(desk.mail),
            Choice::Off => {
                self.store_capture(desk, stored.as_deref(), None)?;
                self.senders.iter().for_each(|sender| self.recall(sender, desk.mail));
                self.senders.clear();
                self.stand_down(desk);
            }
            Choice::On(settings) => {
                let was_best_effort = stored.as_ref().is_some_and(|capture| !capture.durable);
                if !self.is_configured() && desk.platform.lock_sender(channel)? && was_best_effort {
                    self.drop_best_effort(desk.connection)?;
                }
                self.store_capture(desk, stored.as_deref(), Some(&settings.capture))?;
                warning = settings.plaintext_warning(channel);
                self.senders.retain(|sender| sender.caller != caller.id);
                self.senders.push(Sender {
                    caller: caller.id,
                    settings: settings.into(),
                    asker: None,
                });
                self.outdated = true;
            }
        }
        self.published = None;
        self.recount(desk.connection, desk.mail)?;
        let kept = desk.catalog.refresh(desk.connection)?.captures[channel as usize]
            .as_ref()
            .map(|c| c.durable);
        if !self.is_configured() && kept.unwrap_or(self.has_backlog()) {
            let more = if kept.is_some() { ", and each write adds one" } else { "" };
            warning = Some(format!(
                "This open has no {channel} endpoint, so {channel} events are waiting in the file \
                 ({} now{more}). Configure one to send them. {channel}: {{ enabled: false }} stops \
                 recording them, and db.{channel}.clear() forgets them.",
                self.totals.pending()
            ));
        }
        Ok(warning)
    }

    fn store_capture(
        &self,
        desk: &Desk,
        stored: Option<&Capture>,
        capture: Option<&Capture>,
    ) -> Result<()> {
        if stored == capture {
            return Ok(());
        }
        transact(desk.connection, "BEGIN IMMEDIATE", || {
            let row = params![capture.map(serialized), self.channel.name()];
            run(desk.connection, "UPDATE channels SET capture = ? WHERE name = ?", row)?;
            catalog::mark_changed(desk.connection)
        })
    }

    /// Best-effort events share the outbox, but do not outlive the sender that they were made for.
    fn drop_best_effort(&self, connection: &Connection) -> Result<()> {
        transact(connection, "BEGIN IMMEDIATE", || {
            let mut outbox = Outbox::open(connection, self.channel)?;
            outbox.remove_where("NOT durable", &[])?;
            outbox.save()
        })
    }

    pub fn release(&mut self, desk: &mut Desk, caller: &Caller) {
        if self.paused_by == Some(caller.id) {
            self.pause(None, desk.mail);
        }
        let Some(at) = self.senders.iter().position(|sender| sender.caller == caller.id) else {
            return;
        };
        let gone = self.senders.remove(at);
        if self.senders.is_empty()
            && !gone.settings.capture.durable
            && !self.standby
            && self.has_backlog()
        {
            // If this fails, the next open drops them.
            let _ = self
                .drop_best_effort(desk.connection)
                .and_then(|()| self.recount(desk.connection, desk.mail));
        }
        if self.senders.is_empty() {
            self.stand_down(desk);
        } else if at == self.senders.len() || self.outdated {
            // It will never report on the requests that it holds.
            self.reset();
            self.wake(desk.mail);
        }
    }

    fn stand_down(&mut self, desk: &mut Desk) {
        self.reset();
        self.standby = false;
        desk.platform.unlock_sender(self.channel);
    }

    fn reset(&mut self) {
        self.schedule = None;
        self.finished.clear();
    }

    fn recall(&self, sender: &Sender, mail: &mut Mail) {
        if let Some((asker, _)) = &sender.asker {
            mail.notify(asker, &Notice::Cleared(self.channel));
        }
    }

    fn wake(&mut self, mail: &mut Mail) {
        if let Some((asker, woken @ false)) = self.senders.last_mut().and_then(|s| s.asker.as_mut())
        {
            *woken = true;
            mail.notify(asker, &Notice::Wake(self.channel));
        }
    }

    pub fn pause(&mut self, by: Option<u64>, mail: &mut Mail) {
        self.paused_by = by;
        if by.is_none() {
            self.nudge(mail);
        }
    }

    pub fn nudge(&mut self, mail: &mut Mail) {
        if let (Some(schedule), Some(sender)) = (&mut self.schedule, self.senders.last()) {
            schedule.nudge(&sender.settings);
        }
        self.wake(mail);
    }

    pub fn follow(&mut self, upkeep: Upkeep, mail: &mut Mail) {
        if let Upkeep::Cleared = upkeep {
            self.senders.iter().for_each(|sender| self.recall(sender, mail));
            self.reset();
            self.status.last_error = None;
        }
        self.nudge(mail);
    }

    pub fn count_dropped(&mut self, dropped: u64) {
        self.status.dropped += dropped;
    }

    /// Reads the totals after a commit, and wakes the sender if there is news.
    pub fn recount(&mut self, connection: &Connection, mail: &mut Mail) -> Result<()> {
        let before = self.totals;
        self.load_totals(connection)?;
        if let Some(schedule) = &mut self.schedule {
            schedule.written |= self.totals.last_seq != before.last_seq;
        }
        if self.totals != before {
            self.wake(mail);
        }
        Ok(())
    }

    fn load_totals(&mut self, connection: &Connection) -> Result<()> {
        let totals = Totals::load(connection, self.channel)?;
        if std::mem::replace(&mut self.totals, totals) != totals {
            let oldest = format!("SELECT at FROM outbox_{} ORDER BY seq LIMIT 1", self.channel);
            self.status.oldest_pending_at = scalar(connection, &oldest, [])?;
        }
        Ok(())
    }

    pub fn publish(&mut self, callers: &[Arc<Caller>], mail: &mut Mail) {
        (self.status.pending, self.status.bytes) = (self.totals.pending(), self.totals.bytes);
        self.status.state = match &self.schedule {
            _ if self.paused_by.is_some() => State::Paused,
            _ if !self.is_configured() => State::Off,
            _ if !self.has_backlog() => State::Idle,
            _ if self.standby => State::Standby,
            Some(schedule) if !self.outdated && self.totals.events > 0 => {
                schedule.state(self.totals.last_seq)
            }
            _ => State::Sending,
        };
        if self.published.as_ref() != Some(&self.status) {
            callers.iter().for_each(|caller| {
                mail.notify(caller, &Notice::Status(self.channel, &self.status))
            });
            self.published = Some(self.status.clone());
        }
    }

    /// Takes a sender's reports and gives it what to do next.
    pub fn exchange(
        &mut self,
        desk: &mut Desk,
        asker: &Arc<Caller>,
        now: u64,
        reports: Vec<Report>,
        ready: bool,
    ) -> Result<Work> {
        if let Some(sender) = self.senders.iter_mut().find(|sender| sender.caller == asker.id) {
            sender.asker = Some((asker.clone(), false));
        }
        let Some(sender) = self.senders.last() else { return Ok(Work::default()) };
        let (settings, is_sender) = (sender.settings.clone(), sender.caller == asker.id);
        reports
            .into_iter()
            .for_each(|report| self.settle(report, &settings, now, desk.platform.wall_ms()));
        let work = self.record(desk, &settings).and_then(|()| match is_sender {
            true if !ready => Ok(Work::default()),
            true => self.dispatch(desk, &settings, now),
            false => {
                self.wake(desk.mail);
                Ok(Work::default())
            }
        });
        work.inspect_err(|error| self.status.last_error = Some(error.message.clone()))
    }

    fn settle(&mut self, report: Report, settings: &Settings, now: u64, wall_ms: i64) {
        let Some(schedule) = &mut self.schedule else { return };
        let Some((job, url)) = schedule.take_sent(report.ticket) else { return };
        let (verdict, trouble) = report.outcome.judge(&url, wall_ms);
        if trouble.is_some() || matches!(verdict, Verdict::Delivered) {
            self.status.last_error = trouble;
        }
        self.finished.extend(schedule.settle(job, verdict, settings, now));
    }

    fn can_catch_up(&self, settings: &Settings) -> bool {
        self.totals.notes > 0 && self.totals.bytes < settings.capture.max_bytes
    }

    /// Puts finished jobs on disk, fills the room that they leave, and only then frees their lanes.
    fn record(&mut self, desk: &mut Desk, settings: &Settings) -> Result<()> {
        if self.finished.is_empty() && !self.can_catch_up(settings) {
            return Ok(());
        }
        let connection = desk.connection;
        let (delivered, failed) = transact(connection, "BEGIN IMMEDIATE", || {
            let capture = Arc::new(settings.capture.clone());
            let mut recorder =
                Recorder::new(connection, self.channel, capture, desk.platform.wall_ms())?;
            let (mut delivered, mut failed) = (0, 0);
            for (job, fate) in &self.finished {
                for entry in &job.entries {
                    if let Fate::Failed(Some(status)) = fate {
                        recovery::bury(&recorder.outbox, entry.seq, *status)?;
                    }
                    let count =
                        if let Fate::Delivered = fate { &mut delivered } else { &mut failed };
                    *count += u64::from(recorder.outbox.remove(entry.seq, entry.bytes)?);
                }
            }
            recorder.catch_up(desk.ids, desk.catalog.refresh(connection)?)?;
            recorder.finish().map(|()| (delivered, failed))
        })?;
        self.status.delivered += delivered;
        self.status.failed += failed;
        let finished = std::mem::take(&mut self.finished);
        self.with_schedule(|_, schedule| {
            finished
                .iter()
                .try_for_each(|(job, _)| schedule.lanes.release(connection, &job.entries))
        })?;
        self.load_totals(connection)
    }

    /// A failure or panic halfway could strand a lane, so it costs the whole schedule instead.
    fn with_schedule<T: Default>(
        &mut self,
        work: impl FnOnce(&mut Courier, &mut Schedule) -> Result<T>,
    ) -> Result<T> {
        let Some(mut schedule) = self.schedule.take() else { return Ok(T::default()) };
        let result = work(self, &mut schedule)?;
        self.schedule = Some(schedule);
        Ok(result)
    }

    fn dispatch(&mut self, desk: &mut Desk, settings: &Settings, now: u64) -> Result<Work> {
        if self.outdated && !self.schedule.as_ref().is_some_and(Schedule::is_sending) {
            (self.schedule, self.outdated) = (None, false);
        }
        if self.paused_by.is_some() || self.outdated || !self.has_backlog() {
            return Ok(Work::default());
        }
        let wall_ms = desk.platform.wall_ms();
        if self.schedule.is_none() {
            self.standby = !desk.platform.lock_sender(self.channel)?;
            if self.standby {
                return Ok(Work { requests: Vec::new(), wake_in: Some(STANDBY_MS) });
            }
            self.schedule = Some(Schedule::new(self.channel, settings, wall_ms as u64));
        }
        let (connection, composer) =
            (desk.connection, Composer::new(self.channel, settings, wall_ms));
        self.with_schedule(|courier, schedule| {
            let (mut requests, last_seq) = (Vec::new(), courier.totals.last_seq);
            transact(connection, "BEGIN", || {
                while let Some(job) = schedule.next(connection, settings, last_seq, now)? {
                    let events = job
                        .entries
                        .iter()
                        .map(|entry| load_event(connection, courier.channel, entry.seq));
                    let events: Vec<_> =
                        events.filter_map(Result::transpose).collect::<Result<_>>()?;
                    if events.is_empty() {
                        // They were discarded, perhaps by another process.
                        schedule.lanes.release(connection, &job.entries)?;
                        continue;
                    }
                    courier.tickets += 1;
                    let request =
                        composer.compose(courier.tickets, &events, schedule.needs_new_headers(now));
                    schedule.sent(request.ticket, job, request.url.clone());
                    requests.push(request);
                }
                Ok(())
            })?;
            let due = if courier.can_catch_up(settings) {
                Some(now)
            } else {
                schedule.due_at(settings, last_seq)
            };
            Ok(Work { requests, wake_in: due.map(|due| due.saturating_sub(now)) })
        })
    }
}
