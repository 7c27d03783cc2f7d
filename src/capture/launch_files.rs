//! Makes a folder with a launch file of each launch that was recorded.

use super::folder::Folder;
use super::headers::Pruner;
use base::folder::Content;
use device::driver::Sampler;
use itertools::{Itertools, izip};
use model::data_type::DataType;
use protocol::journal::{Kept, Recorded, RecordedUnit, Seen, SeenArgument, Value};
use protocol::refusal::NotRecorded;
use scan::includes::Includes;
use scan::unit::Unit;
use source::linked;
use std::path::{Path, PathBuf};
use std::{fs, io};
use tune::launch::file::{self, Capture, FILE_NAME, FORMAT, LaunchFile, Size};
use tune::launch::{Mirror, data_names, images};

const SOURCE: &str = "kernel.cl";

type Plan = (LaunchFile, Vec<(String, Content)>);

/// Gives each of one kernel's distinct launches its launch file, or says why it has none.
pub fn add(
    seen: &[&Seen],
    total_ns: &[u64],
    recorded: Vec<Result<&Recorded, NotRecorded>>,
    data: &Path,
    folder: &mut Folder,
    pruner: &mut Pruner,
) -> Vec<Result<PathBuf, NotRecorded>> {
    let named = |(launch, recorded): (&&Seen, Result<_, NotRecorded>)| {
        Ok((plan(launch, recorded?, data, pruner)?, folder.name_for(&launch.kernel)))
    };
    let plans: Vec<Result<(Plan, String), NotRecorded>> = seen.iter().zip(recorded).map(named).collect();
    let names = plans.iter().flatten().map(|(_, name)| name.clone()).collect_vec();
    let add = |(launch, &total_ns, planned): (&&Seen, &u64, Result<(Plan, String), NotRecorded>)| {
        let ((mut file, contents), own) = planned?;
        let others = names.iter().filter(|other| **other != own);
        let other_launches = others.map(|name| Path::new("..").join(name).join(FILE_NAME)).collect();
        file.capture = Some(Capture { other_launches, total_ns: Some(total_ns), ..capture(launch, seen) });
        for (name, content) in contents {
            folder.add(&own, &name, content);
        }
        folder.hide_from_git(&own);
        Ok(folder.add(&own, FILE_NAME, Content::Bytes(file.json())))
    };
    izip!(seen, total_ns, plans).map(add).collect()
}

fn capture(launch: &Seen, all: &[&Seen]) -> Capture {
    let names_where = |test: fn(&SeenArgument, &SeenArgument) -> bool| {
        let holds = |&(at, own): &(usize, &SeenArgument)| {
            all.iter().filter_map(|other| other.arguments.get(at)).any(|other| test(own, other))
        };
        launch.arguments.iter().enumerate().filter(holds).map(|(_, own)| own.name.clone()).collect()
    };
    Capture {
        device: launch.device.clone(),
        checks_output: true,
        varying: names_where(|own, other| own.value != other.value),
        aliased: names_where(|own, _| own.is_shared),
        ..Capture::default()
    }
}

fn plan(launch: &Seen, recorded: &Recorded, data: &Path, pruner: &mut Pruner) -> Result<Plan, NotRecorded> {
    let pruned = |unit| Ok(pruner.pruned(read_unit(unit, data)?, Some(&launch.device)));
    let units: io::Result<Vec<_>> = recorded.units.iter().map(pruned).collect();
    let units = units.map_err(|error| NotRecorded::NotWritten(error.to_string()))?;
    let Unit { text, options, includes } = linked::source_of(&units, &launch.kernel);
    let paths = includes.headers.iter().map(|(path, _)| path);
    let mirror = Mirror::new("headers", paths.clone(), &includes.folders);
    // Launches share their data. People edit sources, so each has its own.
    let shared = |kept: &String| Content::Linked(data.join(kept));
    let mut files = vec![(SOURCE.to_owned(), Content::Bytes(text))];
    for (path, text) in includes.headers.iter().unique_by(|(path, _)| path) {
        files.push((mirror.place(path), Content::Bytes(text.clone())));
    }
    for name in mirror.placeholders(paths, &includes.folders) {
        files.push((name, Content::Bytes(Vec::new())));
    }

    let mut arguments = Vec::new();
    for (at, seen) in launch.arguments.iter().enumerate() {
        let mut argument =
            file::Assignment { name: seen.name.clone(), holds: spec(seen)?, ..file::Assignment::default() };
        match recorded.data.iter().find(|(position, _)| *position == at).map(|(_, place)| place) {
            Some(Kept::Own { before, after }) => {
                let [name, name_after] = data_names(at, &seen.name);
                argument.holds += &format!("@{name}");
                // Another process may have dropped data that it shared with this launch.
                let lengths =
                    [before, after].map(|kept| data.join(kept).metadata().ok().map(|file| file.len()));
                argument.bytes = Some(lengths[1].and(lengths[0]).ok_or(NotRecorded::OverLimit)?);
                argument.after = (after != before).then(|| name_after.clone().into());
                files.push((name, shared(before)));
                files.extend((after != before).then(|| (name_after, shared(after))));
            }
            Some(&Kept::Within { argument: owner, offset: 0 }) => {
                argument.holds = format!("same:{}", launch.arguments[owner].name)
            }
            Some(&Kept::Within { argument: owner, offset }) => {
                argument.holds = format!("same:{}+{offset}", launch.arguments[owner].name)
            }
            None => {}
        }
        arguments.push(argument);
    }
    let size = |counts: &Vec<u64>| (!counts.is_empty()).then(|| Size::Counts(counts.clone()));
    let file = LaunchFile {
        format: FORMAT,
        source: SOURCE.into(),
        kernel: Some(launch.kernel.clone()),
        include: includes.folders.iter().map(|folder| mirror.place(folder).into()).unique().collect(),
        build_options: options,
        global: Size::Counts(launch.global.clone()),
        local: size(&launch.local),
        offset: size(&launch.offset),
        arguments,
        ..LaunchFile::default()
    };
    Ok((file, files))
}

fn read_unit(unit: &RecordedUnit, data: &Path) -> io::Result<Unit> {
    let headers = unit.headers.iter().map(|(path, kept)| Ok((path.clone(), fs::read(data.join(kept))?)));
    let includes = Includes { folders: unit.folders.clone(), headers: headers.collect::<io::Result<_>>()? };
    Ok(Unit { text: fs::read(data.join(&unit.source))?, options: unit.options.clone(), includes })
}

/// The argument's SPEC, up to the name of any data file.
fn spec(SeenArgument { name, type_name, value, .. }: &SeenArgument) -> Result<String, NotRecorded> {
    Ok(match *value {
        Value::Unknown => return Err(NotRecorded::UnknownValue(name.clone())),
        Value::Null => "null".into(),
        Value::Buffer(_) => String::new(),
        Value::Local(bytes) => format!("local:{bytes}"),
        Value::Bytes(ref bytes) => {
            let numbers = DataType::built_in(type_name).ok().and_then(|element| element.as_typed(bytes));
            numbers.unwrap_or_else(|| format!("bytes:{}", hex::encode(bytes)))
        }
        Value::Sampler([normalized, addressing, filter]) => {
            images::sampler_spec(Sampler { is_normalized: normalized != 0, addressing, filter })
                .ok_or_else(|| NotRecorded::UnknownSampler(name.clone()))?
        }
        Value::Image { format, size } => images::image_spec(type_name, size, format)
            .ok_or_else(|| NotRecorded::UnknownImage(name.clone()))?,
    })
}
