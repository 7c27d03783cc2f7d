//! Passes a program-scope `__constant` array as an argument.

use super::tools::{helpers, qualifiers};
use super::{Applied, Offers, Problem, Rewrite, Role};
use crate::launch::{Content, Data, Input, Launch, Original};
use device::driver::Parameter;
use model::data_type::DataType;
use model::path::GLOBAL_RESTRICT;
use model::qualifiers::{AddressSpace, Qualifiers};
use model::refusal::Refusal;
use model::tuning::Requirement::NoCaller;
use source::syntax::Edits;

pub const REWRITE: Rewrite = Rewrite {
    name: "table-argument",
    is_drop_in: false,
    role: Role::Plain,
    cures: &[Problem::Repeated, Problem::Strided],
    requires: &[NoCaller],
    why: "An array at program scope may go through a constant cache that serves one address at a time. An argument does not.",
};

const PASSED: Qualifiers =
    Qualifiers { space: AddressSpace::Global, is_const: true, is_restrict: true, is_volatile: false };

pub fn offer(original: &Original, offers: &mut Offers) -> Result<(), Refusal> {
    for table in &original.tables {
        let (Some((element, data)), name) = (table.content.clone(), table.name.clone()) else { continue };
        let step = offers
            .add(format!("pass {name} as an argument"), move |launch| apply(launch, &name, &element, &data));
        step.on_table(&table.name).label(GLOBAL_RESTRICT.name);
    }
    Ok(())
}

fn apply(launch: Launch, name: &str, element: &DataType, data: &Data) -> Applied {
    let mut launch = qualifiers::prepare_array(launch, name)?;
    let syntax = launch.syntax()?;
    let table = syntax.table(name)?;
    let passed = syntax.fresh_name(&format!("{name}_buffer"));
    let mut edits = Edits::new(&syntax);
    let declaration = match table.row_brackets().as_str() {
        "" => PASSED.declare(&table.type_name(), &passed),
        brackets => format!("__global const {} (*restrict {passed}){brackets}", table.type_name()),
    };
    qualifiers::replace_array(&mut edits, table, &passed, &declaration, PASSED)?;
    helpers::add_kernel_parameter(&mut edits, &syntax, &declaration);

    let parameter = Parameter {
        name: passed,
        type_name: format!("{}*", table.type_name()),
        qualifiers: PASSED,
        access: None,
    };
    let content = Content::Memory { data: data.clone(), image: None };
    let summary = format!("the {} of {name}", data.size());
    launch.inputs.push(Input { is_added: true, ..Input::new(parameter, element.clone(), content, summary) });
    Ok(launch.with_source(edits.apply()?))
}
