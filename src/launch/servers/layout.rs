//! Packs a cell's server processes onto as few nodes as hold them.

use crate::spec::{ClientPlace, Process, Recipe, Slurm};
use std::ops::Range;

/// Where one process runs. An instance that spans nodes has a position on each.
#[derive(Clone, Debug, PartialEq)]
pub struct Position {
    /// Its place among the layout's roles.
    pub role: usize,
    /// Counts from 0, as `rank` does.
    pub instance: u32,
    pub rank: u32,
    pub node: usize,
    /// Among the GPUs that the job has on that node.
    pub gpus: Range<u32>,
}

#[derive(Clone, Default)]
struct Load {
    gpus: u32,
    fixed_ports: Vec<u16>,
}

/// Which node and which of its GPUs each server process gets.
#[derive(Clone)]
pub struct Layout {
    pub roles: Vec<Process>,
    /// By role, instance and rank.
    pub positions: Vec<Position>,
    pub slurm: Option<Slurm>,
    pub has_several_servers: bool,
    loads: Vec<Load>,
}

impl Layout {
    pub fn of(recipe: &Recipe) -> Result<Self, String> {
        let roles = &recipe.servers;
        let slurm = recipe.slurm.clone().filter(|_| recipe.has_server());
        let mut layout = Self {
            roles: roles.clone(),
            positions: Vec::new(),
            slurm,
            has_several_servers: recipe.has_several_servers(),
            loads: Vec::new(),
        };
        let mut largest_first: Vec<usize> = (0..roles.len()).collect();
        largest_first.sort_by_key(|index| std::cmp::Reverse(roles[*index].gpus / roles[*index].nodes.max(1)));
        for index in largest_first {
            for instance in 0..roles[index].count {
                layout.position(index, &roles[index], instance)?;
            }
        }
        layout.positions.sort_by_key(|position| (position.role, position.instance, position.rank));
        Ok(layout)
    }

    fn position(&mut self, index: usize, role: &Process, instance: u32) -> Result<(), String> {
        let share = role.gpus / role.nodes.max(1);
        let room = self.slurm.as_ref().map_or(u32::MAX, |slurm| slurm.gpus_per_node);
        let mut node = 0;
        for rank in 0..role.nodes {
            while let Some(load) = self.loads.get(node) {
                let clash = role.port.filter(|port| load.fixed_ports.contains(port));
                if let (Some(port), None) = (clash, &self.slurm) {
                    return Err(format!("two servers would listen on port {port}; use `{{port}}` in place of `port`"));
                }
                if clash.is_none() && load.gpus.saturating_add(share) <= room {
                    break;
                }
                node += 1;
            }
            self.loads.resize(self.loads.len().max(node + 1), Load::default());
            let load = &mut self.loads[node];
            let gpus = load.gpus..load.gpus.saturating_add(share);
            load.gpus = gpus.end;
            load.fixed_ports.extend(role.port);
            self.positions.push(Position { role: index, instance, rank, node, gpus });
            node += 1;
        }
        Ok(())
    }

    pub fn nodes(&self) -> usize {
        self.loads.len()
    }

    pub fn gpus_on(&self, node: usize) -> u32 {
        self.loads.get(node).map_or(0, |load| load.gpus)
    }

    pub fn most_gpus_on_a_node(&self) -> u32 {
        self.loads.iter().map(|load| load.gpus).max().unwrap_or(0)
    }

    pub fn role(&self, position: &Position) -> &Process {
        &self.roles[position.role]
    }

    pub fn is_client_on_a_node(&self, has_image: bool) -> bool {
        let Some(slurm) = &self.slurm else { return false };
        slurm.client.map_or(has_image, |place| place == ClientPlace::Node)
    }

    /// Such as `worker-2`. It names the position's log and container.
    pub fn label(&self, position: &Position) -> String {
        let role = self.role(position);
        let number = if role.count > 1 { format!("-{}", position.instance + 1) } else { String::new() };
        let rank = if role.nodes > 1 { format!(".rank-{}", position.rank) } else { String::new() };
        format!("{}{number}{rank}", role.name)
    }
}
