//! `echoguard serve`: opens the store, starts both listeners, and acts on signals.

mod banner;
mod options;
mod upkeep;

use std::io::{self, IsTerminal};
use std::net::SocketAddr;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, ensure};
use echoguard::redis::Address;
use echoguard::{AnyGuard, Guard, Policy, RedisGuard};
use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

pub use options::Options;
use upkeep::Upkeep;

use crate::api::{self, Access, Api};
use crate::chat::{self, Chat};
use crate::console;
use crate::data_dir::DataDir;
use crate::http::Secret;
use crate::http::listener::{self, Shutdown};
use crate::http::quota::Quota;
use crate::observe::Observer;
use crate::snapshots::Snapshots;

/// With the last snapshot, shutdown ends well within the ten seconds that supervisors allow.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(5);

pub fn run(options: Options) -> anyhow::Result<()> {
    start_logging();
    let runtime = tokio::runtime::Runtime::new()?;
    let served = runtime.block_on(serve(options));
    runtime.shutdown_background();
    served
}

async fn serve(options: Options) -> anyhow::Result<()> {
    let policy = options.policy.load()?;
    let access = options
        .api_token
        .as_deref()
        .map_or(Access::Loopback, |token| Access::Token(Secret::new(token)));
    ensure!(
        options.api_token.is_some() || options.api_listen.ip().is_loopback(),
        "--api-listen {} is open to other machines, so it needs --api-token",
        options.api_listen
    );
    let private = bind("--api-listen", options.api_listen)?;
    let public = (!options.no_chat)
        .then(|| bind("--listen", options.listen))
        .transpose()?;
    let mut hangup = signal(SignalKind::hangup())?;
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;

    let observer = Arc::<Observer>::default();
    let shutdown = Shutdown::default();
    let (guard, data_dir) = open_guard(&options, policy, &observer).await?;
    let folder = data_dir.as_ref().map(|dir| dir.path().to_owned());
    let (snapshots, store_name) = match &guard {
        AnyGuard::Embedded(guard) => {
            let name = format!(
                "embedded, in {}",
                folder.clone().unwrap_or_default().display()
            );
            (data_dir.map(|dir| (guard.clone(), dir)), name)
        }
        AnyGuard::Redis(guard) => (None, guard.address().to_string()),
        _ => unreachable!("these are the guards that open_guard makes"),
    };
    let snapshots = Snapshots::new(snapshots, observer.clone());
    let api = Api::new(guard.clone(), observer.clone(), snapshots.clone());
    let (private_cap, public_cap) = connection_caps(&options);
    let public_address = public.as_ref().map(TcpListener::local_addr).transpose()?;

    let mut chat = None;
    if let Some(public) = public {
        let store = match &guard {
            AnyGuard::Redis(guard) => {
                chat::Store::on_redis(guard.link(), &options.key_prefix).await?
            }
            _ => chat::Store::in_folder(&folder.unwrap_or_default())?,
        };
        let quota = options.chat.quota(public_cap);
        let node = chat::Node {
            observer: observer.clone(),
            snapshots: snapshots.clone(),
            shutdown: shutdown.clone(),
            quota: quota.clone(),
        };
        let opened = Chat::open(options.chat.clone(), store, &guard, node).await?;
        let routes = chat::Routes::new(chat.insert(opened).clone());
        let respond =
            move |request, peer: &Arc<_>| routes.clone().respond(request, Arc::clone(peer));
        tokio::spawn(listener::serve(
            public,
            public_cap,
            quota,
            shutdown.clone(),
            respond,
        ));
    }
    if private_cap.max(public_cap) < options.max_connections as usize {
        tracing::info!(
            api = private_cap,
            chat = public_cap,
            "the limit on open files caps connections"
        );
    }
    banner::print(&options, private.local_addr()?, public_address, &store_name);
    let upkeep = Upkeep::start(guard, snapshots, observer);
    let routes = api::Routes::new(
        api.clone(),
        access,
        console::routes(api.clone(), chat.clone()),
    );
    let respond = move |request, _: &Arc<_>| routes.clone().respond(request);
    let no_quota = Quota::new(usize::MAX, &[]);
    tokio::spawn(listener::serve(
        private,
        private_cap,
        no_quota,
        shutdown.clone(),
        respond,
    ));

    loop {
        tokio::select! {
            _ = hangup.recv() => {
                let failure = reload(&options, &api, chat.as_deref()).err();
                let cause = failure.as_ref().map(crate::describe);
                let warning = cause.map(|cause| format!("the old policy stays in force: {cause}"));
                api.observer.warnings.set("policy", warning);
            }
            _ = terminate.recv() => break,
            _ = interrupt.recv() => break,
        }
    }
    tracing::info!("draining");
    shutdown.begun.cancel();
    shutdown.tasks.close();
    let _ = tokio::time::timeout(DRAIN_TIMEOUT, shutdown.tasks.wait()).await;
    upkeep.finish()
}

