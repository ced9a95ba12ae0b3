//! Gives each server process a node, ports and GPUs that are its own.

use super::deployment::{Deployment, Ports, visible_gpus_env};
use super::port::{self, Port};
use crate::launch::commands::Launcher;
use crate::launch::gpus::{self, Claim, Inventory};
use crate::launch::places::Node;
use crate::launch::processes::{Failure, Supervisor, minutes};
use crate::launch::slurm::{Allocation, Granted};
use crate::launch::variables::filled_env;
use crate::series::FaultKind;
use crate::spec::CellSpec;
use std::ops::Range;

/// Keeps other jobs of this machine off what a deployment names.
#[derive(Default)]
pub struct Reserved {
    _ports: Vec<Port>,
    pub gpus: Claim,
}

/// Gives a deployment real nodes, ports and GPUs.
pub struct Reserver<'a> {
    pub launcher: &'a Launcher<'a>,
    pub cell: &'a CellSpec,
    pub supervisor: &'a Supervisor<'a>,
}

/// This part of a list of GPUs. Where there is no list, they are counted from 0.
fn part_of(names: &[String], part: &Range<u32>) -> Result<Vec<String>, Failure> {
    if names.is_empty() {
        return Ok(part.clone().map(|number| number.to_string()).collect());
    }
    let too_few = || {
        Failure::new(FaultKind::TooFewGpus.told(format!(
            "too few GPUs: the servers need {}, and see {}",
            part.end,
            names.len()
        )))
    };
    names.get(part.start as usize..part.end as usize).map(<[_]>::to_vec).ok_or_else(too_few)
}

impl Reserver<'_> {
    pub fn here(&self, deployment: &mut Deployment, inventory: Option<&Inventory>) -> Result<Reserved, Failure> {
        // Every job takes its ports first, so that no two wait for each other.
        let ports = self.take_ports(deployment)?;
        let recipe = &self.cell.settings.recipe;
        let needed = deployment.layout.gpus_on(0);
        let env = filled_env(&recipe.env);
        let is_renumbered =
            recipe.servers.iter().any(|server| self.launcher.place(self.cell, server, &Node::here()).chooses_gpus());
        let gpus = match inventory.filter(|_| needed > 0 && !is_renumbered) {
            Some(found) if recipe.shares_gpus => {
                found.visible(&env).map(|visible| Claim::shared(&visible.gpus)).unwrap_or_default()
            }
            Some(found) => gpus::claim(
                found.maker,
                needed,
                &env,
                minutes(recipe.servers.iter().map(|server| server.ready_minutes).fold(0.0, f64::max)),
                self.supervisor,
            )?,
            None => Claim::default(),
        };
        let inherited = std::env::var("CUDA_VISIBLE_DEVICES").ok().filter(|_| !is_renumbered);
        let listed = env.get("CUDA_VISIBLE_DEVICES").cloned().or(inherited).unwrap_or_default();
        let listed: Vec<String> = listed.split(',').filter(|name| !name.is_empty()).map(String::from).collect();
        for placement in &mut deployment.placements {
            placement.gpu_env = match gpus.env(&placement.position.gpus, &env) {
                Some(env) => env,
                None if !deployment.layout.has_several_servers || recipe.shares_gpus => Default::default(),
                None => visible_gpus_env(part_of(&listed, &placement.position.gpus)?),
            };
        }
        Ok(Reserved { _ports: ports, gpus })
    }

    pub fn on_slurm(&self, deployment: &mut Deployment, allocation: &Allocation) -> Result<Reserved, Failure> {
        let granted = &allocation.nodes[..deployment.layout.nodes()];
        let has_image = self.launcher.has_container(self.cell);
        for (index, Granted { node, inventory, gpus, sees_results, .. }) in granted.iter().enumerate() {
            if !sees_results && (has_image || deployment.layout.is_client_on_a_node(has_image)) {
                let out = self.launcher.out.display();
                let on = node.on();
                return Err(Failure::new(
                    FaultKind::Other
                        .told(format!("{out} does not exist{on}; put --out on a file system that the nodes share")),
                ));
            }
            if let Some(found) = inventory.as_ref().filter(|_| !self.cell.settings.recipe.shares_gpus) {
                let used = part_of(gpus, &(0..deployment.layout.gpus_on(index)))?;
                gpus::wait_until_empty(found.maker, node, &used, self.supervisor)?;
            }
        }
        for placement in &mut deployment.placements {
            let Granted { node, gpus, global_gpus, .. } = &granted[placement.position.node];
            placement.node = node.clone();
            let engine = self.launcher.engine_on(self.cell, deployment.layout.role(&placement.position), node);
            let is_docker = engine.is_some_and(|engine| !engine.is_podman());
            if !placement.gpu_env.is_empty() {
                placement.gpu_env =
                    visible_gpus_env(part_of(if is_docker { global_gpus } else { gpus }, &placement.position.gpus)?);
                placement.gpu_env.insert("CUDA_DEVICE_ORDER".into(), "PCI_BUS_ID".into());
            }
        }
        Ok(Reserved { _ports: self.take_ports(deployment)?, ..Default::default() })
    }

    fn take_ports(&self, deployment: &mut Deployment) -> Result<Vec<Port>, Failure> {
        let mut taken = Vec::new();
        let layout = &deployment.layout;
        let mut instances: Vec<_> = deployment.placements.chunk_by_mut(|_, next| !next.is_head()).collect();
        instances.sort_by_key(|placements| layout.role(&placements[0].position).port);
        for placements in instances {
            let fixed_port = layout.role(&placements[0].position).port;
            let nodes: Vec<&Node> = placements.iter().map(|placement| &placement.node).collect();
            let mut take = |fixed: Option<u16>| -> Result<u16, Failure> {
                let port = port::claim(fixed, &nodes, self.supervisor)?;
                let number = port.number;
                taken.push(port);
                Ok(number)
            };
            let ports = Ports { main: take(fixed_port)?, side: take(None)?, head: take(None)? };
            for placement in placements {
                placement.ports = ports;
            }
        }
        Ok(taken)
    }
}
