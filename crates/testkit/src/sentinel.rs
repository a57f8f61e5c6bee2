use crate::server::host_list;
use crate::{Redis, wait_until};

/// A primary and a replica, watched by three sentinels under the name `main`.
pub struct Sentinels {
    pub servers: Vec<Redis>,
    pub sentinels: Vec<Redis>,
}

impl Sentinels {
    pub fn start() -> Self {
        let primary = Redis::start();
        let replica = Redis::with(&format!("replicaof 127.0.0.1 {}", primary.port));
        wait_until("the replica is in sync", || {
            replica.says("INFO replication", "master_link_status:up")
        });
        let config = format!(
            "sentinel monitor main 127.0.0.1 {} 2\n\
             sentinel down-after-milliseconds main 1500\n\
             sentinel failover-timeout main 4000",
            primary.port
        );
        let sentinels: Vec<_> = (0..3).map(|_| Redis::launch(&config, true)).collect();
        wait_until("the sentinels know one another", || {
            sentinels
                .iter()
                .all(|sentinel| sentinel.says("INFO sentinel", "slaves=1,sentinels=3"))
        });
        Self {
            servers: vec![primary, replica],
            sentinels,
        }
    }

    pub fn url(&self) -> String {
        format!("redis+sentinel://{}/main", host_list(&self.sentinels))
    }

    /// The place in `servers` of the primary that the last sentinel names.
    pub fn primary(&self) -> usize {
        let (_, port): (String, u16) =
            self.sentinels[2].ask("SENTINEL GET-MASTER-ADDR-BY-NAME main");
        self.servers
            .iter()
            .position(|server| server.port == port)
            .unwrap()
    }

    /// Fails over by hand, while the old primary lives on.
    pub fn fail_over(&self) {
        let old = self.primary();
        wait_until("a failover starts", || {
            self.sentinels[2]
                .try_run::<()>("SENTINEL FAILOVER main")
                .is_ok()
        });
        wait_until("the sentinels name the other server", || {
            self.primary() != old
        });
    }
}