/// Readable on a terminal, and JSON for anything that collects it.
fn start_logging() {
    let asked = std::env::var("ECHOGUARD_LOG").ok();
    let asked = asked.and_then(|levels| levels.parse().ok());
    let usual = Targets::new()
        .with_default(Level::WARN)
        .with_target("echoguard", Level::INFO);
    let filtered = tracing_subscriber::registry().with(asked.unwrap_or(usual));
    let logs = tracing_subscriber::fmt::layer()
        .with_writer(io::stderr)
        .log_internal_errors(false);
    if io::stderr().is_terminal() {
        filtered.with(logs.with_target(false)).init();
    } else {
        filtered.with(logs.json().flatten_event(true)).init();
    }
}

fn bind(flag: &str, address: SocketAddr) -> anyhow::Result<TcpListener> {
    listener::bind(address).map_err(|error| {
        anyhow::anyhow!("cannot listen on {address}: {error}; choose another with {flag}")
    })
}

async fn open_guard(
    options: &Options,
    policy: Policy,
    observer: &Observer,
) -> anyhow::Result<(AnyGuard, Option<DataDir>)> {
    let max_memory = options.max_memory.as_u64().try_into().unwrap_or(usize::MAX);
    let Some(url) = &options.redis else {
        let dir = DataDir::open(options.data_dir.clone())?;
        let guard = dir.restore(
            Guard::builder().policy(policy).max_memory(max_memory),
            observer,
        )?;
        return Ok((AnyGuard::Embedded(guard), Some(dir)));
    };
    let mut address: Address = url.parse().context("--redis")?;
    let read = |flag, path: &Path| {
        std::fs::read(path).with_context(|| format!("{flag} {}", path.display()))
    };
    if let Some(path) = &options.redis_ca {
        address = address.with_ca(read("--redis-ca", path)?);
    }
    if let Some((certificate, key)) = options.redis_cert.as_ref().zip(options.redis_key.as_ref()) {
        address = address.with_client_certificate(
            read("--redis-cert", certificate)?,
            read("--redis-key", key)?,
        );
    }
    let builder = RedisGuard::builder(address)
        .policy(policy)
        .key_prefix(&options.key_prefix)
        .max_memory(max_memory);
    Ok((
        AnyGuard::Redis(
            builder
                .deadline(options.redis_deadline)
                .on_outage(options.on_outage)
                .connect()
                .await?,
        ),
        None,
    ))
}

/// For the private listener and the public one. Visitors must not use up the files that the API
/// needs.
fn connection_caps(options: &Options) -> (usize, usize) {
    const KEPT_FOR_THE_STORE: u64 = 100;
    let wanted = u64::from(options.max_connections);
    let files = rlimit::increase_nofile_limit(2 * wanted + KEPT_FOR_THE_STORE).unwrap_or(1024);
    let files = files.saturating_sub(KEPT_FOR_THE_STORE);
    let public = if options.no_chat {
        0
    } else {
        wanted.min(files - files / 8)
    };
    let private = wanted.min(files - public);
    (private as usize, public as usize)
}

fn reload(options: &Options, api: &Api, chat: Option<&Chat>) -> anyhow::Result<()> {
    let guard = api.guard.load().with_policy(options.policy.load()?)?;
    chat.map(|chat| chat.follow(&guard)).transpose()?;
    api.guard.store(Arc::new(guard));
    tracing::info!("the policy is reloaded");
    Ok(())
}
