use crate::server::host_list;
use crate::{Certificates, Redis, free_port, wait_until};

const CONFIG: &str =
    "cluster-enabled yes\ncluster-node-timeout 2000\ncluster-replica-validity-factor 0";
const SLOTS: usize = 16_384;

/// Three primaries and, as the fourth node, a replica of the first.
pub struct Cluster {
    pub nodes: Vec<Redis>,
}

impl Cluster {
    pub fn start() -> Self {
        let node = |_| Redis::with(CONFIG);
        let nodes: Vec<_> = (0..4).map(node).collect();
        let ports: Vec<_> = nodes.iter().map(|node| node.port).collect();
        Self::join(nodes, &ports)
    }

    /// Also returns the TLS ports, which are the ones that its nodes announce.
    pub fn with_tls(certificates: &Certificates) -> (Self, [u16; 4]) {
        let ports = [(); 4].map(|()| free_port());
        let tls = "tls-cluster yes\ntls-replication yes";
        let node = |port| {
            Redis::with(&format!(
                "{CONFIG}\n{}\n{tls}",
                certificates.redis_config(port)
            ))
        };
        (Self::join(ports.map(node).into(), &ports), ports)
    }

    fn join(nodes: Vec<Redis>, ports: &[u16]) -> Self {
        for (index, node) in nodes.iter().enumerate() {
            node.run(&format!("CLUSTER SET-CONFIG-EPOCH {}", index + 1));
            let slots: Vec<_> = (0..SLOTS)
                .filter(|slot| slot * 3 / SLOTS == index)
                .map(|slot| slot.to_string())
                .collect();
            if !slots.is_empty() {
                node.run(&format!("CLUSTER ADDSLOTS {}", slots.join(" ")));
            }
        }
        for port in &ports[1..] {
            nodes[0].run(&format!("CLUSTER MEET 127.0.0.1 {port}"));
        }
        let first: String = nodes[0].ask("CLUSTER MYID");
        wait_until("the replica knows its primary", || {
            nodes[3]
                .try_run::<()>(&format!("CLUSTER REPLICATE {first}"))
                .is_ok()
        });
        wait_until("the Cluster is up", || {
            let knows_all = |node: &Redis| {
                node.says("CLUSTER INFO", "cluster_state:ok") && node.says("CLUSTER NODES", "slave")
            };
            nodes.iter().all(knows_all)
                && nodes[3].says("INFO replication", "master_link_status:up")
        });
        Self { nodes }
    }

    pub fn url(&self) -> String {
        format!("redis+cluster://{}", host_list(&self.nodes))
    }

    /// Moves the slot of each key of one primary to another, calling `midway` with each slot half
    /// moved.
    pub fn reshard(&self, from: usize, to: usize, mut midway: impl FnMut()) {
        let (source, target) = (&self.nodes[from], &self.nodes[to]);
        let ids: [String; 2] = [source, target].map(|node| node.ask("CLUSTER MYID"));
        let keys: Vec<String> = source.ask("KEYS *");
        let mut slots: Vec<u16> = keys
            .iter()
            .map(|key| source.ask(&format!("CLUSTER KEYSLOT {key}")))
            .collect();
        slots.sort_unstable();
        slots.dedup();
        for slot in slots {
            target.run(&format!("CLUSTER SETSLOT {slot} IMPORTING {}", ids[0]));
            source.run(&format!("CLUSTER SETSLOT {slot} MIGRATING {}", ids[1]));
            while let Some(key) = source
                .ask::<Vec<String>>(&format!("CLUSTER GETKEYSINSLOT {slot} 1"))
                .pop()
            {
                source.run(&format!("MIGRATE 127.0.0.1 {} {key} 0 5000", target.port));
            }
            midway();
            for node in [target, source] {
                node.run(&format!("CLUSTER SETSLOT {slot} NODE {}", ids[1]));
            }
        }
    }
}
