//! The cells of a history that a selector names.

use crate::series::VariantNames;
use crate::series::selector::{Catalog, CellName, Selectable, Selection, terms};
use crate::util::text;
use crate::verdict::NamedCell;
use anyhow::{Result, bail};
use indexmap::{IndexMap, IndexSet};

/// All that a selector can name. `known` are the suite's variants.
pub fn catalog<'a>(known: &[&'a VariantNames], cells: &'a [NamedCell]) -> Catalog<'a> {
    let mut items: IndexMap<String, Selectable> =
        known.iter().map(|named| (named.id(), Selectable::of(named))).collect();
    for NamedCell { series, name, .. } in cells {
        let undeclared =
            || Selectable { id: series.variant_id(), wider_ids: vec![series.model.clone()], ..Default::default() };
        items.entry(series.variant_id()).or_insert_with(undeclared).display_names.push(name);
    }
    let cell_name =
        |cell: &NamedCell| CellName { variant_id: cell.series.variant_id(), id: cell.id.into(), needs_exact_id: false };
    Catalog::new(items.into_values().collect(), move || cells.iter().map(cell_name).collect())
}

pub fn is_named(selection: &Selection, cell: &NamedCell) -> bool {
    selection.includes(&cell.series.variant_id(), cell.id)
}

/// Each term must name one of `cells`. `what` describes them.
pub fn select<'a>(
    selector: &str,
    known: &[&VariantNames],
    cells: &'a [NamedCell<'a>],
    what: &str,
) -> Result<Vec<&'a NamedCell<'a>>> {
    let catalog = catalog(known, cells);
    for term in terms(selector).iter().filter(|term| !term.starts_with('!')) {
        let selection = catalog.term(term).unwrap_or_default();
        if !cells.iter().any(|cell| is_named(&selection, cell)) {
            let ids: IndexSet<String> = cells.iter().map(|cell| cell.series.variant_id()).collect();
            bail!("`{term}` matches no {what}; {}", text::suggest(term, ids));
        }
    }
    let selection = catalog.select(selector, Selection::default())?;
    let chosen: Vec<&NamedCell> = cells.iter().filter(|cell| is_named(&selection, cell)).collect();
    if chosen.is_empty() {
        bail!("the selector names no {what}; expected ids, patterns or all");
    }
    Ok(chosen)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::series::{Load, Workload};

    #[test]
    fn a_decision_reaches_only_the_cells_that_its_selector_names() {
        let variant =
            |model: &str, tag: &str| VariantNames { model: model.into(), tags: vec![tag.into()], ..Default::default() };
        // The healthy model `c` has the name of a tag of `b`.
        let known = [variant("a", "big"), variant("b", "c"), variant("c", "big")];
        let series =
            known.each_ref().map(|named| named.series(Workload::External { name: "w".into() }, Load::default()));
        let candidates = [
            NamedCell { series: &series[0], id: "a-w", name: "Alpha" },
            NamedCell { series: &series[1], id: "b-w", name: "Beta" },
        ];
        for (selector, expected) in [
            ("all", Some("a-w b-w")),
            ("big", Some("a-w")),
            ("beta", Some("b-w")),
            ("all,!big", Some("b-w")),
            ("c", None),
            ("a,typo", None),
            ("a,!a", None),
            ("", None),
        ] {
            let chosen = select(selector, &known.each_ref(), &candidates, "cell").ok();
            assert_eq!(
                chosen.map(|chosen| Vec::from_iter(chosen.iter().map(|cell| cell.id)).join(" ")).as_deref(),
                expected,
                "{selector}"
            );
        }
    }
}
