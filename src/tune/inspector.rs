//! Asks the device's compiler about the user's own types and tables, with kernels added to their source.

use super::compiler::Compiler;
use super::syntax;
use crate::base::units::Bytes;
use crate::driver::{Access, Argument, DriverError, Step, Worker};
use crate::model::data_type::{DataType, Field};
use crate::model::scalar::{Kind, SCALARS};
use itertools::Itertools;
use std::collections::HashMap;

/// How deep structs within structs are followed.
const DEEPEST_NESTING: usize = 8;

pub struct Inspector<'a> {
    worker: &'a mut Worker,
    compiler: &'a Compiler,
    source: &'a str,
    known: HashMap<String, DataType>,
}

impl<'a> Inspector<'a> {
    pub fn new(worker: &'a mut Worker, compiler: &'a Compiler, source: &'a str) -> Self {
        Self { worker, compiler, source, known: HashMap::new() }
    }

    /// What the driver's name for a type stands for. It may be that of a typedef or a struct.
    pub fn element(&mut self, type_name: &str) -> Result<DataType, DriverError> {
        self.nested(if type_name == "void" { "uchar" } else { type_name }, 0)
    }

    /// The sizes of the program-scope `__constant` arrays that are compiled.
    pub fn constant_arrays(&mut self) -> Result<Vec<Bytes>, DriverError> {
        let sizes: Vec<String> =
            syntax::constant_arrays(self.source).iter().map(|name| format!("sizeof({name})")).collect();
        let found = match self.evaluate("", &sizes)? {
            Some(all) => all,
            // One of them is in a branch that is not compiled, so ask for each alone.
            None => {
                sizes.chunks(1).map(|size| self.evaluate("", size)).flatten_ok().flatten_ok().try_collect()?
            }
        };
        Ok(found.into_iter().map(|bytes| Bytes(bytes as u64)).collect())
    }

    fn nested(&mut self, name: &str, depth: usize) -> Result<DataType, DriverError> {
        if let Some(element) = DataType::built_in(name).ok().or_else(|| self.known.get(name).cloned()) {
            return Ok(element);
        }
        let element = match syntax::members(self.source, name) {
            Some(members) if depth < DEEPEST_NESTING => self.structure(name, &members, depth)?,
            _ => self.number(name)?,
        };
        let element = match element {
            Some(element) => element,
            None => {
                let bytes = self.evaluate("", &[format!("sizeof({name})")])?.map_or(1, |sizes| sizes[0]);
                DataType { bytes: bytes.max(1), fields: Vec::new() }
            }
        };
        self.known.insert(name.into(), element.clone());
        Ok(element)
    }

    /// The scalar or vector type behind a typedef. The bytes of -1 / 2 in that type show its kind: all are
    /// zero if it is signed, none if it is unsigned, and those at one end only if it is a float.
    fn number(&mut self, name: &str) -> Result<Option<DataType>, DriverError> {
        let setup = format!("{name} probed_ = ({name})(-1) / ({name})(2);");
        let byte = |index: &str| format!("((uchar *)&probed_)[{index}]");
        let questions = [
            "sizeof(probed_)".into(),
            "vec_step(probed_)".into(),
            byte("0"),
            byte("sizeof(probed_) / vec_step(probed_) - 1"),
        ];
        let Some(&[bytes, step @ 1..=16, first, last]) = self.evaluate(&setup, &questions)?.as_deref() else {
            return Ok(None);
        };
        let kind = match (first, last) {
            (0, 0) => Kind::Signed,
            (1.., 1..) => Kind::Unsigned,
            _ => Kind::Float,
        };
        let is_three = step == 4 && self.evaluate(&setup, &["sizeof(probed_.s3)".into()])?.is_none();
        let scalar = SCALARS.into_iter().find(|scalar| scalar.kind == kind && scalar.bytes * step == bytes);
        Ok(scalar.map(|scalar| DataType::vector(scalar, if is_three { 3 } else { step })))
    }

    fn structure(
        &mut self,
        name: &str,
        members: &[syntax::Member],
        depth: usize,
    ) -> Result<Option<DataType>, DriverError> {
        let mut questions = vec!["sizeof(probed_)".to_owned()];
        for syntax::Member { name, .. } in members {
            questions.push(format!("(char *)&probed_.{name} - (char *)&probed_"));
            questions.push(format!("sizeof(probed_.{name})"));
        }
        let answers = self.evaluate(&format!("{name} probed_;"), &questions)?;
        let Some(&[bytes @ 1..=usize::MAX, ref places @ ..]) = answers.as_deref() else { return Ok(None) };
        let mut fields = Vec::new();
        for (member, &[start, length]) in members.iter().zip(places.as_chunks().0) {
            let inner = self.nested(&member.type_name, depth + 1)?;
            if inner.fields.is_empty() || length % inner.bytes != 0 || start + length > bytes {
                return Ok(None);
            }
            for item in (start..start + length).step_by(inner.bytes) {
                fields
                    .extend(inner.fields.iter().map(|&field| Field { offset: item + field.offset, ..field }));
            }
        }
        Ok(Some(DataType { bytes, fields }))
    }

    /// The values of C expressions after the statement `setup`; `None` if they do not compile.
    fn evaluate(&mut self, setup: &str, expressions: &[String]) -> Result<Option<Vec<usize>>, DriverError> {
        if expressions.is_empty() {
            return Ok(Some(Vec::new()));
        }
        let store = |(index, expression)| format!("answers_[{index}] = {expression};\n");
        let stores: String = expressions.iter().enumerate().map(store).collect();
        let text = format!(
            "{}\n\n__kernel void clmembench_probe(__global uint *answers_) {{\n{setup}\n{stores}}}",
            self.source
        );
        let program = match self.compiler.build(self.worker, &text) {
            Err(DriverError::BuildFailed { .. }) => return Ok(None),
            built => built?.id,
        };
        let kernel = self.worker.kernel(program, "clmembench_probe")?.id;
        let count = expressions.len() as u64;
        let answers = self.worker.buffer(Bytes(4 * count), Access::ReadWrite)?;
        let arguments = vec![Argument::Memory(answers)];
        self.worker.run_steps(vec![Step::Launch { kernel, arguments, global: vec![1], local: None }])?;
        Ok(Some(self.worker.read_words(answers, count)?.into_iter().map(|word| word as usize).collect()))
    }
}
