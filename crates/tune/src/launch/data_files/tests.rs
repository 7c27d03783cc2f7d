use super::*;
use fixtures::{seeded, snapshot};
use itertools::Itertools;
use proptest::prelude::*;

/// The numbers that are read, or why none are.
fn shown(type_name: &str, read: impl Fn(&DataType) -> Result<Vec<u8>, String>) -> String {
    let element = DataType::built_in(type_name).unwrap();
    read(&element).map_or_else(|why| why, |bytes| element.numbers(&bytes).join(" "))
}

fn from_csv(type_name: &str, text: &str) -> String {
    shown(type_name, |element| csv::read(text.as_bytes(), element))
}

fn npy_file(descr: &str, fortran: &str, shape: &str, data: &[u8]) -> Vec<u8> {
    let header = format!("{{'descr': {descr}, 'fortran_order': {fortran}, 'shape': {shape}, }}\n");
    [npy::MAGIC, b"\x01\x00", &(header.len() as u16).to_le_bytes(), header.as_bytes(), data].concat()
}

fn from_npy(type_name: &str, descr: &str, shape: &str, data: &[u8]) -> String {
    shown(type_name, |element| npy::read(&npy_file(descr, "False", shape, data), element))
}

#[test]
fn csv_is_read_as_people_save_it() {
    for text in [
        "1.5,2\n-3,4\n",
        "\u{feff}x,y\r\n1.5, 2,\r\n\r\n-3, 4,",
        "a;b\n1,5;2\n-3;4",
        "# w\n1.5 2\n-3  4e0",
        "\"1.5\"\n2\n\u{2212}3\n4",
        "# made; by hand\n1.5,2\n# more\n-3,4",
        "probe 1,\"probe; 2\"\r1.5,2\r-3,4",
        "probe 1\n1.5\n2\n-3\n4\n\n",
        "sep=;\nw\n1,500\n2\n-3\n4",
        "x,y\n1.5,2\n,\n-3,4\n,\n",
        "Gains by channel,\nx,y\n1.5,2\n-3,4",
        "Gains\n\nx;y\n1,5;2\n-3;4",
        "#x\ty\n1,5\t2\n-3\t4",
    ] {
        assert_eq!(from_csv("float2", text), "1.5 2.0 -3.0 4.0", "{text:?}");
    }
    assert_eq!(from_csv("float", "\u{2212}1.5\n2"), "-1.5 2.0");
    assert_eq!(from_csv("int", "sep=,\nw\n1,05"), "1 5");
}

#[test]
fn csv_that_is_wrong_or_in_doubt_is_refused_by_line() {
    let texts = [
        "1,2\n3,x",
        "1,,2",
        "1,2\n3",
        ",a\n0,5",
        "1,2.5",
        "1,2,3",
        "1,2,3\n4,5,6",
        "w\n1\n#REF!\n2",
        "#N/A\n1\n2",
        "NA\n1\n2",
        "$15\n1\n2",
        "w\n1\n\n2",
        "w\n0,25\n1,5",
        "1,05\n2,5",
        "\"3,250\"\n7",
        "1.250;3,5",
        "1 250;3",
        "0,1\n2.0,3.0",
        "a,b,c\n1,2,\n3,4,",
        "1e999\n1",
    ];
    snapshot!(texts.map(|text| format!("{text:?}: {}", from_csv("int2", text))));
}

#[test]
fn numpy_arrays_are_converted_to_the_arguments_type() {
    let doubles = [1.5f64, -2.0].map(f64::to_le_bytes).concat();
    assert_eq!(from_npy("float", "'<f8'", "(2,)", &doubles), "1.5 -2.0");
    assert_eq!(from_npy("float2", "'<c16'", "(1,)", &doubles), "1.5 -2.0");
    assert_eq!(from_npy("short", "'>i2'", "(2,)", &[1, 0, 0, 1]), "256 1");
    assert_eq!(from_npy("uchar3", "'|u1'", "(2, 3)", &[1, 2, 3, 4, 5, 6]), "1 2 3 4 5 6");
    assert_eq!(
        from_npy("short3", "'|u1'", "(3, 4)", &[1, 2, 3, 0, 4, 5, 6, 0, 7, 8, 9, 0]),
        "1 2 3 4 5 6 7 8 9"
    );
    snapshot!([
        from_npy("uchar4", "'|u1'", "(4, 3)", &[0; 12]),
        from_npy("int", "'<f8'", "(2,)", &doubles),
        from_npy("float", "'<f8'", "(3,)", &doubles),
        from_npy("float", "'<f8'", "(1,)", &doubles),
        from_npy("float", "'|O'", "(2,)", &doubles),
        shown("float", |element| npy::read(&npy_file("'<f4'", "True", "(2, 2)", &doubles), element)),
    ]);
}

