//! A layout with real nodes, ports and GPUs: all that a cell's commands need to find each other.

use super::layout::{Layout, Seat};
use crate::launch::places::Node;
use crate::launch::slurm;
use crate::spec::{Address, Env, Peers, Values};

/// All seats of an instance use the same numbers, each on its own node.
#[derive(Clone, Copy, Default)]
pub struct Ports {
    pub main: u16,
    pub side: u16,
    /// Where its ranks meet.
    pub head: u16,
}

#[derive(Clone)]
pub struct Post {
    pub seat: Seat,
    pub node: Node,
    pub ports: Ports,
    /// Narrows the GPUs that it sees.
    pub gpu_env: Env,
}

pub struct Wiring {
    pub layout: Layout,
    pub posts: Vec<Post>,
    /// Where a client looks when the suite starts no server.
    fallback_port: u16,
}

impl Post {
    pub fn address(&self) -> Address {
        Address { host: self.node.host.clone(), port: self.ports.main, side_port: self.ports.side }
    }

    pub fn is_head(&self) -> bool {
        self.seat.rank == 0
    }
}

impl Wiring {
    /// What a dry run shows, and what a real run fills in.
    pub fn imagined(layout: Layout, usual_port: u16) -> Self {
        let mut posts = Vec::new();
        let mut next = usual_port;
        let mut ports = Ports::default();
        for seat in &layout.seats {
            if seat.rank == 0 {
                let main = layout.role(seat).port.unwrap_or(next);
                ports = Ports { main, side: next.wrapping_add(1), head: next.wrapping_add(2) };
                next = next.wrapping_add(3);
            }
            let node = match &layout.slurm {
                Some(settings) => slurm::imagined_node(settings, seat.node),
                None => Node::here(),
            };
            let is_narrowed = layout.has_several_servers || (layout.slurm.is_some() && !seat.gpus.is_empty());
            let gpu_env = if is_narrowed { seeing(seat.gpus.clone()) } else { Env::new() };
            posts.push(Post { seat: seat.clone(), node, ports, gpu_env });
        }
        Self { layout, posts, fallback_port: usual_port }
    }

    pub fn peers(&self) -> Peers {
        let mut peers = Peers::default();
        for post in self.posts.iter().filter(|post| post.is_head()) {
            peers.0.entry(self.layout.role(&post.seat).name.clone()).or_default().push(post.address());
        }
        peers
    }

    /// The first instance of this role, or else of the last one.
    pub fn target(&self, role: Option<&str>) -> Option<&Post> {
        let name = role.or(self.layout.roles.last().map(|role| role.name.as_str()))?;
        self.posts.iter().find(|post| self.layout.role(&post.seat).name == name)
    }

    pub fn target_address(&self, role: Option<&str>) -> Address {
        let here = Address { host: Node::here().host, port: self.fallback_port, side_port: 0 };
        self.target(role).map_or(here, Post::address)
    }

    /// The placeholders that tell one process from another.
    pub fn values(&self, post: &Post) -> Values {
        let (seat, role) = (&post.seat, self.layout.role(&post.seat));
        let is_its_head = |other: &&Post| other.seat.role == seat.role && other.seat.instance == seat.instance;
        let head = self.posts.iter().find(is_its_head).unwrap_or(post);
        let mut values = post.address().values();
        let mut set = |name: &str, value: &dyn ToString| values.insert(name.into(), value.to_string());
        set("side_port", &post.ports.side);
        set("instance", &seat.instance);
        set("rank", &seat.rank);
        set("nodes", &role.nodes);
        set("head_host", &head.node.host);
        set("head_port", &post.ports.head);
        if self.layout.has_several_servers {
            set("tp", &role.tp);
            set("gpus", &role.gpus);
        }
        values
    }

    /// Such as `worker 2 (rank 1) on n3`.
    pub fn title(&self, post: &Post) -> String {
        let (seat, role) = (&post.seat, self.layout.role(&post.seat));
        let mut title =
            if role.count > 1 { format!("{} {}", role.name, seat.instance + 1) } else { format!("the {}", role.name) };
        if role.nodes > 1 {
            title += &format!(" (rank {})", seat.rank);
        }
        if let Some(name) = &post.node.name {
            title += &format!(" on {name}");
        }
        title
    }
}

/// CUDA and HIP both heed this variable.
pub fn seeing(gpus: impl IntoIterator<Item = impl ToString>) -> Env {
    let names: Vec<String> = gpus.into_iter().map(|gpu| gpu.to_string()).collect();
    Env::from([("CUDA_VISIBLE_DEVICES".into(), names.join(","))])
}
