//! `echoguard serve`: opens the store, starts both listeners, and acts on signals.

mod banner;
mod data_dir;
mod options;
mod upkeep;

use std::io::{self, IsTerminal};
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, ensure};
use arc_swap::ArcSwap;
use echoguard::redis::Address;
use echoguard::{Guard, Policy, RedisGuard};
use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};
use tracing_subscriber::EnvFilter;

use data_dir::DataDir;
pub use options::Options;
use upkeep::Upkeep;

use crate::api::{self, Access, Api};
use crate::chat::{self, Chat};
use crate::console;
use crate::guard::AnyGuard;
use crate::http::Secret;
use crate::http::listener::{self, Shutdown};
use crate::observe::Observer;

const DRAIN_TIMEOUT: Duration = Duration::from_secs(10);

pub fn run(options: Options) -> anyhow::Result<()> {
    start_logging();
    tokio::runtime::Runtime::new()?.block_on(serve(options))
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
    let (mut terminate, mut interrupt) = (
        signal(SignalKind::terminate())?,
        signal(SignalKind::interrupt())?,
    );

    let (observer, shutdown) = (Arc::<Observer>::default(), Shutdown::default());
    let (guard, data_dir) = open_guard(&options, policy, &observer).await?;
    let chat = match &public {
        Some(_) => {
            let store = match (&guard, &data_dir) {
                (AnyGuard::Redis(guard), _) => {
                    chat::Store::on_redis(guard.link(), &options.key_prefix).await?
                }
                (_, dir) => chat::Store::in_folder(
                    dir.as_ref()
                        .expect("the embedded store has a folder")
                        .path(),
                )?,
            };
            Some(
                Chat::open(
                    options.chat.clone(),
                    store,
                    &guard,
                    observer.clone(),
                    shutdown.clone(),
                )
                .await?,
            )
        }
        None => None,
    };
    let store_name = match &guard {
        AnyGuard::Redis(guard) => guard.link().address().to_string(),
        AnyGuard::Embedded(_) => data_dir
            .iter()
            .map(|dir| format!("embedded, in {}", dir.path().display()))
            .collect(),
    };
    banner::print(
        &options,
        private.local_addr()?,
        public.as_ref().map(TcpListener::local_addr).transpose()?,
        &store_name,
    );
    let upkeep = Upkeep::start(guard.clone(), data_dir, observer.clone());

    let (private_cap, public_cap) = connection_caps(&options);
    let api = Arc::new(Api {
        guard: ArcSwap::from_pointee(guard),
        observer,
    });
    let routes = api::Routes::new(
        api.clone(),
        access,
        console::routes(api.clone(), chat.clone()),
    );
    tokio::spawn(listener::serve(
        private,
        private_cap,
        shutdown.clone(),
        move |request, _| routes.clone().respond(request),
    ));
    if let Some((public, chat)) = public.zip(chat.clone()) {
        let routes = chat::Routes::new(chat);
        tokio::spawn(listener::serve(
            public,
            public_cap,
            shutdown.clone(),
            move |request, peer| routes.clone().respond(request, peer.clone()),
        ));
    }

    loop {
        tokio::select! {
            _ = hangup.recv() => {
                let failure = reload(&options, &api, chat.as_deref()).err();
                api.observer.warnings.set("policy", failure.map(|error| format!("the old policy stays in force: {error:#}")));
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
    let filter =
        EnvFilter::try_from_env("ECHOGUARD_LOG").unwrap_or_else(|_| "warn,echoguard=info".into());
    let logs = tracing_subscriber::fmt()
        .with_env_filter(filter)
        .with_writer(io::stderr)
        .log_internal_errors(false);
    if io::stderr().is_terminal() {
        logs.with_target(false).init()
    } else {
        logs.json().flatten_event(true).init()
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
    if let Some(path) = &options.redis_ca {
        address = address.with_ca(
            std::fs::read(path).with_context(|| format!("--redis-ca {}", path.display()))?,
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

/// For the private listener and the public one. Visitors must not use up the files that the API needs.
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
    if private.max(public) < wanted {
        tracing::info!(
            api = private,
            chat = public,
            "the limit on open files caps connections"
        );
    }
    (private as usize, public as usize)
}

fn reload(options: &Options, api: &Api, chat: Option<&Chat>) -> anyhow::Result<()> {
    let guard = api.guard.load().in_namespace("", options.policy.load()?)?;
    chat.map(|chat| chat.follow(&guard)).transpose()?;
    api.guard.store(Arc::new(guard));
    tracing::info!("the policy is reloaded");
    Ok(())
}
