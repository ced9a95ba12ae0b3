//! A layout with real nodes, ports and GPUs: all that a cell's commands need to find each other.

use super::layout::{Layout, Position};
use crate::launch::places::Node;
use crate::launch::slurm;
use crate::spec::{Address, Env, Peers, Recipe, Values};

/// All positions of an instance use the same numbers, each on its own node.
#[derive(Clone, Copy, Default)]
pub struct Ports {
    pub main: u16,
    pub side: u16,
    /// Where its ranks meet.
    pub head: u16,
}

/// One server process, with its node, ports and GPUs.
#[derive(Clone)]
pub struct Placement {
    pub position: Position,
    pub node: Node,
    pub ports: Ports,
    /// Narrows the GPUs that it sees.
    pub gpu_env: Env,
}

/// All the server processes of a cell, each in its place.
pub struct Deployment {
    pub layout: Layout,
    pub placements: Vec<Placement>,
    /// Where a client looks when the suite starts no server.
    fallback: Address,
}

impl Placement {
    pub fn address(&self) -> Address {
        Address { host: self.node.host.clone(), port: self.ports.main, side_port: self.ports.side, given_url: None }
    }

    pub fn is_head(&self) -> bool {
        self.position.rank == 0
    }
}

impl Deployment {
    /// What a dry run shows, and what a real run fills in.
    pub fn for_dry_run(layout: Layout, recipe: &Recipe) -> Self {
        let usual_port = recipe.usual_port;
        let mut placements = Vec::new();
        let mut next = usual_port;
        let mut ports = Ports::default();
        for position in &layout.positions {
            if position.rank == 0 {
                let main = layout.role(position).port.unwrap_or(next);
                ports = Ports { main, side: next.wrapping_add(1), head: next.wrapping_add(2) };
                next = next.wrapping_add(3);
            }
            let node = match &layout.slurm {
                Some(settings) => slurm::dry_run_node(settings, position.node),
                None => Node::here(),
            };
            let is_narrowed = layout.has_several_servers || (layout.slurm.is_some() && !position.gpus.is_empty());
            let gpu_env = if is_narrowed { visible_gpus_env(position.gpus.clone()) } else { Env::new() };
            placements.push(Placement { position: position.clone(), node, ports, gpu_env });
        }
        let given = recipe.given_server.as_ref().and_then(|server| Address::of_url(&server.url));
        let fallback = given.unwrap_or(Address { host: Node::here().host, port: usual_port, ..Default::default() });
        Self { layout, placements, fallback }
    }

    pub fn peers(&self) -> Peers {
        let mut peers = Peers::default();
        for placement in self.placements.iter().filter(|placement| placement.is_head()) {
            peers.0.entry(self.layout.role(&placement.position).name.clone()).or_default().push(placement.address());
        }
        peers
    }

    /// The first instance of this role, or else of the last one.
    pub fn target(&self, role: Option<&str>) -> Option<&Placement> {
        let name = role.or(self.layout.roles.last().map(|role| role.name.as_str()))?;
        self.placements.iter().find(|placement| self.layout.role(&placement.position).name == name)
    }

    pub fn target_address(&self, role: Option<&str>) -> Address {
        self.target(role).map_or(self.fallback.clone(), Placement::address)
    }

    /// The placeholders that tell one process from another.
    pub fn values(&self, placement: &Placement) -> Values {
        let position = &placement.position;
        let role = self.layout.role(&placement.position);
        let is_its_head =
            |other: &&Placement| other.position.role == position.role && other.position.instance == position.instance;
        let head = self.placements.iter().find(is_its_head).unwrap_or(placement);
        let mut values = placement.address().values();
        let mut set = |name: &str, value: &dyn ToString| values.insert(name.into(), value.to_string());
        set("side_port", &placement.ports.side);
        set("instance", &position.instance);
        set("rank", &position.rank);
        set("nodes", &role.nodes);
        set("head_host", &head.node.host);
        set("head_port", &placement.ports.head);
        if self.layout.has_several_servers {
            set("tp", &role.tp);
            set("gpus", &role.gpus);
        }
        values
    }

    /// Such as `worker 2 (rank 1) on n3`.
    pub fn title(&self, placement: &Placement) -> String {
        let position = &placement.position;
        let role = self.layout.role(&placement.position);
        let mut title = if role.count > 1 {
            format!("{} {}", role.name, position.instance + 1)
        } else {
            format!("the {}", role.name)
        };
        if role.nodes > 1 {
            title += &format!(" (rank {})", position.rank);
        }
        if let Some(name) = &placement.node.name {
            title += &format!(" on {name}");
        }
        title
    }
}

/// CUDA and HIP both heed this variable.
pub fn visible_gpus_env(gpus: impl IntoIterator<Item = impl ToString>) -> Env {
    let names: Vec<String> = gpus.into_iter().map(|gpu| gpu.to_string()).collect();
    Env::from([("CUDA_VISIBLE_DEVICES".into(), names.join(","))])
}
