//! The native half of the Node package. `index.cjs` is the other.
//!
//! Calls and answers cross as JSON, because one string costs less than reading an object's
//! properties one by one. A failure is thrown with its JSON as the message.

use std::time::Duration;

use echoguard::{AnyGuard, Message, Rule, Verdict};
use echoguard_bindings::{Answer, Call, Failure, Kind, Settings, from_json, log};
use futures_util::future::join_all;
use napi::bindgen_prelude::{Buffer, Either, PromiseRaw, create_custom_tokio_runtime};
use napi::{Env, Result};
use napi_derive::napi;
use serde::Serialize;
use serde_json::value::RawValue;

fn to_json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("answers have only strings as keys")
}

fn throw(failure: impl Into<Failure>) -> napi::Error {
    napi::Error::from_reason(to_json(&failure.into()))
}

/// One thread keeps Redis busy, and leaves the other cores to the program.
#[napi_derive::module_init]
fn use_one_thread() {
    let mut builder = tokio::runtime::Builder::new_multi_thread();
    if let Ok(runtime) = builder.worker_threads(1).enable_all().build() {
        create_custom_tokio_runtime(runtime);
    }
}

#[napi]
pub struct Clock(echoguard::ManualClock);

#[napi]
impl Clock {
    #[napi(factory)]
    pub fn start() -> Self {
        Self(Default::default())
    }

    #[napi(catch_unwind)]
    pub fn set(&self, seconds: f64) -> Result<()> {
        let wrong = |error| throw(Failure::new(Kind::Value, "seconds", error));
        let elapsed = Duration::try_from_secs_f64(seconds).map_err(wrong)?;
        self.0.set(elapsed);
        Ok(())
    }
}

#[napi]
pub struct Engine(AnyGuard);

#[napi(catch_unwind)]
pub fn embedded(settings: String, clock: Option<&Clock>, saved: Option<Buffer>) -> Result<Engine> {
    let settings: Settings = from_json(&settings).map_err(throw)?;
    let builder = settings.embedded(clock.map(|it| &it.0)).map_err(throw)?;
    let guard = match saved {
        Some(snapshot) => builder.restore(&*snapshot),
        None => builder.build(),
    };
    Ok(Engine(guard.map_err(throw)?.into()))
}

#[napi(catch_unwind)]
pub fn connect<'env>(
    env: &'env Env,
    url: String,
    settings: String,
    clock: Option<&Clock>,
) -> Result<PromiseRaw<'env, Engine>> {
    let settings: Settings = from_json(&settings).map_err(throw)?;
    let builder = (settings.on_redis(&url, clock.map(|it| &it.0))).map_err(throw)?;
    env.spawn_future(async { Ok(Engine(builder.connect().await.map_err(throw)?.into())) })
}

/// What the library has warned of since the last call.
#[napi(catch_unwind)]
pub fn warnings() -> Vec<String> {
    let warnings = log::take().into_iter().filter(|line| line.is_warning);
    warnings.map(|line| line.text).collect()
}

#[napi]
impl Engine {
    /// An embedded check of a message that has only these fields. The commonest verdicts come
    /// back as a number: 0 for allowed, or the milliseconds that the repeat rule asks for.
    #[napi(catch_unwind)]
    pub fn check(
        &self,
        nick: String,
        text: String,
        space: Option<String>,
        room: Option<String>,
        id: Option<String>,
    ) -> Result<Either<f64, String>> {
        let mut message = Message::new(&nick, &text);
        message.space = space.unwrap_or_default().into();
        message.room = room.unwrap_or_default().into();
        message.id = id.unwrap_or_default().into();
        let verdict = self.local()?.check(&message).map_err(throw)?;
        Ok(plain_wait(&verdict).map_or_else(|| Either::B(to_json(&verdict)), Either::A))
    }

    /// Runs one call on the embedded store.
    #[napi(catch_unwind)]
    pub fn run(&self, call: String) -> Result<String> {
        let call: Call = from_json(&call).map_err(throw)?;
        Ok(to_json(&call.run_now(&self.0).map_err(throw)?))
    }

    /// Runs a list of calls at once. Each has its own answer or failure.
    #[napi(catch_unwind)]
    pub fn run_all<'env>(&self, env: &'env Env, calls: String) -> Result<PromiseRaw<'env, String>> {
        let guard = self.0.clone();
        env.spawn_future(async move {
            let calls: Vec<&RawValue> = serde_json::from_str(&calls)
                .map_err(|error| throw(Failure::new(Kind::Type, "arguments", error)))?;
            let answers = calls.into_iter().map(|call| answer(&guard, call));
            Ok(to_json(&join_all(answers).await))
        })
    }

    #[napi(catch_unwind)]
    pub fn derive(&self, settings: String, namespace: Option<String>) -> Result<Engine> {
        let settings: Settings = from_json(&settings).map_err(throw)?;
        let guard = settings.derive(&self.0, namespace.as_deref());
        Ok(Engine(guard.map_err(throw)?))
    }

    #[napi(catch_unwind)]
    pub fn policy(&self) -> String {
        self.0.policy().to_toml()
    }

    #[napi(catch_unwind)]
    pub fn status(&self) -> String {
        echoguard_bindings::status(&self.0)
    }

    #[napi(catch_unwind)]
    pub fn save(&self) -> Result<Buffer> {
        let mut snapshot = Vec::new();
        self.local()?.save(&mut snapshot)?;
        Ok(snapshot.into())
    }

    fn local(&self) -> Result<&echoguard::Guard> {
        match &self.0 {
            AnyGuard::Embedded(guard) => Ok(guard),
            _ => Err(napi::Error::from_reason("this guard is on Redis")),
        }
    }
}

async fn answer(guard: &AnyGuard, call: &RawValue) -> std::result::Result<Answer, Failure> {
    let call: Call = from_json(call.get())?;
    Ok(call.run(guard).await?)
}

/// The wait, if the verdict says nothing else.
fn plain_wait(verdict: &Verdict) -> Option<f64> {
    let mut plain = Verdict::allowed();
    plain.refusal = verdict.refusal.filter(|it| it.rule == Rule::Repeat);
    let wait_ms = plain.refusal.map_or(0, |it| it.retry_after_ms);
    (*verdict == plain).then_some(wait_ms as f64)
}
