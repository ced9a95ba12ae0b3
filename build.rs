//! Fingerprints the source, so that a site's derived files are made again by any build that could make them otherwise.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::{fs, io};

fn absorb(path: &Path, hasher: &mut DefaultHasher) -> io::Result<()> {
    if !path.is_dir() {
        return fs::read(path).map(|bytes| bytes.hash(hasher));
    }
    let mut children = fs::read_dir(path)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    children.sort();
    children.iter().try_for_each(|child| absorb(child, hasher))
}

fn main() -> io::Result<()> {
    let mut hasher = DefaultHasher::new();
    absorb(Path::new("src"), &mut hasher)?;
    println!("cargo::rerun-if-changed=src");
    println!("cargo::rustc-env=BENCHGRID_SOURCE_DIGEST={:016x}", hasher.finish());
    Ok(())
}
