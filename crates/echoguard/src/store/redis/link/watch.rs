//! The questions that a link asks Redis of its own accord, and the warnings that follow.
//!
//! Hosted Redis is billed by the command, so an idle link asks one question at a time, and seldom.

use std::sync::LazyLock;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use redis::{Value, cmd};
use tokio::time::Instant;

use super::connection::{Connection, Script};
use super::{Fault, Kind, Shared, within};
use crate::store::redis::health::Evictions;

static PROBE: LazyLock<Script> = LazyLock::new(|| Script::new(include_str!("../lua/probe.lua")));

const IN_USE_EVERY: Duration = Duration::from_secs(1);
const IDLE_EVERY: Duration = Duration::from_secs(12);
/// A link that was used asks this many questions at the quicker pace.
const QUICK_QUESTIONS: u8 = 3;
/// Long enough for two idle nodes to hear from one another again.
const OTHER_POLICY_REMEMBERED: Duration = Duration::from_secs(60);

pub(super) struct Watch {
    /// Tells this node's own earlier policy from another node's.
    name: u64,
    last_question: Instant,
    questions: u64,
    quick_questions_left: u8,
    /// Why Redis takes no writes, if it answers but does not.
    read_only: Option<String>,
    evictions: Result<Evictions, String>,
    has_announced_policy: bool,
    other_policy_seen: Option<Instant>,
}

impl Watch {
    pub fn new() -> Self {
        Self {
            name: getrandom::u64().expect("the operating system has a source of randomness"),
            last_question: Instant::now(),
            questions: 0,
            quick_questions_left: 0,
            read_only: None,
            evictions: Ok(Evictions::default()),
            has_announced_policy: false,
            other_policy_seen: None,
        }
    }

    /// Tries every command that a verdict needs, and each node of a Cluster.
    pub async fn probe(&mut self, link: &Shared, connection: &Connection) -> Result<(), Fault> {
        // Two slots, unless tags join them: a Cluster that is taken for one server turns that down.
        let keys = [
            link.keys.probe.clone(),
            [&link.keys.probe[..], b"2"].concat(),
        ];
        let fill = |command: &mut redis::Cmd| {
            command.arg(keys.len()).arg(&keys[0]).arg(&keys[1]);
        };
        self.read_only = match ask(link, connection.clone().run(&PROBE, fill)).await {
            Ok(_)
            | Err(Fault {
                kind: Kind::SlotMoving,
                ..
            }) => None,
            Err(Fault {
                kind: Kind::ReadOnly,
                cause,
            }) => Some(cause.to_string()),
            Err(fault) => return Err(fault),
        };
        ping_cluster(link, connection).await
    }

    /// Asks the next question, if it is time.
    pub async fn keep(&mut self, link: &Shared, connection: &Connection) -> Result<(), Fault> {
        if link.is_in_use.swap(false, Relaxed) {
            self.quick_questions_left = QUICK_QUESTIONS;
        }
        let pace = if self.quick_questions_left > 0 {
            IN_USE_EVERY
        } else {
            IDLE_EVERY
        };
        if link.is_sibling || self.last_question.elapsed() < pace {
            return Ok(());
        }
        self.last_question = Instant::now();
        self.quick_questions_left = self.quick_questions_left.saturating_sub(1);
        self.questions += 1;
        if self.read_only.is_some() {
            self.probe(link, connection).await?;
        }
        if self.questions.is_multiple_of(3) {
            return self.read_info(link, connection).await;
        }
        match self.swap_policy(link, connection).await {
            Err(fault) if fault.kind == Kind::Away => Err(fault),
            Err(_) => self.probe(link, connection).await,
            Ok(()) => ping_cluster(link, connection).await,
        }
    }

    pub async fn read_info(&mut self, link: &Shared, connection: &Connection) -> Result<(), Fault> {
        if link.is_sibling || link.dialer.address.is_proxy() {
            return Ok(());
        }
        self.evictions = match ask(link, connection.clone().send_to_each(&cmd("INFO"))).await {
            Ok(infos) => Ok(Evictions::from_infos(&infos)),
            Err(fault) if fault.kind == Kind::Away => return Err(fault),
            Err(fault) => Err(fault.cause.to_string()),
        };
        Ok(())
    }

    /// Writes this node's policy under a key, and sees whose was there.
    async fn swap_policy(&mut self, link: &Shared, connection: &Connection) -> Result<(), Fault> {
        let ours = link.policy.load(Relaxed);
        let writer = self.name.to_string();
        let mut swap = cmd("SET");
        swap.arg(&link.keys.policy).arg(format!("{ours} {writer}"));
        swap.arg("EX")
            .arg(OTHER_POLICY_REMEMBERED.as_secs())
            .arg("GET");
        let found = ask(link, connection.clone().send(&swap)).await?;
        let found: Option<String> = redis::from_redis_value(found).unwrap_or_default();
        let is_other = |found: &String| {
            let (policy, its_writer) = found.split_once(' ').unwrap_or_default();
            policy.parse() != Ok(ours) && its_writer != writer
        };
        // What was there before this node started may be from its own last run.
        if self.has_announced_policy && found.as_ref().is_some_and(is_other) {
            self.other_policy_seen = Some(Instant::now());
        }
        self.has_announced_policy = true;
        Ok(())
    }

    pub fn evicted_keys(&self) -> u64 {
        self.evictions
            .as_ref()
            .map_or(0, |evictions| evictions.count)
    }

    pub fn warnings(&self, link: &Shared) -> Vec<String> {
        let mut warnings = match &self.evictions {
            Ok(evictions) => evictions.warnings().collect(),
            Err(cause) => vec![format!(
                "cannot tell whether Redis may evict open windows: INFO is denied ({cause})"
            )],
        };
        if let Some(cause) = &self.read_only {
            warnings.push(format!(
                "Redis takes no writes, so verdicts are degraded: {cause}"
            ));
        }
        if self
            .other_policy_seen
            .is_some_and(|seen| seen.elapsed() < OTHER_POLICY_REMEMBERED)
        {
            let warning = "another node on this Redis and key prefix has a different policy, \
                so their verdicts may differ";
            warnings.push(warning.into());
        }
        if !link.dialer.address.verifies {
            let warning = "TLS VERIFICATION IS OFF: whoever is between this node and Redis can \
                pose as Redis, and read the password";
            warnings.push(warning.into());
        }
        warnings
    }
}

/// Finds a primary that is down while no message goes to it.
async fn ping_cluster(link: &Shared, connection: &Connection) -> Result<(), Fault> {
    if let Connection::Single(_) = connection {
        return Ok(());
    }
    let pinged: Result<Vec<Value>, _> =
        ask(link, connection.clone().send_to_each(&cmd("PING"))).await;
    match pinged {
        Err(fault) if fault.kind == Kind::Away => Err(fault),
        // Being denied it is still an answer.
        _ => Ok(()),
    }
}

async fn ask<T>(link: &Shared, work: impl Future<Output = Result<T, Fault>>) -> Result<T, Fault> {
    let patience = link.deadline.max(Duration::from_secs(1));
    within(patience, work)
        .await
        .map_err(|fault| link.scrub(fault))
}
