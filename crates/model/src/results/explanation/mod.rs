//! Which instruction loads the table on each path: what `explain` prints, and a run stores.

mod class;
mod file;

pub use class::LoadClass;
pub use file::{BuildError, ExplainedKernel, FileExplanation, Resources, SourceLine, SourceLoads};

use base::text::{self, TextTable};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Explanation {
    pub listings: Vec<Listing>,
    /// What could not be shown and why, and how to read the rest.
    pub remarks: Vec<String>,
}

/// The kernels as one tool wrote them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Listing {
    /// A short name, such as `PTX` or `gfx906`.
    pub name: String,
    /// Which tool made the code, to follow the name in a title.
    pub origin: String,
    pub kernels: Vec<KernelLoads>,
}

/// The timed read of one path.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct KernelLoads {
    pub path: String,
    pub address: Address,
    /// The loop holds a store that may alias the table.
    pub alias: bool,
    /// The loads of the table in the read loop, which the compiler may have unrolled.
    pub loads: Vec<Loads>,
    /// A hash of all the kernel's instructions with their operands.
    pub code_hash: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[strum(serialize_all = "kebab-case")]
#[serde(rename_all = "kebab-case")]
pub enum Address {
    /// The compiler can prove that a work-group reads one address.
    Uniform,
    PerLane,
}

/// Every use of one load instruction.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Loads {
    /// It has its cache modifiers, but not its operands.
    pub instruction: String,
    /// Older results files have none for NVIDIA's loads.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub class: Option<LoadClass>,
    pub count: u32,
    /// What all of them together fetch for one work-item.
    pub words: u32,
}

/// One of the four kernels of a path: its address, and whether it has the aliasing store.
type Scenario = (Address, bool);

const SCENARIOS: [Scenario; 4] = [
    (Address::Uniform, false),
    (Address::Uniform, true),
    (Address::PerLane, false),
    (Address::PerLane, true),
];

impl Explanation {
    /// The title and the table of each listing. Those that agree in both but for the name share one.
    pub fn tables(&self) -> Vec<(String, TextTable)> {
        let tables = self.listings.iter().map(|listing| ((&listing.origin, listing.table()), &listing.name));
        let titled =
            |((origin, table), names): (_, Vec<_>)| (format!("{}, {origin}", text::list(&names)), table);
        gather(tables).into_iter().map(titled).collect()
    }

    /// The kind of load on each path, with a column for each set of listings that agree, if there are several.
    pub fn overview(&self) -> Option<TextTable> {
        let kernels = self.listings.iter().flat_map(|listing| &listing.kernels);
        let paths = kernels.map(|kernel| kernel.path.as_str()).unique().collect_vec();
        let keys = [Address::Uniform, Address::PerLane].into_iter().cartesian_product(paths).collect_vec();
        let column = |listing: &Listing| {
            keys.iter().map(|&(address, path)| listing.kinds(path, address)).collect_vec()
        };
        let columns = gather(self.listings.iter().map(|listing| (column(listing), &listing.name)));
        let row = |(at, (address, path)): (usize, &(Address, &str))| {
            let cells = columns.iter().map(|(cells, _)| cells[at].clone());
            [address.to_string(), path.to_string()].into_iter().chain(cells).collect()
        };
        let names = columns.iter().map(|(_, names)| names.iter().join(", "));
        let header = ["address".into(), "path".into()].into_iter().chain(names);
        (self.listings.len() > 1).then(|| TextTable::new(header, keys.iter().enumerate().map(row)))
    }

    /// Which paths come out as the same code, and then the remarks.
    pub fn notes(&self) -> Vec<String> {
        let sentences = self.listings.iter().flat_map(|listing| {
            listing.same_code().into_iter().map(|sentence| (sentence, listing.name.as_str()))
        });
        let notes = gather(sentences)
            .into_iter()
            .map(|(sentence, names)| format!("{}: {sentence}", text::list(&names)));
        notes.chain(self.remarks.iter().cloned()).collect()
    }
}

impl Listing {
    fn table(&self) -> TextTable {
        let by_path = gather(self.kernels.iter().map(|kernel| (kernel.path.as_str(), kernel)));
        let mut rows = Vec::new();
        for (path, kernels) in by_path {
            for address in [Address::Uniform, Address::PerLane] {
                let find = |alias| kernels.iter().find(|kernel| kernel.scenario() == (address, alias));
                let pair = [find(false), find(true)];
                if pair.iter().any(Option::is_some) {
                    let cells = pair.map(|kernel| kernel.map_or("not built".into(), |kernel| kernel.cell()));
                    rows.push([path.into(), address.to_string()].into_iter().chain(cells).collect());
                }
            }
        }
        TextTable::new(["path", "address", "no store in the loop", "with an aliasing store"], rows)
    }

    /// The classes of a path's loads, and what an aliasing store makes of them.
    fn kinds(&self, path: &str, address: Address) -> String {
        let [plain, aliased] = [false, true].map(|alias| {
            let kernel = self
                .kernels
                .iter()
                .find(|kernel| kernel.path == path && kernel.scenario() == (address, alias))?;
            let classes = kernel.loads.iter().filter_map(|loads| loads.class).unique().join(" + ");
            Some(if classes.is_empty() { "unknown".into() } else { classes })
        });
        match (plain, aliased) {
            (Some(plain), Some(aliased)) if plain != aliased => {
                format!("{plain}; {aliased} with an aliasing store")
            }
            (plain, aliased) => plain.or(aliased).unwrap_or("not built".into()),
        }
    }

