//! What a kernel's name tells, on CUDA and on ROCm.

use crate::util::text::format::clip;
use serde::{Deserialize, Serialize};

const COLLECTIVES: [&str; 14] = [
    "nccl",
    "rccl",
    "msccl",
    "nvshmem",
    "deep_ep",
    "allreduce",
    "all_reduce",
    "cross_device_reduce",
    "quickreduce",
    "allgather",
    "all_gather",
    "reduce_scatter",
    "alltoall",
    "all_to_all",
];
const COPIES: [&str; 5] = ["memcpy", "memset", "rocclr_copy", "rocclr_fill", "direct_copy_kernel"];
/// Libraries give unlike names to the kernels for these jobs.
const PURPOSES: [(&str, &[&str]); 2] = [
    ("attention", &["attn", "attention", "flash", "fmha", "mla_"]),
    ("matrix product", &["gemm", "gemv", "nvjet", "cijk_", "matmul"]),
];
const SHOWN_CHARS: usize = 100;

/// What a GPU spends time on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Work {
    Compute,
    Memory,
    Communication,
    /// It waits for the host.
    Idle,
}

impl Work {
    pub const ALL: [Self; 4] = [Self::Compute, Self::Memory, Self::Communication, Self::Idle];

    pub fn of_kernel(name: &str) -> Self {
        // Copies come first, since the name of AMD's runtime, `rocclr`, is close to that of its collectives.
        if holds_any(name, &COPIES) {
            Self::Memory
        } else if holds_any(name, &COLLECTIVES) {
            Self::Communication
        } else {
            Self::Compute
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Compute => "compute",
            Self::Memory => "memory",
            Self::Communication => "communication",
            Self::Idle => "idle",
        }
    }
}

fn holds_any(name: &str, parts: &[&str]) -> bool {
    let name = name.to_lowercase();
    parts.iter().any(|part| name.contains(part))
}

pub fn purpose(name: &str) -> Option<&'static str> {
    PURPOSES.iter().find(|(_, parts)| holds_any(name, parts)).map(|(purpose, _)| *purpose)
}

fn without_noise(name: &str) -> String {
    name.trim_start_matches("void ").replace("(anonymous namespace)::", "").replace("at::native::", "")
}

/// The name less its template arguments and numbers, which change with a tile's size or a compiler's count.
pub fn family(name: &str) -> String {
    without_noise(name).chars().take_while(|c| !"<(".contains(*c)).filter(|c| !c.is_ascii_digit()).collect()
}

/// The start of the template arguments stays, since it is all that tells PyTorch's elementwise kernels apart.
pub fn shown(name: &str) -> String {
    let name = without_noise(name);
    let before_parameters = if name.contains('<') { name.as_str() } else { name.split('(').next().unwrap_or_default() };
    clip(before_parameters.trim(), SHOWN_CHARS)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_makers_names_tell_the_kind_of_work() {
        for (name, work) in [
            ("ncclDevKernel_AllReduce_Sum_bf16_RING_LL(ncclDevKernelArgsStorage<4096ul>)", Work::Communication),
            ("void aiter::cross_device_reduce_2stage<__hip_bfloat16, 8>()", Work::Communication),
            ("__amd_rocclr_copyBuffer", Work::Memory),
            ("Cijk_Alik_Bljk_BBS_BH_MT256x256x64", Work::Compute),
            ("void at::native::reduce_kernel<512, 1>()", Work::Compute),
        ] {
            assert_eq!(Work::of_kernel(name), work, "{name}");
        }
        assert_eq!(family("void triton_poi_fused_12<4>(int)"), family("triton_poi_fused_7"));
        assert_eq!(shown("Memcpy DtoD (Device -> Device)"), "Memcpy DtoD");
    }
}
