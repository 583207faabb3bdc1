use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;

use pipeline_helper::checkout::Checkout;
use pipeline_helper::engine::{FileChange, Keeps, Snapshot};
use tempfile::TempDir;

/// Each file's mode and bytes, or where it points.
pub type Image = BTreeMap<PathBuf, (u32, Vec<u8>)>;

const FOLDER: &str = ".pipeline/runs/one/checkout";
pub const AFRESH: Keeps = Keeps { rules: false, new_files: true };
pub const LINK: u32 = 0o120_000;

pub struct Project {
    pub temp: TempDir,
    pub root: PathBuf,
}

impl Project {
    pub fn empty() -> Self {
        let temp = TempDir::new().unwrap();
        let root = temp.path().join("repo");
        fs::create_dir(&root).unwrap();
        Self { temp, root }
    }

    /// A repository in which `script` has run, and all has been committed.
    pub fn with(script: &str) -> Self {
        let project = Self::empty();
        project.sh(&format!("init\n{script}\ncommit"));
        project
    }

    /// Runs a script in the project, with `init` and `commit` at hand.
    pub fn sh(&self, script: &str) -> String {
        shell(&self.root, script)
    }

    pub fn folder(&self) -> PathBuf {
        self.root.join(FOLDER)
    }

    pub fn checkout(&self) -> Checkout {
        checkout_at(&self.root)
    }

    pub fn start(&self) -> Run<'_> {
        let checkout = self.checkout();
        let (now, why_not) = checkout.first(true).unwrap();
        assert_eq!(why_not, None);
        Run { project: self, checkout, now }
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.root.join(path)).unwrap()
    }

    pub fn stores(&self, text: &str) -> bool {
        let holds = |bytes: &[u8]| bytes.windows(text.len()).any(|part| part == text.as_bytes());
        image(&self.folder()).values().any(|(_, bytes)| holds(bytes))
    }

    pub fn stored_bytes(&self) -> usize {
        image(&self.folder()).values().map(|(_, bytes)| bytes.len()).sum()
    }
}

pub struct Run<'a> {
    project: &'a Project,
    pub checkout: Checkout,
    pub now: Snapshot,
}

impl Run<'_> {
    pub fn step(&mut self, script: &str) -> Vec<FileChange> {
        self.project.sh(script);
        self.next(false)
    }

    pub fn next(&mut self, keeps_rules: bool) -> Vec<FileChange> {
        let (now, changes) =
            self.checkout.next(&self.now, Keeps { rules: keeps_rules, ..AFRESH }).unwrap();
        assert_eq!(self.checkout.compare(&self.now, &now).unwrap(), changes);
        self.now = now;
        changes
    }

    pub fn is_clean(&self) -> bool {
        self.checkout.is_clean(&self.now).unwrap()
    }

    pub fn patch(&self, changes: &[FileChange]) -> (String, Vec<String>) {
        let mut patch = Vec::new();
        let left_out = self.checkout.patch(changes, &mut patch).unwrap();
        (String::from_utf8(patch).unwrap(), left_out)
    }

    /// Returns what was left, and checks that a trial foretold it.
    pub fn undo(&self, changes: &[FileChange]) -> Vec<String> {
        let before = image(&self.project.root);
        let trial = self.checkout.undo(changes, false).unwrap();
        assert_eq!(image(&self.project.root), before);
        let undone = self.checkout.undo(changes, true).unwrap();
        assert_eq!(undone, trial);
        assert_eq!(undone.restored.len() + undone.left.len(), changes.len());
        undone.left.iter().map(|(path, why)| format!("{path}: {why}")).collect()
    }
}

fn checkout_at(root: &Path) -> Checkout {
    fs::create_dir_all(root.join(FOLDER).parent().unwrap()).unwrap();
    fs::write(root.join(".pipeline/runs/.gitignore"), "*\n").unwrap();
    Checkout::find(root, root.join(FOLDER)).unwrap()
}

/// Such as `+added -deleted changed`.
pub fn summary(changes: &[FileChange]) -> String {
    let word = |change: &FileChange| match (&change.before, &change.after) {
        (None, _) => format!("+{}", change.path),
        (_, None) => format!("-{}", change.path),
        _ => change.path.clone(),
    };
    changes.iter().map(word).collect::<Vec<_>>().join(" ")
}

