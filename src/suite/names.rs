//! What a variant is called, and which earlier names lead to it.

use super::at::At;
use super::loaded::Variant;
use super::raw::{Model, RawVariant};
use crate::series::VariantNames;
use crate::series::axes::{self, Axes, BACKEND};
use crate::util::text::flexible::Labels;
use crate::util::text::format::list;
use anyhow::Result;

fn labelled(name: &str, variant: Option<&RawVariant>) -> String {
    let Some(variant) = variant else { return name.trim().into() };
    let label = variant.label.clone().unwrap_or_else(|| variant.suffix.replace('-', " ").trim().to_uppercase());
    format!("{name} {label}").trim().to_string()
}

fn listed(labels: Option<&Labels>) -> Vec<String> {
    labels.map(|labels| labels.0.clone()).unwrap_or_default()
}

/// The earlier ids and display names, less any axes.
fn former_names(model: &Model, variant: Option<&RawVariant>) -> Vec<String> {
    let suffix = variant.map_or("", |variant| &variant.suffix);
    let former_models = listed(model.formerly.as_ref());
    let display = model.name.as_ref().unwrap_or(&model.id);
    let mut former: Vec<String> =
        former_models.iter().flat_map(|old| [format!("{old}{suffix}"), labelled(old, variant)]).collect();
    for old in listed(variant.and_then(|variant| variant.formerly.as_ref())) {
        if old.starts_with('-') {
            former.extend([&model.id, display].into_iter().chain(&former_models).map(|stem| format!("{stem}{old}")));
        } else {
            former.push(old);
        }
    }
    former.dedup();
    former
}

fn dashboard_name(model: &Model, variant: Option<&RawVariant>) -> Option<String> {
    let own = variant.and_then(|variant| variant.dashboard_name.clone());
    own.or(model.dashboard_name.as_deref().map(|name| labelled(name, variant)))
}

pub fn name(backend: &str, model: &Model, variant: Option<&RawVariant>, axes: Axes) -> VariantNames {
    let ending = axes::suffix(&axes);
    let words: String = axes::words(&axes).iter().map(|word| format!(" {word}")).collect();
    VariantNames {
        backend: axes.get(BACKEND).map_or(backend, String::as_str).into(),
        model: model.id.clone(),
        variant: format!("{}{ending}", variant.map_or("", |variant| &variant.suffix)),
        name: labelled(model.name.as_ref().unwrap_or(&model.id), variant) + &words,
        dashboard_name: dashboard_name(model, variant).map(|name| name + &words),
        former: former_names(model, variant).into_iter().map(|old| old + &ending).collect(),
        axes,
        ..Default::default()
    }
}

/// Gives a name from before an axis was added to the one combination that can continue it.
pub fn assign_former_names(
    model: &Model,
    variant: Option<&RawVariant>,
    combinations: &mut [Variant],
    at: &At,
) -> Result<()> {
    if combinations.iter().all(|combination| combination.named.axes.is_empty()) {
        return Ok(());
    }
    let former = former_names(model, variant);
    if let [only] = combinations {
        only.named.former.extend(former.clone());
        only.named.dashboard_name = dashboard_name(model, variant);
    }
    for old in former.into_iter().chain(listed(model.formerly.as_ref())) {
        let mut heirs: Vec<_> = combinations.iter_mut().filter(|heir| heir.named.has_more_axes_than(&old)).collect();
        match heirs.as_mut_slice() {
            [] => {}
            [heir] if heir.named.former.contains(&old) => {}
            [heir] => heir.named.former.push(old),
            several => {
                let ids = list(several.iter().map(|heir| heir.named.id()), 3);
                return Err(at.key("formerly").error(format!(
                    "`{old}` could continue as any of {ids}; give `formerly` to an override whose `where` fits just one"
                )));
            }
        }
    }
    Ok(())
}
