//! What the user asks for, before any device is involved.

use super::declared::only_kernel;
use super::file::{LaunchFile, Size};
use super::{Params, sizes, spec};
use base::Usage;
use scan::includes::Includes;
use source::Source;
use source::limits::SourceError;
use source::preprocess::Preprocessed;
use source::syntax::Syntax;
use std::path::PathBuf;

/// A launch with its source read, and all checked that needs no device.
pub struct TuneRequest {
    pub(super) described: LaunchFile,
    pub(super) source: Source,
    pub(super) params: Params,
}

impl TuneRequest {
    pub fn new(described: LaunchFile) -> Result<Self, Usage> {
        let source = described.read_source(&described.defines)?;
        if let Err(SourceError::PastLimit(why)) = Preprocessed::of(&source) {
            return Err(Usage(format!(
                "{} is past a limit: {why}. Give a file with only the kernel and what it needs",
                source.name()
            )));
        }
        let params = Params::of(&described)?;
        for (flag, size) in [("--global", Some(&described.global)), ("--local", described.local.as_ref())] {
            if let Some(Size::Typed(typed)) = size {
                sizes::refuse_thousands(flag, typed, &source.files[0].text)?;
            }
        }
        params.sizes(&params.first()).map_err(Usage)?;
        Ok(Self { source, params, described })
    }

    /// The source, the headers and the data that it may read.
    pub fn files(&self) -> Vec<PathBuf> {
        let Source { files, compiler, .. } = &self.source;
        let headers = Includes::of(files[0].saved.as_bytes(), &compiler.header_folders).headers;
        let mut all = vec![self.described.source.clone()];
        all.extend(headers.into_iter().map(|(path, _)| path));
        for argument in &self.described.arguments {
            all.extend(argument.holds.split_once('@').map(|(_, file)| spec::data_path(file.trim())));
            all.extend(argument.after.clone());
        }
        all
    }

    /// `None` unless the source alone shows which kernel is meant, and which of its branches are compiled.
    pub fn syntax_on_any_device(&self) -> Option<Syntax> {
        let source = Source { defines: self.params.first(), ..self.source.clone() };
        let text = Preprocessed::of(&source).ok().filter(|text| text.conditions.open.is_empty())?;
        Syntax::of(&source, &self.described.kernel.clone().or_else(|| only_kernel(&text))?).ok()
    }

    pub fn captured_device(&self) -> Option<&str> {
        Some(&self.described.capture.as_ref()?.device)
    }
}
