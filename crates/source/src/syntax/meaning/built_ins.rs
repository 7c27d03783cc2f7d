//! The one table of OpenCL C's built-in functions: what each gives, and what it does.

use super::{Numeric, Shape, Type};
use itertools::Itertools;
use model::scalar::Kind;
use std::collections::HashMap;
use std::sync::LazyLock;

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Effects: u16 {
        /// It reads through a pointer or a subscript, or a variable that other work-items can change.
        const LOADS = 1;
        const STORES = 1 << 1;
        /// It changes a private variable.
        const ASSIGNS = 1 << 2;
        /// It waits for its whole group.
        const BARRIER = 1 << 3;
        /// It may make other work-items' stores visible.
        const FENCE = 1 << 4;
        /// It depends on how work-items are grouped.
        const GROUP = 1 << 5;
        /// It may depend on which work-items run in step.
        const LANES = 1 << 6;
        /// Its value may differ within a group, even for the same arguments.
        const VARIES = 1 << 7;
        const BY_GROUP = 1 << 8;
        /// It reaches only the element that its first argument points to.
        const ATOMIC = 1 << 9;
        /// It stores only through its last argument.
        const SECOND_RESULT = 1 << 10;
    }
}

impl Effects {
    pub(super) const UNKNOWN: Self = Self::all().difference(Self::ATOMIC).difference(Self::SECOND_RESULT);
    /// To evaluate something with one of these twice is not the same as to do so once.
    pub(super) const LASTING: Self =
        Self::STORES.union(Self::ASSIGNS).union(Self::BARRIER).union(Self::FENCE);
}

#[derive(Clone, Copy)]
pub struct BuiltIn {
    gives: Gives,
    pub effects: Effects,
}

