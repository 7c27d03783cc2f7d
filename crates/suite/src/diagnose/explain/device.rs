//! Builds the timed kernels on a device, and explains the binaries that its driver gives back.

use super::listings::omissions;
use super::{SEED, cases, from_binaries, is_readable};
use crate::workload::{Target, Workload};
use device::driver::DriverError;
use device::engine::Connection;
use model::results::explanation::Explanation;
use std::collections::HashMap;

/// Gives the explanation, and whether the driver failed on some kernel.
pub fn explain(mut connection: Connection) -> Result<(Explanation, bool), DriverError> {
    let target = Target::as_stated(connection.found.device.clone(), connection.traits()?);
    let mut built = HashMap::new();
    let (mut binaries, mut omitted) = (Vec::new(), Vec::new());
    for case in cases() {
        let binary = Workload::with_first_shape(case, &target, SEED).and_then(|workload| {
            let program = built.entry(workload.timed().program.clone());
            let binary = program.or_insert_with_key(|program| {
                connection.ask(|worker| {
                    let built = worker.build(&program.source(), &program.options())?;
                    worker.binary(built.id)
                })
            });
            binary.clone().map_err(|error| error.to_string())
        });
        match binary {
            Ok(binary) => binaries.push((case, binary)),
            Err(reason) => omitted.push((case, reason)),
        }
        if matches!(&binaries[..], [(_, first)] if !is_readable(first)) {
            break;
        }
    }
    let mut explanation = from_binaries(&binaries);
    explanation.remarks.extend(omissions("The device", omitted));
    let recovered = connection.recovered.iter().map(|(outcome, cause)| format!("{outcome}: {cause}."));
    explanation.remarks.extend(recovered);
    Ok((explanation, !connection.recovered.is_empty() || built.values().any(Result::is_err)))
}