    /// A sentence for each set of paths whose kernels are equal in every instruction.
    fn same_code(&self) -> Vec<String> {
        let sets = SCENARIOS.into_iter().flat_map(|scenario| {
            let kernels = self.kernels.iter().filter(|kernel| kernel.scenario() == scenario);
            let by_code = gather(kernels.map(|kernel| (&kernel.code_hash, kernel.path.as_str())));
            by_code.into_iter().filter(|(_, paths)| paths.len() > 1).map(move |(_, paths)| (paths, scenario))
        });
        let sentence = |(paths, scenarios): (Vec<&str>, Vec<Scenario>)| {
            format!("{} are the same code {}.", text::list(&paths), circumstances(&scenarios))
        };
        gather(sets).into_iter().map(sentence).collect()
    }
}

impl KernelLoads {
    fn scenario(&self) -> Scenario {
        (self.address, self.alias)
    }

    fn cell(&self) -> String {
        let describe = |loads: &Loads| match &loads.class {
            Some(class) => format!("{class}: {}", loads.instruction),
            None => loads.instruction.clone(),
        };
        match &self.loads[..] {
            [] => "no load found in the loop".into(),
            loads => loads.iter().map(describe).join(" + "),
        }
    }
}

fn circumstances(scenarios: &[Scenario]) -> String {
    let store = |alias| if alias { "with an aliasing store" } else { "with no store in the loop" };
    if scenarios.len() == SCENARIOS.len() {
        return "for either address, with or without an aliasing store".into();
    }
    if let [(_, first), (_, second)] = *scenarios
        && first == second
    {
        return format!("for either address {}", store(first));
    }
    let clause = |(address, aliases): (Address, Vec<bool>)| match aliases[..] {
        [alias] => format!("for a {address} address {}", store(alias)),
        _ => format!("for a {address} address"),
    };
    text::list(&gather(scenarios.iter().copied()).into_iter().map(clause).collect::<Vec<_>>())
}

/// Groups the values by key. Keys and values keep the order in which they first appear.
pub fn gather<K: PartialEq, V>(pairs: impl IntoIterator<Item = (K, V)>) -> Vec<(K, Vec<V>)> {
    let mut groups: Vec<(K, Vec<V>)> = Vec::new();
    for (key, value) in pairs {
        match groups.iter_mut().find(|(known, _)| *known == key) {
            Some((_, values)) => values.push(value),
            None => groups.push((key, vec![value])),
        }
    }
    groups
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each path has one letter for the code of each of its scenarios, or a space for none.
    fn listing(name: &str, paths: &[(&str, &str)]) -> Listing {
        let kernels = paths.iter().flat_map(|&(path, codes)| {
            let built = SCENARIOS.into_iter().zip(codes.chars()).filter(|(_, code)| *code != ' ');
            built.map(move |((address, alias), code)| KernelLoads {
                path: path.into(),
                address,
                alias,
                loads: vec![Loads { instruction: format!("load_{code}"), class: None, count: 8, words: 8 }],
                code_hash: code.into(),
            })
        });
        Listing { name: name.into(), origin: "made up".into(), kernels: kernels.collect() }
    }

    fn notes(paths: &[(&str, &str)]) -> Vec<String> {
        listing("x", paths).same_code()
    }

    #[test]
    fn same_code_is_claimed_only_where_it_holds() {
        assert!(notes(&[("p", "abcd"), ("q", "badc")]).is_empty());
        assert_eq!(
            notes(&[("p", "abcd"), ("q", "abcd"), ("r", "aecf")]),
            [
                "p, q and r are the same code for either address with no store in the loop.",
                "p and q are the same code for either address with an aliasing store."
            ]
        );
        assert_eq!(
            notes(&[("p", "abcd"), ("q", "a cd")]),
            [
                "p and q are the same code for a uniform address with no store in the loop and for a per-lane address."
            ]
        );
    }

    #[test]
    fn listings_that_agree_share_a_note() {
        let paths = [("p", "abcd"), ("q", "abcd")];
        let explanation = Explanation {
            listings: vec![listing("x", &paths), listing("y", &paths)],
            remarks: vec!["End.".into()],
        };
        assert_eq!(
            explanation.notes(),
            [
                "x and y: p and q are the same code for either address, with or without an aliasing store.",
                "End."
            ]
        );
        let stored = serde_json::to_string(&explanation).unwrap();
        assert_eq!(serde_json::from_str::<Explanation>(&stored).unwrap(), explanation);
    }

    #[test]
    fn the_overview_has_a_column_for_each_way_of_loading() {
        use LoadClass::{Scalar, Vector};
        let classed = |name, classes: [LoadClass; 4]| {
            let mut listing = listing(name, &[("p", "abcd")]);
            listing
                .kernels
                .iter_mut()
                .zip(classes)
                .for_each(|(kernel, class)| kernel.loads[0].class = Some(class));
            listing
        };
        let listings = vec![
            classed("x", [Vector; 4]),
            classed("y", [Scalar, Vector, Vector, Vector]),
            classed("z", [Vector; 4]),
        ];
        let explanation = Explanation { listings, remarks: Vec::new() };
        let overview = explanation.overview().unwrap();
        assert_eq!(overview.header, ["address", "path", "x, z", "y"]);
        assert_eq!(overview.rows[0], ["uniform", "p", "vector", "scalar; vector with an aliasing store"]);
        assert_eq!(explanation.tables()[0].0, "x and z, made up");
    }

    #[test]
    fn a_table_shows_only_what_was_built() {
        assert_eq!(listing("x", &[("p", "   d")]).table().rows, [["p", "per-lane", "not built", "load_d"]]);
    }
}
