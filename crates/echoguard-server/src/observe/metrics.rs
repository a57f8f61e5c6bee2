//! Prometheus metrics. Every label has a fixed set of values.

use axum::http::StatusCode;
use echoguard::redis::Health;
use echoguard::{Rule, Stats, Verdict};
use prometheus_client::metrics::counter::{ConstCounter, Counter};
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::{ConstGauge, Gauge};
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;

use super::flood::Source;
use super::status::StoreState;

pub struct Metrics {
    verdicts: Family<[(&'static str, &'static str); 2], Counter>,
    pub allowed: Counter,
    refused: [Counter; Rule::ALL.len()],
    shadow: [Counter; Rule::ALL.len()],
    degraded: Counter,
    mutes: Family<[(&'static str, &'static str); 1], Counter>,
    mutes_by_strikes: Counter,
    pub mutes_by_hand: Counter,
    http_errors: Family<[(&'static str, String); 2], Counter>,
    pub latency: Histogram,
    pub viewers: Gauge,
    pub snapshot_failures: Counter,
}

impl Default for Metrics {
    fn default() -> Self {
        let verdicts = Family::<_, Counter>::default();
        let counter =
            |verdict, rule| verdicts.get_or_create_owned(&[("verdict", verdict), ("rule", rule)]);
        let mutes = Family::<_, Counter>::default();
        Self {
            mutes_by_strikes: mutes.get_or_create_owned(&[("by", "strikes")]),
            mutes_by_hand: mutes.get_or_create_owned(&[("by", "hand")]),
            mutes,
            http_errors: Family::default(),
            allowed: counter("allowed", "none"),
            refused: Rule::ALL.map(|rule| counter("refused", rule.name())),
            shadow: Rule::ALL.map(|rule| counter("shadow", rule.name())),
            verdicts,
            degraded: Counter::default(),
            latency: Histogram::new(exponential_buckets(1e-6, 4.0, 11)),
            viewers: Gauge::default(),
            snapshot_failures: Counter::default(),
        }
    }
}

impl Metrics {
    #[inline]
    pub fn count(&self, verdict: &Verdict) {
        verdict
            .rule()
            .map_or(&self.allowed, |rule| &self.refused[rule as usize])
            .inc();
        if verdict.muted_for.is_some() {
            self.mutes_by_strikes.inc();
        }
        if verdict.degraded {
            self.degraded.inc();
        }
        verdict
            .shadow
            .iter()
            .for_each(|rule| _ = self.shadow[rule as usize].inc());
    }

    #[inline]
    pub fn count_response(&self, listener: Source, status: StatusCode) {
        // The chat room answers a refusal with 429, and that is counted as a verdict.
        let is_error = status.as_u16() >= 400 && status != StatusCode::TOO_MANY_REQUESTS;
        if is_error {
            let labels = [
                ("listener", listener.name().into()),
                ("status", status.as_str().into()),
            ];
            self.http_errors.get_or_create(&labels).inc();
        }
    }

    pub fn refused(&self) -> u64 {
        self.refused.iter().map(Counter::get).sum()
    }

    pub fn render(&self, stats: &Stats, health: Option<&Health>) -> String {
        let state = StoreState::of(health);
        let states = Family::<_, Gauge>::default();
        for (name, it) in [
            ("up", StoreState::Up),
            ("away", StoreState::Away),
            ("broken", StoreState::Broken),
        ] {
            states
                .get_or_create(&[("state", name)])
                .set((it == state).into());
        }
        let mut all = Registry::with_prefix("echoguard");
        all.register(
            "verdicts",
            "Verdicts by rule; shadow ones are also counted as allowed or refused",
            self.verdicts.clone(),
        );
        all.register(
            "degraded_verdicts",
            "Verdicts reached without Redis, or at the memory cap",
            self.degraded.clone(),
        );
        all.register(
            "mutes_started",
            "Mutes, earned by strikes or given by hand",
            self.mutes.clone(),
        );
        all.register(
            "http_errors",
            "Requests that got an error",
            self.http_errors.clone(),
        );
        all.register(
            "check_duration_seconds",
            "Time to decide a check or a batch",
            self.latency.clone(),
        );
        all.register(
            "store_state",
            "1 for the state that the store is in",
            states,
        );
        all.register(
            "live_windows",
            "Open windows in this node's memory",
            ConstGauge::new(stats.windows as i64),
        );
        all.register(
            "store_bytes",
            "Memory that counts towards the cap",
            ConstGauge::new(stats.bytes as i64),
        );
        all.register(
            "evicted_windows",
            "Keys dropped early at the memory cap",
            ConstCounter::new(stats.evicted),
        );
        all.register(
            "snapshot_failures",
            "Snapshots that could not be read or written",
            self.snapshot_failures.clone(),
        );
        all.register(
            "chat_viewers",
            "Open WebSockets of the chat room",
            self.viewers.clone(),
        );
        if let Some(health) = health {
            all.register(
                "redis_evicted_keys",
                "Keys of any kind that Redis has evicted",
                ConstCounter::new(health.evicted_keys),
            );
        }
        let mut text = String::new();
        prometheus_client::encoding::text::encode(&mut text, &all)
            .expect("a string takes any text");
        text
    }
}
