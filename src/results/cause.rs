//! An error that a server or a client reported, and what the common ones mean.

use crate::series::{FaultKind, Reason};
use crate::util::secrets;
use crate::util::text::format::clip;
use regex::{RegexSet, RegexSetBuilder};
use serde::{Deserialize, Serialize};
use std::sync::LazyLock;

const LONGEST_MESSAGE: usize = 400;

/// A common kind of error, how the engines spell it, and what to do about it.
struct KnownError {
    kind: FaultKind,
    pattern: &'static str,
    remedy: &'static str,
}

/// The first that matches counts, so the narrower ones stand first.
const KNOWN_ERRORS: [KnownError; 7] = [
    KnownError {
        kind: FaultKind::KvCacheTooSmall,
        pattern: "KV cache is needed|No available memory for the cache blocks|can be stored in KV cache\
            |Not enough memory. Please try to increase --mem-fraction-static|failed to allocate buffer for kv cache",
        remedy: "shorten the server's context, or give the KV cache more memory or more GPUs",
    },
    KnownError {
        kind: FaultKind::OutOfMemory,
        pattern: "out of memory|OutOfMemory|MemoryError|OUT_OF_RESOURCES|std::bad_alloc|can(no|')t allocate memory\
            |(Free|Available) memory on .* is less than|failed to allocate .*buffer",
        remedy: "lower the batch size or the share of memory that the server takes, or give it more GPUs",
    },
    KnownError {
        kind: FaultKind::UnknownFlag,
        pattern: "unrecognized (argument|option)|unknown (argument|option|flag)|no such option|unexpected argument '\
            |error: invalid argument: -|argument has been removed",
        remedy: "this version does not take that flag, so correct the suite's arguments",
    },
    KnownError {
        kind: FaultKind::ModelUnavailable,
        pattern: "GatedRepoError|gated repo|RepositoryNotFoundError|Repository Not Found|Local ?Entry ?Not ?Found\
            |is not a local folder and is not a valid model|Invalid repository ID or local directory\
            |Repo id must be in the form|couldn't find them in the cached files|failed to open GGUF file\
            |Access denied. (This repository|Model ')|Model '.*' not found",
        remedy: "check the model's `path`, accept its terms on the hub, and list HF_TOKEN in `container.secrets`",
    },
    KnownError {
        kind: FaultKind::GpuFault,
        pattern: "Memory access fault by GPU|illegal memory access|illegal instruction was encountered\
            |device-side assert|unspecified launch failure|uncorrectable (ECC|NVLink)|fallen off the bus\
            |HSA_STATUS_ERROR_(MEMORY|EXCEPTION|ILLEGAL)|GPU Hang",
        remedy: "if it happens on another runner too, a kernel is at fault, and otherwise this GPU",
    },
    KnownError {
        kind: FaultKind::CollectiveTimeout,
        pattern: "collective operation timeout|([NR]CCL|Gloo).*time(d )?out|Timed out .* waiting for clients\
            |Timed out waiting .* for (send|recv) operation",
        remedy: "one rank hung or cannot be reached, so read its log and check the network between the GPUs",
    },
    KnownError {
        kind: FaultKind::ContextTooShort,
        pattern: "maximum context length|greater than the derived (max_model_len|context_length)\
            |longer than the (model's context length|maximum model length)|exceeds the available context size",
        remedy: "keep `isl` plus `osl` within the server's context, and that within the model's",
    },
];

static PATTERNS: LazyLock<RegexSet> = LazyLock::new(|| {
    let patterns = KNOWN_ERRORS.iter().map(|known| known.pattern);
    RegexSetBuilder::new(patterns).case_insensitive(true).unicode(true).build().unwrap_or_default()
});

/// What a program itself said was wrong.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Cause {
    /// Absent for an error that is not one of the common ones.
    pub kind: Option<FaultKind>,
    pub message: String,
}

/// The kind of the error that a line speaks of, if it is a common one.
pub fn kind_of(line: &str) -> Option<FaultKind> {
    // Most lines match nothing, and that is quicker to find out.
    if !PATTERNS.is_match(line) {
        return None;
    }
    let first = PATTERNS.matches(line).into_iter().next()?;
    KNOWN_ERRORS.get(first).map(|known| known.kind)
}

impl Cause {
    pub fn of_message(message: &str) -> Self {
        let one_line = secrets::hide(message).split_whitespace().collect::<Vec<_>>().join(" ");
        Self { kind: kind_of(&one_line), message: clip(&one_line, LONGEST_MESSAGE) }
    }

    /// What was seen to go wrong, followed by this cause and its remedy.
    pub fn explain(&self, symptom: Reason) -> Reason {
        let detail = format!("{symptom}: {}", self.message);
        let Some(known) = KNOWN_ERRORS.iter().find(|known| Some(known.kind) == self.kind) else {
            return symptom.told(detail);
        };
        let kind = Reason::from(known.kind);
        let detail = format!("{detail} ({kind}: {})", known.remedy);
        symptom.and(kind).told(detail)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use FaultKind::*;

    #[test]
    fn the_common_errors_have_a_kind() {
        for (message, kind) in [
            ("torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB", Some(OutOfMemory)),
            ("ValueError: Free memory on device (1/80 GiB) on startup is less than desired", Some(OutOfMemory)),
            ("ValueError: No available memory for the cache blocks.", Some(KvCacheTooSmall)),
            ("serve: error: unrecognized arguments: --fast", Some(UnknownFlag)),
            ("error: invalid argument: --fast", Some(UnknownFlag)),
            ("OSError: You are trying to access a gated repo.", Some(ModelUnavailable)),
            ("Error: Access denied. Model 'org/m' requires approval.", Some(ModelUnavailable)),
            ("Memory access fault by GPU node-2 on address 0x7f00", Some(GpuFault)),
            ("RuntimeError: CUDA error: an illegal memory access was encountered", Some(GpuFault)),
            ("[Rank 1] Watchdog caught collective operation timeout: WorkNCCL(SeqNum=7)", Some(CollectiveTimeout)),
            ("RuntimeError: Gloo connectFullMesh failed with [pair.h:311] Connect timeout", Some(CollectiveTimeout)),
            ("This model's maximum context length is 256 tokens.", Some(ContextTooShort)),
            ("KeyError: 'layers.0'", None),
        ] {
            assert_eq!(Cause::of_message(message).kind, kind, "{message}");
        }
    }
}