pub fn shell(folder: &Path, script: &str) -> String {
    let helpers = r#"
        init() { git init -q -b main "$@"; git config core.excludesFile /dev/null; }
        commit() { git add -A; git commit -q --allow-empty -m work; }
    "#;
    let settings = "'user.name=Tester' 'user.email=tester@example.com' 'protocol.file.allow=always' \
                    'core.safecrlf=false' 'maintenance.auto=false'";
    let output = Command::new("sh")
        .args(["-ec", &format!("{helpers}{script}")])
        .current_dir(folder)
        .env_clear()
        .env("PATH", std::env::var_os("PATH").unwrap())
        .env("GIT_CONFIG_NOSYSTEM", "1")
        .env("GIT_CONFIG_PARAMETERS", settings)
        .output()
        .unwrap();
    assert!(output.status.success(), "{script}\n{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).into()
}

fn paths_under(folder: &Path, skipped: &[&str]) -> Vec<PathBuf> {
    let mut paths = Vec::new();
    for entry in folder.read_dir().into_iter().flatten().map(Result::unwrap) {
        if skipped.iter().any(|name| entry.file_name() == *name) {
            continue;
        }
        if entry.file_type().unwrap().is_dir() {
            paths.extend(paths_under(&entry.path(), skipped));
        }
        paths.push(entry.path());
    }
    paths
}

pub fn image(folder: &Path) -> Image {
    let mut image = Image::new();
    for path in paths_under(folder, &[".git", ".pipeline"]) {
        let metadata = path.symlink_metadata().unwrap();
        let file = if metadata.is_symlink() {
            (LINK, path.read_link().unwrap().into_os_string().into_encoded_bytes())
        } else if metadata.is_file() {
            (metadata.mode() & 0o777, fs::read(&path).unwrap())
        } else {
            continue;
        };
        image.insert(path.strip_prefix(folder).unwrap().into(), file);
    }
    image
}

/// Makes a file or link, whatever stands in its way.
pub fn put(folder: &Path, name: &Path, (mode, bytes): &(u32, Vec<u8>)) {
    for part in name.ancestors().collect::<Vec<_>>().into_iter().rev().skip(1) {
        let path = folder.join(part);
        match path.symlink_metadata() {
            Ok(found) if !found.is_dir() => fs::remove_file(path).unwrap(),
            Ok(_) if part == name => fs::remove_dir_all(path).unwrap(),
            _ => {}
        }
    }
    let path = folder.join(name);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    if *mode == LINK {
        symlink(str::from_utf8(bytes).unwrap(), path).unwrap();
    } else {
        fs::write(&path, bytes).unwrap();
        fs::set_permissions(path, fs::Permissions::from_mode(*mode)).unwrap();
    }
}

/// Fails if anything in `git_folder` is made, removed, written or touched meanwhile.
pub fn leaving_alone<T>(git_folder: &Path, work: impl FnOnce() -> T) -> T {
    let facts = || -> BTreeMap<_, _> {
        let mut paths = paths_under(git_folder, &[]);
        paths.push(git_folder.into());
        let fact = |path: PathBuf| {
            let found = path.symlink_metadata().unwrap();
            (path, (found.ino(), found.len(), found.ctime(), found.ctime_nsec()))
        };
        paths.into_iter().map(fact).collect()
    };
    let before = facts();
    let value = work();
    let after = facts();
    let touched =
        before.keys().chain(after.keys()).find(|path| before.get(*path) != after.get(*path));
    assert_eq!(touched, None);
    value
}

/// This test binary again, to run one test with other variables or to be killed.
pub fn child(test: &str, root: &Path) -> Command {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(["--exact", test]).env("CHILD_ROOT", root);
    command
}

/// In such a child, the checkout that it is to work on.
pub fn checkout_of_child() -> Option<(PathBuf, Checkout)> {
    let root = PathBuf::from(std::env::var_os("CHILD_ROOT")?);
    let checkout = checkout_at(&root);
    Some((root, checkout))
}
