use super::axis::*;
use super::design::table_label;
use super::{Design, Experiment};
use base::units::{Bytes, whole};
use model::case::{Case, Element, Operation, Pattern, Start, USUAL_GROUP_SIZE};
use model::path::GLOBAL;
use model::results::{ChartAxis, Measure, Reading};

pub const EXPERIMENT: Experiment = Experiment {
    name: "groups",
    question: "What should a kernel with one element for each work-item launch?",
    background: "Most kernels have no loop: each work-item reads one element and stores one. Their speed depends on \
        how fast the device starts work-groups, which an empty kernel shows, and on the bytes that each has in flight.",
    sweeps: &[
        Sweep::new(&ELEMENT, "1,2,4,8,16").quick("1,4,8,16"),
        Sweep::new(&GROUP_SIZE, "1,2,4,8,16,32,64,128,256,512,1024,largest").quick("1,64,128,256,largest"),
        Sweep::new(&SIZE, "large"),
    ],
    design,
};

fn design(d: &mut Design) {
    let group_sizes = d.group_sizes();
    // The source and the destination each have a twin, and the loop has a source of its own.
    for (size, bytes) in d.sizes(d.large(5, Bytes::gib(1))) {
        compare_launches(d, size, bytes, &group_sizes);
    }
    let chart = d.chart(
        "Starting a work-group that does nothing",
        Measure::Latency,
        ChartAxis::Count,
        "work-items in a group",
    );
    for group_size in group_sizes {
        let launch = Case::one_element(
            Element::words(1),
            group_size,
            Bytes::mib(1).max(Bytes(4 * u64::from(group_size))),
        );
        d.plot(
            chart,
            "time for each group",
            group_size.into(),
            Case { operation: Operation::Empty, ..launch },
        );
    }
}

fn compare_launches(d: &mut Design, size: Size, bytes: Bytes, group_sizes: &[u32]) {
    let Some(&usual_size) = group_sizes.iter().min_by_key(|size| size.abs_diff(USUAL_GROUP_SIZE)) else {
        return;
    };
    let usual = Case::one_element(Element::words(1), usual_size, bytes);
    let looping =
        Case { operation: Operation::KernelCopy, ..Case::read(GLOBAL, Pattern::Consecutive, bytes).width(4) };
    let table = table_label(size);
    let launches = d.topic(&format!("one element for each work-item, against a loop, on {table}"), true);
    d.read_as(launches, Reading::Launches);
    let elements = d.topic(&format!("other elements than 4 B, on {table}"), true);
    let groups = d.topic(&format!("other sizes of work-group, on {table}"), true);
    let alignment = d.topic(&format!("a start that is off alignment, on {table}"), true);
    let title = format!("Copying {}, one element for each work-item", d.table(usual));
    let chart = d.chart(&title, Measure::Bandwidth, ChartAxis::Count, "work-items in a group");

    for element in d.values(&ELEMENT).into_iter().map(Element::of_bytes) {
        let each = format!("{} B each", element.bytes());
        for &group_size in group_sizes {
            let case = Case::one_element(element, group_size, bytes);
            let condition = format!("{each}, in groups of {}", whole(group_size.into()));
            d.compare(elements, case, Case { element: usual.element, ..case }, &condition);
            d.compare(groups, case, Case { element, ..usual }, &condition);
            d.plot(chart, &each, group_size.into(), case);
        }
        let aligned = Case { element, ..usual };
        d.compare(launches, aligned, looping, &each);
        d.compare(
            alignment,
            Case { pattern: Pattern::OneElement(Start::Unaligned), ..aligned },
            aligned,
            each,
        );
    }
    d.twin(usual);
}
