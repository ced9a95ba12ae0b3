//! What a server's arguments say of its size, in any engine's spelling.

use crate::series::metric;

pub const DEFAULT_TP_FLAG: &str = "--tensor-parallel-size";
const TENSOR: &[&str] = &["tensor-parallel-size", "tp-size", "tp"];

pub fn flag_name(word: &str) -> Option<String> {
    word.starts_with('-').then(|| word.trim_start_matches('-').split('=').next().unwrap_or_default().replace('_', "-"))
}

/// Whether this argument sets the tensor-parallel size.
pub fn is_tensor_flag(word: &str) -> bool {
    flag_name(word).is_some_and(|name| TENSOR.contains(&name.as_str()))
}

/// The last value given to any of these flags, as `--flag 8` or `--flag=8`.
pub fn value_of<'a>(args: &'a [String], flags: &[&str]) -> Option<&'a str> {
    let index = args.iter().rposition(|word| flag_name(word).is_some_and(|name| flags.contains(&name.as_str())))?;
    args[index].split_once('=').map(|(_, value)| value).or(args.get(index + 1).map(String::as_str))
}

fn option_value(args: &[String], flags: &[&str]) -> Option<u32> {
    value_of(args, flags)?.parse().ok().filter(|size| *size > 0)
}

pub fn tensor_size(args: &[String]) -> Option<u32> {
    option_value(args, TENSOR)
}

/// The tensor-parallel size of a server, and the GPUs that it needs.
#[derive(Clone, Copy, PartialEq)]
pub struct Size {
    pub tp: u32,
    pub gpus: u32,
}

pub fn of(args: &[String]) -> Size {
    let size = |flags| option_value(args, flags).unwrap_or(1);
    let dp_attention = args.iter().any(|word| flag_name(word).as_deref() == Some("enable-dp-attention"));
    let stages = size(&["pipeline-parallel-size", "pp-size", "pp"])
        .saturating_mul(size(&["prefill-context-parallel-size", "pcp"]));
    let tp = size(TENSOR);
    let data = size(&["data-parallel-size", "dp-size", "dp"]);
    Size { tp, gpus: metric::gpu_count(tp, data, stages, dp_attention) }
}
