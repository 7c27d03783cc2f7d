//! Asks the device's compiler about the user's own types and tables, with kernels added to their source.

use base::units::Bytes;
use device::driver::{Access, Argument, DriverError, MemoryId, QueueCommand, Worker};
use itertools::Itertools;
use model::data_type::{DataType, Field};
use model::layout::Pieces;
use model::scalar::{Kind, SCALARS};
use source::Source;
use source::preprocess::Preprocessed;
use source::syntax::{Member, Syntax};
use std::collections::HashMap;

/// How deep structs within structs are followed.
const DEEPEST_NESTING: usize = 8;
/// Each costs a build. What is left is guessed, and a wrong guess can switch off no check.
const MOST_ROUNDS_OF_QUESTIONS: usize = 8;
const MOST_SINGLE_QUESTIONS: usize = 8;

pub struct Inspector<'a> {
    worker: &'a mut Worker,
    source: &'a Source,
    syntax: Option<&'a Syntax>,
    known: HashMap<String, DataType>,
}

/// Asks the compiler about the source's conditions, so that our preprocessor takes the same branches. Its answers may
/// lead to more conditions.
pub fn learn_conditions(worker: &mut Worker, source: &mut Source) -> Result<(), DriverError> {
    for _ in 0..MOST_ROUNDS_OF_QUESTIONS {
        let open = Preprocessed::open_conditions(source);
        if open.is_empty() {
            break;
        }
        let store =
            |(index, question): (usize, &String)| format!("#if {question}\nanswers_[{index}] = 1;\n#endif\n");
        let stores: String = open.keys().enumerate().map(store).collect();
        let count = open.len() as u64;
        match probe(worker, source, "", &stores, Bytes(4 * count))? {
            Some(answers) => {
                let answers = worker.read_words(answers, count)?.into_iter().map(|word| word != 0);
                source.answers.extend(open.into_keys().zip(answers));
            }
            // A condition that does not compile is in a branch that only we have taken, or fails the user's build too.
            None => {
                for (question, guess) in open.into_iter().take(MOST_SINGLE_QUESTIONS) {
                    let answer = probe(worker, source, "", &store((0, &question)), Bytes(4))?;
                    let answer = answer.map(|answer| worker.read_words(answer, 1)).transpose()?;
                    source.answers.insert(question, answer.map_or(guess, |words| words[0] != 0));
                }
            }
        }
    }
    Ok(())
}

/// `None` if the compiler cannot be asked.
pub fn is_defined(worker: &mut Worker, source: &Source, name: &str) -> Result<Option<bool>, DriverError> {
    let answer = probe(worker, source, "", &format!("#ifdef {name}\nanswers_[0] = 1;\n#endif\n"), Bytes(4))?;
    answer.map(|answer| Ok(worker.read_words(answer, 1)?[0] != 0)).transpose()
}

/// Runs `statements` once after `code`, and gives the zeroed buffer `answers_` as they leave it. `None` if they do not compile.
fn probe(
    worker: &mut Worker,
    source: &Source,
    code: &str,
    statements: &str,
    bytes: Bytes,
) -> Result<Option<MemoryId>, DriverError> {
    let text =
        format!("{code}\n\n__kernel void clmembench_probe(__global uint *answers_) {{\n{statements}}}");
    let program = match worker.build(&source.program(&text), &source.compiler.options) {
        Err(DriverError::BuildFailed { .. }) => return Ok(None),
        built => built?.id,
    };
    let kernel = worker.kernel(program, "clmembench_probe")?.id;
    let answers = worker.buffer_with(&vec![0; bytes.0 as usize], Access::ReadWrite)?;
    let arguments = vec![Argument::Memory(answers)];
    worker.run_steps(vec![QueueCommand::Launch {
        kernel,
        arguments,
        global: vec![1],
        offset: None,
        local: None,
    }])?;
    Ok(Some(answers))
}

impl<'a> Inspector<'a> {
    pub fn new(worker: &'a mut Worker, source: &'a Source, syntax: Option<&'a Syntax>) -> Self {
        Self { worker, source, syntax, known: HashMap::new() }
    }

    /// What the driver's name for a type stands for. It may be that of a typedef or a struct.
    pub fn element(&mut self, type_name: &str) -> Result<DataType, DriverError> {
        self.nested(if type_name == "void" { "uchar" } else { type_name }, 0)
    }

