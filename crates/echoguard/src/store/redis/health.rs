//! What an operator should know about the Redis behind a link.

use redis::Value;

/// Whether commands reach Redis.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum State {
    /// They do.
    Up,
    /// Redis is away or frozen, for this reason. The link keeps trying.
    Away(String),
    /// Redis turns the link down until an operator acts. The link keeps trying.
    Broken(String),
}

/// The state of a link, and the risks that it has found.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Health {
    /// Whether commands reach Redis.
    pub state: State,
    /// Risks that do not stop verdicts, such as a policy that may evict the guard's keys.
    pub warnings: Vec<String>,
    /// Keys of any kind that Redis has evicted, by its own count.
    pub evicted_keys: u64,
}

/// What `INFO` says about evictions.
#[derive(Debug, Clone, Default)]
pub(super) struct Evictions {
    /// The eviction policy of a server that has a memory limit.
    pub policy: Option<String>,
    pub count: u64,
}

impl Evictions {
    /// Takes the `INFO` of each primary.
    pub fn from_infos(infos: &[Value]) -> Self {
        let mut evictions = Self::default();
        for info in infos {
            if let Value::BulkString(bytes) = info {
                evictions.add(&String::from_utf8_lossy(bytes));
            }
        }
        evictions
    }

    fn add(&mut self, text: &str) {
        let field = |name| text.lines().find_map(|line| line.strip_prefix(name));
        if field("maxmemory:").is_some_and(|limit| limit != "0") {
            let evicting = field("maxmemory_policy:").filter(|&policy| policy != "noeviction");
            self.policy = evicting.map(str::to_owned).or(self.policy.take());
        }
        self.count += field("evicted_keys:")
            .and_then(|count| count.parse().ok())
            .unwrap_or(0);
    }

    pub fn warnings(&self) -> impl Iterator<Item = String> {
        let risk = self.policy.as_ref().map(|policy| {
            format!(
                "Redis may evict open windows: maxmemory-policy is {policy}; set it to noeviction"
            )
        });
        let seen = (self.count > 0)
            .then(|| "Redis has evicted keys, so repeats may have passed".to_owned());
        risk.into_iter().chain(seen)
    }
}
