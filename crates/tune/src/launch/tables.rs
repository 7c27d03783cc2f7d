//! The arrays that a source declares, with the sizes that the compiler gives them.

use super::inputs::Data;
use super::inspector::Inspector;
use base::units::Bytes;
use device::driver::DriverError;
use itertools::Itertools;
use model::data_type::DataType;
use source::syntax::{Field, Node, Syntax, Variable};

/// A `__constant` array at program scope.
#[derive(Clone)]
pub struct Table {
    pub name: String,
    pub bytes: Bytes,
    /// What it holds, if the kernel reads it.
    pub content: Option<(DataType, Data)>,
}

pub fn tables(syntax: &Syntax, inspector: &mut Inspector) -> Result<Vec<Table>, DriverError> {
    let arrays = syntax.constant_arrays();
    let sizes = inspector.sizes("", &arrays.iter().map(|array| array.name().into()).collect_vec())?;
    let arrays = arrays.into_iter().zip(sizes.unwrap_or_default()).collect_vec();
    let is_read = |array: &Variable| !array.uses().is_empty();
    let read = arrays.iter().filter(|(array, _)| is_read(array)).map(|(array, bytes)| (array.name(), *bytes));
    let contents = inspector.contents(&read.collect_vec())?.unwrap_or_default();
    let mut rest = &contents[..];
    let mut tables = Vec::new();
    for (array, bytes) in arrays {
        let content = match is_read(&array).then(|| rest.split_off(..bytes.0 as usize)).flatten() {
            Some(data) => Some((inspector.element(&array.type_name())?, Data::new(data.into()))),
            None => None,
        };
        tables.push(Table { name: array.name().into(), bytes, content });
    }
    Ok(tables)
}

/// The kernel's own variables in `__local` memory, with their sizes. `None` if those cannot be found.
pub fn local_arrays(
    syntax: &Syntax,
    inspector: &mut Inspector,
) -> Result<Option<Vec<(String, Bytes)>>, DriverError> {
    let variables = syntax.local_variables();
    let sizes = variables
        .iter()
        .flat_map(|each| each.dimensions())
        .filter_map(|brackets| brackets.field(Field::Size));
    // A size may name a constant of the kernel's own.
    let named = Node::ingredients(sizes)
        .into_iter()
        .filter_map(Node::variable)
        .filter(|each| each.declaration.function().is_some());
    let declarations = named.chain(variables.clone()).map(|each| each.declaration.tokens());
    let setup = declarations
        .sorted_by_key(|tokens| tokens.start)
        .dedup()
        .map(|tokens| syntax.expanded(tokens))
        .join("\n");
    let names = variables.iter().map(|each| each.name().to_owned()).collect_vec();
    Ok(inspector.sizes(&setup, &names)?.map(|sizes| names.into_iter().zip(sizes).collect()))
}
