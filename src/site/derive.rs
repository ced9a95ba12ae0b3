//! Writes the derived files. Going on from a checkpoint and rebuilding from nothing give the same bytes.

use super::checkpoint::{self, Checkpoint};
use super::manifest::{self, Derived, Manifest, STATE_FOLDER};
use super::pages::{Pages, Unsound};
use super::resume::{Resumed, Resumer, strays_path};
use crate::dashboard;
use crate::history::storage::Folder;
use crate::history::{Step, Store, Timeline};
use crate::series::RunOrder;
use anyhow::Result;
use std::collections::{BTreeMap, HashSet};

/// Replays one suite from a checkpoint, and returns its final state. `newest` is the state that this replaces.
fn replay(
    folder: &Folder,
    manifest: &mut Manifest,
    suite: &str,
    timeline: &Timeline,
    mut state: Checkpoint,
    newest: Option<&Checkpoint>,
) -> Result<Checkpoint> {
    let mut pages = Pages::new(folder, state.pages.clone());
    let all_runs = state.runs + timeline.runs(suite).len();
    if let Some(newest) = newest {
        pages.rewind_from(&newest.pages)?;
    }
    let mut checkpoints = manifest.suites.remove(suite).unwrap_or_default().checkpoints;
    checkpoints.retain(|runs, _| {
        let is_kept = *runs <= state.runs && checkpoint::is_kept(*runs, all_runs);
        if !is_kept {
            manifest.remove_file(folder, &checkpoint::path(suite, *runs));
        }
        is_kept
    });
    timeline.walk(suite, None, |step| {
        match step {
            Step::Own { run, is_withdrawn: false } => state.declared.absorb(run),
            Step::Own { run, is_withdrawn: true } => state.declared.absorb_withdrawn(run),
            Step::Event(event) => pages.add(state.take_in(event))?,
            Step::After(run) => {
                state.runs += 1;
                if checkpoint::is_kept(state.runs, all_runs) {
                    state.pages = pages.ends();
                    manifest.write_file(folder, &checkpoint::path(suite, state.runs), &checkpoint::pack(&state)?)?;
                    checkpoints.insert(state.runs, run.clone());
                }
            }
        }
        Ok(())
    })?;
    // The pages go first, so that a summary never names one that is not there.
    let derived = Derived { checkpoints, page_bytes: pages.finish()?, is_shown: state.dashboard.is_shown() };
    if !state.dashboard.is_empty() {
        for (path, text) in state.dashboard.files(suite, &state.suite_state) {
            manifest.write_file(folder, &path, text.as_bytes())?;
        }
    }
    manifest.suites.insert(suite.into(), derived);
    Ok(state)
}

fn finish(store: &Store, mut manifest: Manifest) -> Result<Manifest> {
    let shown = manifest.suites.iter().filter(|(_, derived)| derived.is_shown).map(|(suite, _)| suite);
    let (path, text) = dashboard::index_file(shown, store.entries.len());
    manifest.write_file(&store.folder, &path, text.as_bytes())?;
    manifest.history = store.digest();
    store.folder.write(manifest::PATH, &serde_json::to_vec(&manifest)?, false)?;
    Ok(manifest)
}

/// Takes in new records. `touched` holds the earliest run of each suite that they bear on, or none for an acceptance of
/// its newest. None means that this cannot be done short of a rebuild.
pub fn update(
    store: &Store,
    mut manifest: Manifest,
    touched: &BTreeMap<String, Option<RunOrder>>,
) -> Result<Option<Manifest>> {
    for (suite, from) in touched {
        let resumer = Resumer { store, manifest: &manifest };
        let Some(Resumed { checkpoint, newest, mut timeline }) = resumer.resume(suite, from.as_ref(), None)? else {
            return Ok(None);
        };
        if !timeline.strays.is_empty() {
            let Some(mut strays) = resumer.strays()? else { return Ok(None) };
            strays.append(&mut timeline.strays);
            manifest.write_file(&store.folder, &strays_path(), &checkpoint::pack(&strays)?)?;
        }
        let state = match replay(&store.folder, &mut manifest, suite, &timeline, checkpoint, newest.as_ref()) {
            Err(error) if error.is::<Unsound>() => return Ok(None),
            state => state?,
        };
        if let Some(newest) = newest {
            let pages: HashSet<String> = state.dashboard.page_paths(suite).into_iter().collect();
            for path in newest.dashboard.page_paths(suite).iter().filter(|path| !pages.contains(*path)) {
                store.folder.remove(path);
            }
        }
    }
    finish(store, manifest).map(Some)
}

pub fn rebuild(store: &Store, timeline: &Timeline) -> Result<Manifest> {
    let folder = &*store.folder;
    // Until this is done, nothing derived may be trusted.
    folder.remove(manifest::PATH);
    let mut manifest = Manifest::new(timeline.damaged.clone());
    let mut pages = HashSet::new();
    manifest.moves = timeline.moves();
    manifest.history_bytes = store.bytes();
    manifest.write_file(folder, &strays_path(), &checkpoint::pack(&timeline.strays)?)?;
    for suite in timeline.suites() {
        let state = replay(folder, &mut manifest, suite, timeline, Checkpoint::new(&timeline.declared(suite)), None)?;
        pages.extend(state.dashboard.page_paths(suite));
    }
    remove_outdated(folder, |path| manifest.lists(path) || pages.contains(path) || path == dashboard::INDEX_DATA)?;
    finish(store, manifest)
}

/// Removes derived files of earlier layouts and of series that are gone, knowing them by how they start.
fn remove_outdated(folder: &Folder, is_current: impl Fn(&str) -> bool) -> Result<()> {
    let starts: [&[u8]; 6] =
        [b"add(", b"benchgrid.add(", br#"{"version":1,"table""#, b"\x1f\x8b", b"<svg xmlns", b"<feed xmlns"];
    for name in ["view/data", STATE_FOLDER, "view/badges", "view/feeds"] {
        let mut outdated = folder.list(name)?;
        outdated.retain(|path| !is_current(path));
        folder.bring(outdated.iter().map(String::as_str))?;
        for path in outdated {
            if std::fs::read(folder.root.join(&path))
                .is_ok_and(|bytes| starts.iter().any(|start| bytes.starts_with(start)))
            {
                folder.remove(&path);
            }
        }
    }
    Ok(())
}
