//! Keeps every job of a run, and every attempt of it, on the same images.

use super::registry;
use crate::series::{ImageMode, Run};
use crate::spec::{CellSpec, Plan};
use crate::util::text::format::list;
use rayon::prelude::*;
use std::collections::HashMap;

/// Replaces each tag by its digest. Returns a warning for each that the registry did not tell.
pub fn pin_images(plan: &mut Plan) -> Vec<String> {
    // A rerun must keep the images that it had.
    if plan.rerun.is_some() || plan.jobs.is_empty() {
        return Vec::new();
    }
    let mut images = plan.images();
    // A branch's image does not exist yet.
    images.retain(|image| !plan.builds_image(image));
    for cell in &plan.cells {
        // Of several images, the suite may want only some pinned.
        let stays_a_tag =
            cell.image_key.is_some() && cell.settings.image.as_ref().is_some_and(|source| source.pin == Some(false));
        if let Some(image) = cell.image.as_ref().filter(|_| stays_a_tag || cell.settings.recipe.container.is_off()) {
            images.shift_remove(image);
        }
    }
    if plan.container.is_off()
        && let Some(image) = &plan.image.reference
    {
        images.shift_remove(image);
    }
    images.extend(plan.cells.iter().flat_map(CellSpec::own_images).map(|(_, image)| image));

    let answers: Vec<_> =
        Vec::from_iter(images).into_par_iter().map(|image| (image.clone(), registry::pin(image))).collect();
    let mut pins = HashMap::new();
    let mut warnings = Vec::new();
    for (image, answer) in answers {
        match answer {
            Ok(pinned) => _ = pins.insert(image, pinned),
            Err(error) => warnings
                .push(format!("cannot pin {image}, so jobs use the tag and may get different images: {error:#}")),
        }
    }
    let pinned = |image: &String| pins.get(image).unwrap_or(image).clone();
    plan.image.reference = plan.image.reference.as_ref().map(pinned);
    for cell in &mut plan.cells {
        cell.image = cell.image.as_ref().map(pinned);
        cell.replace_own_images(|_, image| Some(pinned(image)));
    }
    warnings
}

/// "Re-run all jobs" plans anew, and by then a tag may name another image. Returns what a person should know.
pub fn keep_first_images(plan: &mut Plan, first: &Run) -> Option<String> {
    let parts: HashMap<&String, _> =
        first.cells.iter().filter_map(|cell| Some((&cell.id, cell.result().setup.parts.as_ref()?))).collect();
    for cell in &mut plan.cells {
        if let Some(parts) = parts.get(&cell.id) {
            cell.replace_own_images(|process, image| Some(parts.images.get(process).unwrap_or(image).clone()));
        }
    }
    if plan.image.mode == ImageMode::Build || plan.images().is_empty() {
        return None;
    }
    let images = first.images();
    for cell in plan.cells.iter_mut().filter(|cell| cell.image.is_some()) {
        if let Some(image) = first.image.reference.as_deref().or(images.get(cell.id.as_str()).copied()) {
            cell.image = Some(image.into());
        }
    }
    plan.image.reference = first.image.reference.clone().or(plan.image.reference.take());
    plan.name_common_image();
    Some(format!("this attempt uses the first one's image, {}", list(plan.images(), 5)))
}
