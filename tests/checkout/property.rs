//! Random changes in repositories of every kind. `SEEDS=500` tries more.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use fastrand::Rng;
use pipeline_helper::checkout::Checkout;

use crate::support::{Image, LINK, Project, image, leaving_alone, put, shell};

const NAMES: &[&[u8]] = &[
    b"a.txt",
    b"b.rot",
    b"d",
    b"d/c.txt",
    b"d/e",
    b"d/e/f.rot",
    b"d.txt",
    b"with space/ and ",
    b"new\nline",
    b"tab\t\"quote\"",
    b"-dash",
    b":(glob)[*]",
    b"back\\x41\\",
    "日本/é.txt".as_bytes(),
    // Apple's file systems refuse a name that is not UTF-8.
    #[cfg(target_os = "linux")]
    b"latin\xE9/\xFF",
];

/// Each kind's name, and its scripts before and after the first files are made.
const KINDS: [(&str, &str, &str); 10] = [
    ("plain", "init", "commit"),
    ("no commits", "init", "git add -A"),
    ("autocrlf", "init; git config core.autocrlf true", "commit; rm -rf ./*; git reset -q --hard"),
    ("attributes", "init; echo '* text=auto eol=crlf ident' > .gitattributes", "commit"),
    (
        "filter",
        "init; echo '*.rot filter=rot' > .gitattributes
         for way in clean smudge; do git config filter.rot.$way 'LC_ALL=C tr a-z n-za-m'; done",
        "commit",
    ),
    (
        "submodule",
        "(mkdir ../lib; cd ../lib; init; echo lib > a.txt; commit); init; git submodule -q add ../lib lib",
        "commit",
    ),
    (
        "linked worktree",
        "(mkdir ../main; cd ../main; init; commit; git worktree add -q ../repo)",
        "commit",
    ),
    (
        "merge",
        "init",
        "commit; git switch -qc other; echo other > both; commit; git switch -q main
         echo main > both; commit; git merge -q other || test -f .git/MERGE_HEAD",
    ),
    ("stash", "init; git config index.version 4", "commit; echo x > x; git stash -qu; git gc -q"),
    ("sha256", "init --object-format=sha256", "commit"),
];

const GIT_WORK: [&str; 6] = [
    "",
    "",
    "git add -A",
    "commit; git gc -q --prune=now",
    "git ls-files -z | xargs -0 git update-index --assume-unchanged -- || true",
    "git ls-files -z | xargs -0 git update-index --skip-worktree -- || true",
];

#[test]
fn changes_are_found_patched_and_undone_and_git_is_left_alone() {
    let seeds = std::env::var("SEEDS").map_or(2 * KINDS.len(), |count| count.parse().unwrap());
    for seed in 0..seeds {
        check(seed);
    }
}

fn check(seed: usize) {
    let rng = &mut Rng::with_seed(seed as u64);
    let (kind, prepare, finish) = KINDS[seed % KINDS.len()];
    println!("seed {seed}: {kind}");
    let project = Project::empty();
    let root = &project.root;
    project.sh(prepare);
    change(rng, root, 14);
    project.sh(finish);
    let unfinished = rng.usize(..4);
    change(rng, root, unfinished);
    let git = root.join(project.sh("git rev-parse --git-common-dir").trim());

    let mut run = leaving_alone(&git, || project.start());
    let (first, at_first) = (run.now.clone(), image(root));
    for _ in 0..3 {
        leaving_alone(&git, || run.checkout.keep_bytes(&run.now, &|_| true).unwrap());
        let (since, before) = (run.now.clone(), image(root));
        change(rng, root, 5);
        if kind == "submodule" {
            change(rng, &root.join("lib"), 2);
        }
        project.sh(rng.choice(GIT_WORK).unwrap());
        let after = image(root);

        leaving_alone(&git, || {
            let changes = run.next(rng.bool());
            let paths: BTreeSet<_> = changes.iter().map(|change| change.path.clone()).collect();
            assert_eq!(paths, differing(&before, &after));

            let mut patch = Vec::new();
            assert_eq!(run.checkout.patch(&changes, &mut patch).unwrap(), [""; 0]);
            assert_eq!(for_git(&applied(&project, kind, &before, &patch)), for_git(&after));
            // These two must not write to the repository either.
            run.is_clean();
            run.checkout.still_in_git(&since, &changes).unwrap();

            if rng.bool() {
                assert_eq!(run.undo(&changes), [""; 0]);
                assert_eq!(image(root), before);
                assert_eq!(run.undo(&changes), [""; 0]);
                assert_eq!(run.next(false).len(), changes.len());
            }
        });
    }
    let all = run.checkout.compare(&first, &run.now).unwrap();
    Checkout::compact(&project.folder()).unwrap();
    assert_eq!(leaving_alone(&git, || run.undo(&all)), [""; 0]);
    assert_eq!(image(root), at_first);
}

fn change(rng: &mut Rng, folder: &Path, count: usize) {
    for _ in 0..count {
        let name = Path::new(OsStr::from_bytes(rng.choice(NAMES).unwrap()));
        let mode = rng.choice([0o644, 0o644, 0o644, 0o755, 0o600, 0o444]).unwrap();
        let now = image(folder).remove(name).filter(|(mode, _)| *mode != LINK);
        let file = match (rng.u8(..8), now) {
            (0 | 1, Some(_)) => {
                fs::remove_file(folder.join(name)).unwrap();
                continue;
            }
            (2, Some((_, bytes))) => (mode, bytes),
            (3, Some((mode, bytes))) => (mode, bytes.into_iter().rev().collect()),
            (4, _) => (LINK, rng.choice(["a.txt", "../d", "..", "nowhere"]).unwrap().into()),
            (5, _) => (mode, (0..rng.usize(..300)).map(|_| rng.u8(..)).collect()),
            _ => {
                let lines = ["one\n", "two\n", "three\r\n", "$Id$\n", "no end"];
                (
                    mode,
                    (0..rng.usize(..5)).flat_map(|_| rng.choice(lines).unwrap().bytes()).collect(),
                )
            }
        };
        put(folder, name, &file);
    }
}

fn differing(before: &Image, after: &Image) -> BTreeSet<String> {
    let spelled = |name: &PathBuf| match name.to_str() {
        Some(text) => text.replace("\\x", "\\x5Cx"),
        None => {
            name.to_string_lossy().replacen('\u{FFFD}', "\\xE9", 1).replace('\u{FFFD}', "\\xFF")
        }
    };
    let names = before.keys().chain(after.keys());
    names.filter(|name| before.get(*name) != after.get(*name)).map(spelled).collect()
}

/// What `git apply` makes of `before`, where git converts nothing.
fn applied(project: &Project, kind: &str, before: &Image, patch: &[u8]) -> Image {
    let copy = tempfile::tempdir_in(project.temp.path()).unwrap();
    for (name, file) in before {
        put(copy.path(), name, file);
    }
    fs::write(project.temp.path().join("patch"), patch).unwrap();
    let format = if kind == "sha256" { "sha256" } else { "sha1" };
    let script = format!(
        "git init -q --object-format={format}; mkdir -p .git/info
         echo '* -text -ident !eol' > .git/info/attributes; git apply --allow-empty ../patch"
    );
    shell(copy.path(), &script);
    image(copy.path())
}

/// A patch says only whether a file is executable.
fn for_git(image: &Image) -> Image {
    let reduced = |(name, (mode, bytes)): (&PathBuf, &(u32, Vec<u8>))| {
        (name.clone(), (mode & (LINK | 0o100), bytes.clone()))
    };
    image.iter().map(reduced).collect()
}
