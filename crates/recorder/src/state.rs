//! What is known of the program's objects. A driver reuses a handle, so making an object replaces its entry.

use crate::api::Handle;
use crate::arguments::{Memory, Value};
use crate::cl::OwnEvent;
use crate::definition::{Definition, Descriptions, Kernel};
use crate::habits::Habits;
use crate::lock::{Guard, SpinLock};
use crate::recipe::Recipe;
use crate::twins::Twins;
use protocol::refusal::Refusal;
use std::collections::HashMap;
use std::sync::{Arc, LazyLock};

type Map<T> = HashMap<Handle, T, foldhash::fast::FixedState>;

#[derive(Default)]
pub struct State {
    pub programs: Map<Program>,
    pub kernels: Map<Kernel>,
    pub memories: Map<Memory>,
    /// These queues profile only because we asked.
    pub queues: Map<Queue>,
    pub samplers: Map<Value>,
    pub stand_ins: Map<StandIn>,
    pub contexts: Map<Context>,
    pub habits: Habits,
}

pub struct Program {
    pub recipe: Result<Arc<Recipe>, Refusal>,
    pub definitions: HashMap<String, Arc<Definition>>,
    /// A second build gives these, if the driver does not describe this one.
    pub descriptions: Option<Arc<Descriptions>>,
}

pub struct Queue {
    /// These are the properties that the program gave.
    pub given: Vec<u64>,
    /// Whether profiling is off but for the commands that we time.
    pub is_switched: bool,
}

pub struct Context {
    /// How many the program holds.
    pub references: u32,
    pub twins: Vec<Arc<Twins>>,
}

pub struct StandIn {
    pub launch: Arc<OwnEvent>,
    /// How many the program holds.
    pub references: u32,
}

impl Program {
    pub fn new(recipe: Result<Arc<Recipe>, Refusal>) -> Self {
        Self { recipe, definitions: HashMap::new(), descriptions: None }
    }
}

static STATE: LazyLock<SpinLock<State>> = LazyLock::new(|| SpinLock::new(State::default()));

#[inline(always)]
pub fn lock() -> Guard<'static, State> {
    STATE.lock()
}

pub fn is_locked() -> bool {
    STATE.is_locked()
}

pub fn recipe_of(program: Handle) -> Result<Arc<Recipe>, Refusal> {
    lock().programs.get(&program).map_or(Err(Refusal::Binary), |known| known.recipe.clone())
}
