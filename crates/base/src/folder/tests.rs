use super::*;
use tempfile::TempDir;

fn write(folder: &OutFolder, files: &[(&str, &str)]) -> Result<()> {
    folder.replace(
        files.iter().map(|(name, text)| (name.to_string(), Content::Bytes(text.as_bytes().into()))).collect(),
    )
}

/// All but the record, as `name=text`.
fn listing(folder: &TempDir) -> String {
    let files = files_under(folder.path()).into_iter().filter(|file| !file.ends_with(RECORD_NAME)).sorted();
    files
        .map(|file| format!("{}={}", name_within(folder.path(), &file), fs::read_to_string(&file).unwrap()))
        .join(" ")
}

fn tuned() -> (TempDir, OutFolder) {
    let root = TempDir::new().unwrap();
    let folder = OutFolder::new(root.path(), Author::Tune);
    write(&folder, &[("a", "1"), ("sub/b", "1"), ("c", "1")]).unwrap();
    (root, folder)
}

#[test]
fn only_what_is_as_we_left_it_is_replaced_or_removed() {
    let (root, folder) = tuned();
    fs::write(root.path().join("c"), "mine").unwrap();
    assert!(
        write(&folder, &[("a", "2"), ("c", "2")])
            .unwrap_err()
            .to_string()
            .contains("c is not as `tune` left it")
    );
    assert_eq!(listing(&root), "a=1 c=mine sub/b=1");
    write(&folder, &[("a", "2")]).unwrap();
    assert_eq!(listing(&root), "a=2 c=mine");
    assert!(write(&OutFolder::new(root.path(), Author::Report), &[("a", "3")]).is_err());
}

#[test]
fn an_input_stays() {
    let (root, folder) = tuned();
    let folder = folder.with_inputs([root.path().join("sub/../sub/b")]);
    assert!(folder.check(&["sub"]).unwrap_err().to_string().contains("is an input"));
    write(&folder, &[("a", "2")]).unwrap();
    assert_eq!(listing(&root), "a=2 sub/b=1");
}

#[test]
fn a_failure_part_way_leaves_the_last_result_and_blocks_nothing() {
    let (root, folder) = tuned();
    let missing = Content::Linked(root.path().join("missing"));
    assert!(folder.replace(vec![("a".into(), Content::Bytes(vec![])), ("c".into(), missing)]).is_err());
    assert!(write(&folder, &[("c", "2"), ("a/not a folder", "2")]).is_err());
    assert_eq!(listing(&root), "a=1 c=1 sub/b=1");
    // This one fails after it has put `a` in place.
    assert!(write(&folder, &[("a", "2"), ("new/x", "2"), ("new", "2")]).is_err());
    write(&folder, &[("a", "3"), ("c", "3")]).unwrap();
    assert_eq!(listing(&root), "a=3 c=3");
}

#[test]
fn a_record_cannot_lead_out_of_its_folder() {
    let (root, _) = tuned();
    let hash = hash_of(&root.path().join("a")).unwrap();
    let inner = root.path().join("sub");
    fs::write(inner.join(RECORD_NAME), format!(r#"{{"by": "tune", "name": "../a", "hash": {hash}}}"#))
        .unwrap();
    write(&OutFolder::new(&inner, Author::Tune), &[]).unwrap();
    assert_eq!(listing(&root), "a=1 c=1 sub/b=1");
}

#[test]
fn only_abandoned_drafts_are_removed() {
    let root = TempDir::new().unwrap();
    let live = Drafts::within(root.path()).unwrap();
    for name in [".clmembench-drafts-killed/lock", ".mine/lock"] {
        make_parent(&root.path().join(name)).unwrap();
        fs::write(root.path().join(name), "").unwrap();
    }
    drop(Drafts::within(root.path()).unwrap());
    assert!(live.path().exists());
    drop(live);
    assert_eq!(listing(&root), ".mine/lock=");
}

#[test]
fn a_folder_with_no_record_is_the_users() {
    let (root, folder) = tuned();
    fs::remove_file(root.path().join(RECORD_NAME)).unwrap();
    assert!(write(&folder, &[("a", "2"), ("d", "2")]).is_err());
    write(&folder, &[("d", "2")]).unwrap();
    assert_eq!(listing(&root), "a=1 c=1 d=2 sub/b=1");
}
