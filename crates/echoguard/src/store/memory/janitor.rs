//! Gives memory back when traffic stops. No verdict depends on it.

use std::sync::{Arc, Once, Weak};
use std::time::Duration;

use parking_lot::Mutex;

use super::MemoryStore;

const PERIOD: Duration = Duration::from_secs(2);

static STORES: Mutex<Vec<Weak<MemoryStore>>> = Mutex::new(Vec::new());

/// Has the store swept for as long as it lives. One thread serves the whole process.
pub(super) fn watch(store: &Arc<MemoryStore>) {
    static STARTED: Once = Once::new();
    STORES.lock().push(Arc::downgrade(store));
    STARTED.call_once(|| {
        // Without a thread, writes still reclaim what has ended.
        let _ = std::thread::Builder::new()
            .name("echoguard-janitor".into())
            .spawn(run);
    });
}

fn run() {
    loop {
        std::thread::sleep(PERIOD);
        let mut stores = STORES.lock();
        stores.retain(|store| store.strong_count() > 0);
        let round = stores.clone();
        drop(stores);
        round
            .iter()
            .filter_map(Weak::upgrade)
            .for_each(|store| store.sweep(2));
    }
}