#[derive(Clone, Copy)]
enum Gives {
    Nothing,
    Unknown,
    Always(&'static str),
    /// The type is in the name, as in `convert_int4_sat`.
    Named,
    /// The one type of its arguments, of which some may be scalars beside a vector.
    Arguments,
    /// The same goes for its floats, and its other arguments do not count.
    Floats,
    /// It is one component of that.
    OneFloat,
    Promoted,
    First,
    Unsigned,
    Test,
    /// The last argument points to it. A number in the name is its lanes.
    Loaded,
    LoadedHalves,
    /// The first argument points to it.
    Old,
}

const NONE: Effects = Effects::empty();
const PLACE_IN_GROUP: Effects = Effects::VARIES.union(Effects::GROUP);
const UPDATE: Effects = Effects::LOADS.union(Effects::STORES).union(Effects::VARIES).union(Effects::ATOMIC);
const BARRIER: Effects = Effects::BARRIER.union(Effects::FENCE).union(Effects::GROUP);
const COPY: Effects = BARRIER.union(Effects::LOADS).union(Effects::STORES).union(Effects::VARIES);

/// A `*` stands for any ending. Whatever is not here has every effect, so functions of sub-groups need no row.
const TABLE: &[(Gives, Effects, &str)] = &[
    (Gives::Always("size_t"), Effects::VARIES, "get_global_id get_global_linear_id"),
    (Gives::Always("size_t"), PLACE_IN_GROUP, "get_local_id get_local_linear_id"),
    (Gives::Always("size_t"), Effects::BY_GROUP.union(Effects::GROUP), "get_group_id"),
    (Gives::Always("size_t"), Effects::GROUP, "get_local_size get_enqueued_local_size get_num_groups"),
    (Gives::Always("size_t"), NONE, "get_global_size get_global_offset get_image_array_size"),
    (Gives::Always("uint"), NONE, "get_work_dim"),
    (Gives::Nothing, BARRIER, "barrier work_group_barrier wait_group_events"),
    (Gives::Nothing, Effects::FENCE, "mem_fence read_mem_fence write_mem_fence atomic_work_item_fence"),
    (Gives::Unknown, COPY, "async_work_group_copy async_work_group_strided_copy"),
    (Gives::Nothing, NONE, "prefetch"),
    (
        Gives::Old,
        UPDATE,
        "atomic_add atomic_sub atomic_inc atomic_dec atomic_min atomic_max atomic_and atomic_or atomic_xor atomic_xchg \
         atomic_cmpxchg atom_add atom_sub atom_inc atom_dec atom_min atom_max atom_and atom_or atom_xor atom_xchg \
         atom_cmpxchg",
    ),
    (
        Gives::Unknown,
        UPDATE.union(Effects::FENCE),
        "atomic_init atomic_load* atomic_store* atomic_exchange* atomic_compare_exchange_* atomic_fetch_* atomic_flag_*",
    ),
    (Gives::LoadedHalves, Effects::LOADS, "vload_half* vloada_half*"),
    (Gives::Loaded, Effects::LOADS, "vload2 vload3 vload4 vload8 vload16"),
    (Gives::Nothing, Effects::STORES, "vstore2 vstore3 vstore4 vstore8 vstore16 vstore_half* vstorea_half*"),
    (Gives::Always("float4"), Effects::LOADS, "read_imagef"),
    (Gives::Always("half4"), Effects::LOADS, "read_imageh"),
    (Gives::Always("int4"), Effects::LOADS, "read_imagei"),
    (Gives::Always("uint4"), Effects::LOADS, "read_imageui"),
    (Gives::Nothing, Effects::STORES, "write_imagef write_imageh write_imagei write_imageui"),
    (Gives::Always("int"), Effects::STORES.union(Effects::VARIES), "printf"),
    (
        Gives::Always("int"),
        NONE,
        "any all get_image_width get_image_height get_image_depth get_image_channel_data_type get_image_channel_order",
    ),
    (Gives::Unknown, NONE, "get_image_dim shuffle shuffle2 upsample nan ilogb"),
    (Gives::Named, NONE, "convert_* as_*"),
    (Gives::Floats, Effects::STORES.union(Effects::SECOND_RESULT), "sincos fract modf frexp lgamma_r remquo"),
    (
        Gives::Floats,
        NONE,
        "acos acosh acospi asin asinh asinpi atan atan2 atanh atanpi atan2pi cbrt ceil copysign cos cosh cospi cross \
         degrees erf erfc exp exp2 exp10 expm1 fabs fast_normalize fdim floor fma fmax fmin fmod hypot ldexp lgamma log \
         log2 log10 log1p logb mad maxmag minmag mix nextafter normalize pow pown powr radians remainder rint rootn \
         round rsqrt sign sin sinh sinpi smoothstep sqrt step tan tanh tanpi tgamma trunc \
         half_cos half_divide half_exp half_exp2 half_exp10 half_log half_log2 half_log10 half_powr half_recip \
         half_rsqrt half_sin half_sqrt half_tan native_cos native_divide native_exp native_exp2 native_exp10 native_log \
         native_log2 native_log10 native_powr native_recip native_rsqrt native_sin native_sqrt native_tan",
    ),
    (Gives::OneFloat, NONE, "dot distance length fast_distance fast_length"),
    (
        Gives::Arguments,
        NONE,
        "add_sat bitselect clamp clz ctz hadd mad_hi mad_sat max min mul_hi popcount rhadd rotate sub_sat",
    ),
    (Gives::Promoted, NONE, "mul24 mad24"),
    (Gives::First, NONE, "select"),
    (Gives::Unsigned, NONE, "abs abs_diff"),
    (
        Gives::Test,
        NONE,
        "isequal isnotequal isgreater isgreaterequal isless islessequal islessgreater isfinite isinf isnan isnormal \
         isordered isunordered signbit",
    ),
];

struct Index {
    by_name: HashMap<&'static str, BuiltIn>,
    by_start: Vec<(&'static str, BuiltIn)>,
}

static INDEX: LazyLock<Index> = LazyLock::new(|| {
    let all = TABLE.iter().flat_map(|&(gives, effects, names)| {
        names.split(' ').map(move |name| (name, BuiltIn { gives, effects }))
    });
    let by_start = all.clone().filter_map(|(name, built_in)| Some((name.strip_suffix('*')?, built_in)));
    Index { by_name: all.collect(), by_start: by_start.collect() }
});

impl BuiltIn {
    pub fn named(name: &str) -> Option<Self> {
        let by_start =
            || INDEX.by_start.iter().find(|(start, _)| name.starts_with(start)).map(|&(_, own)| own);
        let found = INDEX.by_name.get(name).copied().or_else(by_start)?;
        (!matches!(found.gives, Gives::Named) || type_in(name).is_some()).then_some(found)
    }