#[test]
fn records_are_matched_member_by_member() {
    let integers = [1i32, 2, 3, 4].map(i32::to_le_bytes).concat();
    assert_eq!(from_npy("float", "[('n', '<i4')]", "(4,)", &integers), "1.0 2.0 3.0 4.0");
    assert_eq!(from_npy("int2", "[('a', '<i2'), ('', '|V2'), ('b', '<i4')]", "(2,)", &integers), "1 2 3 4");
    assert_eq!(
        from_npy("float4", "[('a', '<i4', (2,)), ('b', [('c', '<i4'), ('d', '<i4')])]", "(1,)", &integers),
        "1.0 2.0 3.0 4.0"
    );
    let int3 = "[(('x', 's0'), '<i4'), (('y', 's1'), '<i4'), (('z', 's2'), '<i4'), ('padding0', '<i4')]";
    assert_eq!(from_npy("int3", int3, "(1,)", &integers), "1 2 3");
    snapshot!([from_npy("int4", "[('a', '<i8'), ('b', '<i8')]", "(1,)", &integers)]);
}

fn soup(pieces: &'static str) -> impl Strategy<Value = String> {
    prop::collection::vec(prop::sample::select(pieces.split('~').collect_vec()), 0..14)
        .prop_map(|pieces| pieces.concat())
}

fn types() -> impl Strategy<Value = &'static str> {
    prop::sample::select(vec!["float", "uchar", "short3", "double2"])
}

proptest! {
    #![proptest_config(ProptestConfig { cases: ProptestConfig::default().cases.max(3000), ..seeded() })]

    #[test]
    fn any_csv_is_read_or_refused(text in soup("1~0~.5~-~e~,~;~\t~ ~\n~\r~\"~#~sep=~x~é~\u{feff}~nan~0x"), name in types()) {
        prop_assert!(!from_csv(name, &text).is_empty());
    }

    #[test]
    fn csv_in_any_dialect_is_read_as_meant_or_refused(
        rows in (1..4usize).prop_flat_map(|columns| prop::collection::vec(prop::collection::vec(-4000..4000, columns), 1..5)),
        (delimiter, point) in prop::sample::select(vec![(",", "."), (";", ","), (";", "."), ("\t", ","), ("\t", "."), (" ", ".")]),
        end in prop::sample::select(vec!["\n", "\r\n", "\r"]),
    ) {
        let value = |eighths: &i32| f64::from(*eighths) / 8.0;
        let header = (0..rows[0].len()).map(|column| format!("c{column}")).join(delimiter);
        let lines = rows.iter().map(|row| row.iter().map(|cell| value(cell).to_string().replace('.', point)).join(delimiter));
        let read = from_csv("float", &format!("{header}{end}{}", lines.format(end)));
        let meant = rows.iter().flatten().map(|cell| format!("{:?}", value(cell))).join(" ");
        prop_assert!(read == meant || (point == "," && read.starts_with("line ")), "{read} is not {meant}");
    }

    #[test]
    fn any_npy_is_read_or_refused(
        members in soup("('a', '<f4'),~('', '|V3'),~('b', '>i2', (2, 0)),~('c', '|u1', (3,)),~('d', [~]),~('é', 'é4'),~(),~('e', '<c8', (99999999999,)),~('', '|V18446744073709551615'),"),
        plain in prop::option::of(prop::sample::select(vec!["'<f2'", "'|b1'", "'>c8'", "'<i0'", "''", "3"])),
        shape in soup("0,~1,~2,~3,~4,~18446744073709551615,"),
        data in prop::collection::vec(any::<u8>(), 0..17),
        cut in 0..400usize,
        name in types(),
    ) {
        let file = npy_file(&plain.map_or(format!("[{members}]"), Into::into), "False", &format!("({})", &shape[..shape.len().min(4)]), &data);
        let element = DataType::built_in(name).unwrap();
        if let Ok(bytes) = npy::read(&file[..file.len().min(cut)], &element) {
            let has_data = file.len().min(cut) > file.len() - data.len();
            prop_assert!(has_data != bytes.is_empty() || members.contains("V3"));
        }
    }
}