    /// The sizes of these types or arrays, after the statements `setup`. `None` if they do not compile.
    pub fn sizes(&mut self, setup: &str, names: &[String]) -> Result<Option<Vec<Bytes>>, DriverError> {
        let sizes =
            self.evaluate(setup, &names.iter().map(|name| format!("sizeof({name})")).collect_vec())?;
        Ok(sizes.map(|sizes| sizes.into_iter().map(|size| Bytes(size as u64)).collect()))
    }

    /// What these `__constant` arrays hold, one after another.
    pub fn contents(&mut self, arrays: &[(&str, Bytes)]) -> Result<Option<Vec<u8>>, DriverError> {
        let mut copies = String::new();
        let mut total = 0;
        for (name, bytes) in arrays {
            copies += &format!(
                "for (uint i_ = 0; i_ < sizeof({name}); i_++) ((__global uchar *)answers_)[{total} + i_] = ((__constant uchar *){name})[i_];\n"
            );
            total += bytes.0;
        }
        if total == 0 {
            return Ok(None);
        }
        let answers = probe(self.worker, self.source, &self.source.code(), &copies, Bytes(total))?;
        answers.map(|answers| self.worker.read(answers, Bytes(total))).transpose()
    }

    fn nested(&mut self, name: &str, depth: usize) -> Result<DataType, DriverError> {
        if let Some(element) = DataType::built_in(name).ok().or_else(|| self.known.get(name).cloned()) {
            return Ok(element);
        }
        if let Some(aliased) =
            self.syntax.and_then(|syntax| syntax.alias(name)).filter(|_| depth < DEEPEST_NESTING)
        {
            return self.nested(&aliased, depth + 1);
        }
        let element = match self.syntax.and_then(|syntax| syntax.members(name)) {
            Some(members) if depth < DEEPEST_NESTING => self.structure(name, &members, depth)?,
            _ => self.number(name)?,
        };
        let element = match element {
            Some(element) => element,
            None => {
                let bytes = self.evaluate("", &[format!("sizeof({name})")])?.map_or(1, |sizes| sizes[0]);
                DataType::opaque(bytes.max(1))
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
        members: &[Member],
        depth: usize,
    ) -> Result<Option<DataType>, DriverError> {
        let mut questions = vec!["sizeof(probed_)".to_owned()];
        for Member { name, .. } in members {
            questions.push(format!("(char *)&probed_.{name} - (char *)&probed_"));
            questions.push(format!("sizeof(probed_.{name})"));
        }
        let answers = self.evaluate(&format!("{name} probed_;"), &questions)?;
        let Some(&[bytes @ 1..=usize::MAX, ref places @ ..]) = answers.as_deref() else { return Ok(None) };
        let mut fields = Vec::new();
        let mut pieces = Vec::new();
        for (member, &[start, length]) in members.iter().zip(places.as_chunks().0) {
            let inner = self.nested(&member.type_name, depth + 1)?;
            if inner.fields.is_empty() || length % inner.bytes != 0 || start + length > bytes {
                return Ok(None);
            }
            pieces.push(Pieces { offset: start, bytes: inner.bytes, count: length / inner.bytes });
            for item in (start..start + length).step_by(inner.bytes) {
                fields
                    .extend(inner.fields.iter().map(|&field| Field { offset: item + field.offset, ..field }));
            }
        }
        Ok(Some(DataType { bytes, fields, members: pieces }))
    }

    /// The values of C expressions after the statement `setup`; `None` if they do not compile.
    fn evaluate(&mut self, setup: &str, expressions: &[String]) -> Result<Option<Vec<usize>>, DriverError> {
        if expressions.is_empty() {
            return Ok(Some(Vec::new()));
        }
        let store = |(index, expression)| format!("answers_[{index}] = {expression};\n");
        let stores: String = expressions.iter().enumerate().map(store).collect();
        let count = expressions.len() as u64;
        let answers = probe(
            self.worker,
            self.source,
            &self.source.code(),
            &format!("{setup}\n{stores}"),
            Bytes(4 * count),
        )?;
        let words = answers.map(|answers| self.worker.read_words(answers, count)).transpose()?;
        Ok(words.map(|words| words.into_iter().map(|word| word as usize).collect()))
    }
}
