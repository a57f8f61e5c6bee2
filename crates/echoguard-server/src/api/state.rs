//! What every route of the private listener works with.

use std::sync::Arc;

use arc_swap::ArcSwap;
use axum::body::Bytes;
use axum::http::StatusCode;
use echoguard::AnyGuard;
use tokio::runtime::Handle;
use tokio::sync::Semaphore;

use crate::http::Problem;
use crate::observe::Observer;
use crate::snapshots::Snapshots;

pub const MAX_BODY: usize = 4 << 20;
/// The worst text of this size takes some milliseconds to judge.
const LARGE_BODY: usize = 32 * 1024;
const MAX_LARGE_BODIES: usize = 100;

pub struct Api {
    pub guard: ArcSwap<AnyGuard>,
    pub observer: Arc<Observer>,
    pub snapshots: Arc<Snapshots>,
    large_bodies: Arc<Semaphore>,
}

impl Api {
    pub fn new(guard: AnyGuard, observer: Arc<Observer>, snapshots: Arc<Snapshots>) -> Arc<Self> {
        Arc::new(Self {
            guard: ArcSwap::from_pointee(guard),
            observer,
            snapshots,
            large_bodies: Arc::new(Semaphore::new(MAX_LARGE_BODIES)),
        })
    }

    /// Runs the work on a body. A large one gets a thread, so that it delays no other request.
    pub async fn work_on<T, F>(
        self: Arc<Self>,
        body: Bytes,
        work: impl FnOnce(Arc<Self>, Bytes) -> F + Send + 'static,
    ) -> Result<T, Problem>
    where
        T: Send + 'static,
        F: Future<Output = Result<T, Problem>>,
    {
        if body.len() < LARGE_BODY {
            return work(self, body).await;
        }
        let Ok(place) = self.large_bodies.clone().try_acquire_owned() else {
            let detail =
                format!("{MAX_LARGE_BODIES} large requests are under way; try again shortly");
            return Err(Problem::new(StatusCode::SERVICE_UNAVAILABLE, detail).code("busy"));
        };
        let runtime = Handle::current();
        let done = tokio::task::spawn_blocking(move || {
            let _place = place;
            runtime.block_on(work(self, body))
        });
        done.await.map_err(|_| {
            Problem::new(StatusCode::INTERNAL_SERVER_ERROR, "the work was cut short")
        })?
    }
}
