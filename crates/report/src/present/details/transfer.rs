//! Adds what a route's mapping does, and when a copy repays itself.

use crate::analysis::facts::Facts;
use crate::present::routes::{InPlace, Mapping, mapping};
use base::text::{list, sentence_case};
use itertools::Itertools;
use model::path::{Path, Route};
use model::route::ROUTES;

/// `None` for a route that maps nothing.
pub fn what_mapping_does(facts: &Facts, route: &Path) -> Option<String> {
    route.route().filter(|route| route.is_mapped())?;
    let sentence = match mapping(facts, route) {
        Some(Mapping::CopiesNothing) => {
            "Mapping it copies nothing, so its rate is that of the host's own memcpy."
        }
        Some(Mapping::Copies) => {
            "The driver copies it when it is mapped or unmapped, on top of the host's own memcpy."
        }
        None => "These sizes do not show whether mapping it copies anything.",
    };
    Some(sentence.into())
}

/// Has a sentence on each route that copies nothing, and one on all that do copy.
pub fn reads_in_place(facts: &Facts) -> Vec<String> {
    let mapped = ROUTES.into_iter().filter(|path| path.route().is_some_and(Route::is_mapped));
    let in_place = mapped
        .clone()
        .filter_map(|route| Some(format!("With {}, {}.", route.words, InPlace::of(facts, route)?.clause())));
    let copying = mapped.filter(|route| mapping(facts, route) == Some(Mapping::Copies));
    let copying = copying.map(|route| route.words).collect_vec();
    let not_in_place = (!copying.is_empty()).then(|| {
        sentence_case(&format!(
            "nothing is read in place with {}: the driver keeps a copy on the device.",
            list(&copying)
        ))
    });
    in_place.chain(not_in_place).collect()
}
