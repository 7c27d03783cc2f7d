//! What the unit tests share.

use crate::arguments::{Memory, Value};

pub fn buffer(root: usize, start: usize, bytes: usize) -> Value {
    Value::Memory(Memory { handle: root + start, serial: 0, host: None, root, start, bytes, image: None })
}

pub fn number(value: u32) -> Value {
    Value::Bytes(value.to_ne_bytes().into())
}
