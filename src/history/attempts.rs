//! A run's attempts. One on another image than the first is a run of its own.
//!
//! Records keep the id that their run was given, and are told apart when they are read. So the order in which they were
//! published changes nothing.

use crate::series::{ImageMode, Origin, Run, public};
use crate::util::files;
use std::collections::BTreeSet;

/// The length of the digest that ends such a run's id.
const DIGEST_LENGTH: usize = 6;

/// The id of this attempt, if it is a run of its own. Further attempts on its image get the same.
pub fn id_by_image(run: &Run) -> String {
    let images: BTreeSet<&str> = run.images().into_values().chain(run.image.reference.as_deref()).collect();
    let digest = files::digest(Vec::from_iter(images).join(" ").as_bytes());
    format!("{}-{}", run.info.id, &digest[..DIGEST_LENGTH])
}

/// The id that was given to the run, if this one may have been made from it.
pub fn given_id(id: &str) -> Option<&str> {
    let (given, digest) = id.rsplit_once('-')?;
    (digest.len() == DIGEST_LENGTH && digest.bytes().all(|byte| byte.is_ascii_hexdigit())).then_some(given)
}

/// The report of a run that decides its image.
pub fn first_of<'a>(reports: impl Iterator<Item = &'a Run>) -> Option<&'a Run> {
    reports.min_by_key(|run| (run.edition(), id_by_image(run)))
}

/// The id that sets `run` apart from `first`, if it is on another image.
pub fn own_id(first: &Run, run: &Run) -> Option<String> {
    if run.image.mode == ImageMode::Build || run.origin == Origin::Imported {
        return None;
    }
    let is_other = match (&first.image.reference, &run.image.reference) {
        (Some(before), Some(now)) => !public::is_same(before, now),
        _ => {
            let before = first.images();
            run.images().iter().any(|(id, image)| before.get(id).is_some_and(|first| !public::is_same(first, image)))
        }
    };
    is_other.then(|| id_by_image(run))
}