    /// `None` where the compiler would have to choose among overloads that all need a conversion.
    pub fn result<'a>(self, name: &str, arguments: &[Type<'a>]) -> Option<Type<'a>> {
        let numbers = || {
            arguments.iter().filter(|it| it.element().is_none()).map(Type::number).collect::<Option<Vec<_>>>()
        };
        let floats = || shared_by(numbers()?.into_iter().filter(|number| number.is_float()));
        let lanes = name.trim_matches(|c: char| !c.is_ascii_digit()).parse().unwrap_or(1);
        let number = match self.gives {
            Gives::Nothing => return Some(Type::of(Shape::Void)),
            Gives::Unknown => return None,
            Gives::Always(name) => Numeric::named(name)?,
            Gives::Named => type_in(name)?,
            Gives::Arguments => shared_by(numbers()?.into_iter())?,
            Gives::Floats => floats()?,
            Gives::OneFloat => floats()?.with_lanes(1),
            Gives::Promoted => shared_by(numbers()?.into_iter().map(Numeric::promoted))?,
            Gives::First => shared_by(numbers()?.into_iter().take(2))?,
            Gives::Unsigned => {
                shared_by(numbers()?.into_iter()).filter(|it| !it.is_float())?.with_kind(Kind::Unsigned)
            }
            Gives::Test => floats()?.as_test(),
            Gives::Loaded => arguments.last()?.element()?.number()?.with_lanes(lanes),
            Gives::LoadedHalves => Numeric::named("float")?.with_lanes(lanes),
            Gives::Old => arguments.first()?.element()?.number()?,
        };
        Some(Type::of(Shape::Number(number)))
    }
}

fn type_in(name: &str) -> Option<Numeric> {
    Numeric::named(name.split('_').nth(1)?)
}

/// The type of the widest vector, if every argument is of its scalar.
fn shared_by(numbers: impl Iterator<Item = Numeric>) -> Option<Numeric> {
    let numbers = numbers.collect_vec();
    let widest = *numbers.iter().max_by_key(|number| number.lanes)?;
    // Beside a vector, a scalar of any type is converted.
    let fits = |number: &Numeric| number.scalar == widest.scalar || (number.lanes == 1 && widest.lanes > 1);
    numbers.iter().all(fits).then_some(widest)
}

/// The type of one of OpenCL's own constants.
pub fn constant_type(name: &str) -> Option<Numeric> {
    Numeric::named(match name.split_once('_') {
        None if matches!(name, "INFINITY" | "NAN" | "MAXFLOAT") => "float",
        Some(("FLT", "MAX" | "MIN" | "EPSILON")) | Some(("HUGE", "VALF")) => "float",
        Some(("DBL", "MAX" | "MIN" | "EPSILON")) => "double",
        Some(("CHAR" | "SCHAR" | "UCHAR" | "SHRT" | "USHRT" | "INT", "MAX" | "MIN")) => "int",
        Some(("UINT", "MAX")) => "uint",
        Some(("LONG", "MAX" | "MIN")) => "long",
        Some(("ULONG", "MAX")) => "ulong",
        Some(("M", rest)) if is_mathematical(rest) => "double",
        Some(("M", rest)) if rest.strip_suffix("_F").is_some_and(is_mathematical) => "float",
        Some(("CLK", "LOCAL_MEM_FENCE" | "GLOBAL_MEM_FENCE")) => "int",
        _ if name == "__LINE__" => "int",
        _ => return None,
    })
}

fn is_mathematical(name: &str) -> bool {
    "E LOG2E LOG10E LN2 LN10 PI PI_2 PI_4 1_PI 2_PI 2_SQRTPI SQRT2 SQRT1_2".split(' ').contains(&name)
}
