//! Asks the sentinels which server is the primary.
//!
//! After a failover by hand, the old primary goes on acknowledging writes that it will lose. No
//! error would tell, so the sentinels are asked again and again. All are asked, since only the
//! one that leads a failover knows of it at first.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use parking_lot::Mutex;
use redis::aio::MultiplexedConnection;
use redis::{cmd, from_redis_value};
use tokio::time::{Instant, timeout};

use super::dial::Dialer;
use super::{Fault, Kind};
use crate::store::redis::address::{Login, Node};

const ANSWER_TIMEOUT: Duration = Duration::from_millis(500);
/// While others answer, a sentinel that has failed is left alone this long.
const REST: Duration = Duration::from_secs(3);

pub(super) struct Sentinels {
    dialer: Arc<Dialer>,
    name: String,
    login: Login,
    each: Vec<Sentinel>,
}

struct Sentinel {
    node: Node,
    /// Its connection, or since when it has had none.
    connection: Mutex<Result<MultiplexedConnection, Instant>>,
}

pub(super) struct View {
    pub primary: Node,
    /// Rises with each failover.
    epoch: u64,
    /// A failover has begun, and has not yet chosen the new primary.
    pub is_failing_over: bool,
}

impl Sentinels {
    pub fn new(dialer: Arc<Dialer>, nodes: &[Node], name: &str, login: &Login) -> Self {
        let sentinel = |node: &Node| Sentinel {
            node: node.clone(),
            connection: Mutex::new(Err(Instant::now())),
        };
        Self {
            dialer,
            name: name.into(),
            login: login.clone(),
            each: nodes.iter().map(sentinel).collect(),
        }
    }

    /// Connects to the sentinels that are due for another try, and asks all.
    pub async fn ask(&self) -> Result<View, Fault> {
        let has_none = self.each.iter().all(|it| it.connection.lock().is_err());
        let attempts = join_all(self.each.iter().map(|it| self.reconnect(it, has_none))).await;
        let failure = attempts
            .into_iter()
            .filter_map(Result::err)
            .max_by_key(is_permanent);
        self.ask_connected()
            .await
            .map_err(|fault| failure.unwrap_or(fault))
    }

    /// The newest view among the sentinels that can be asked at once.
    pub async fn ask_connected(&self) -> Result<View, Fault> {
        let answers = join_all(self.each.iter().map(|it| self.ask_one(it))).await;
        let is_failing_over = answers.iter().flatten().any(|view| view.is_failing_over);
        let merit = |answer: &Result<View, Fault>| match answer {
            Ok(view) => (true, view.epoch),
            Err(fault) => (false, is_permanent(fault).into()),
        };
        let best = answers
            .into_iter()
            .max_by_key(merit)
            .expect("an address names a sentinel");
        best.map(|view| View {
            is_failing_over,
            ..view
        })
    }

    async fn reconnect(&self, sentinel: &Sentinel, at_once: bool) -> Result<(), Fault> {
        let is_due = |since: &Instant| at_once || since.elapsed() > REST;
        if !sentinel.connection.lock().as_ref().is_err_and(is_due) {
            return Ok(());
        }
        let opened = self.dialer.tcp(&sentinel.node, &self.login, 0).await;
        *sentinel.connection.lock() = opened.clone().map_err(|_| Instant::now());
        opened.map(drop)
    }

    async fn ask_one(&self, sentinel: &Sentinel) -> Result<View, Fault> {
        let silent = || Fault::away("no sentinel answers");
        let connection = sentinel.connection.lock().clone().map_err(|_| silent())?;
        let answer = timeout(ANSWER_TIMEOUT, self.view_of(connection)).await;
        let answer = answer.unwrap_or_else(|_| Err(silent()));
        if answer.is_err() {
            *sentinel.connection.lock() = Err(Instant::now());
        }
        answer
    }

    async fn view_of(&self, mut connection: MultiplexedConnection) -> Result<View, Fault> {
        let mut questions = redis::pipe();
        for question in ["MASTER", "GET-MASTER-ADDR-BY-NAME"] {
            questions.add_command(cmd("SENTINEL").arg(question).arg(&self.name).take());
        }
        let mut replies = connection.send_packed_commands(&questions, 0, 2).await?;
        let primary = replies.pop().unwrap_or_default().extract_error()?;
        let primary: Option<Node> = from_redis_value(primary).unwrap_or_default();
        let unknown = || Fault::permanent("the sentinels know no primary of that name");
        let primary = primary.ok_or_else(unknown)?;
        // A login may be denied the details, and then does without.
        let details: HashMap<String, String> =
            from_redis_value(replies.pop().unwrap_or_default()).unwrap_or_default();
        let detail = |name| details.get(name).map_or("", String::as_str);
        let names_old = detail("ip") == primary.0 && detail("port").parse() == Ok(primary.1);
        Ok(View {
            epoch: detail("config-epoch").parse().unwrap_or(0),
            is_failing_over: names_old && detail("flags").contains("failover_in_progress"),
            primary,
        })
    }
}

fn is_permanent(fault: &Fault) -> bool {
    fault.kind == Kind::Permanent
}
