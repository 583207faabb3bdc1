//! `changes` and `protect`: which files a step may change, and which it has changed against them.

use serde_json::Value;

use crate::engine::view::values::Values;
use crate::engine::walk::place::Place;
use crate::engine::{Address, Engine, FileChange, Head, Memory, View};
use crate::expr::{Part, Pattern, Patterns, Root, Template, to_text};
use crate::limits;
use crate::text::listed;

/// One step's own limits, with their values filled in.
pub struct FileLimits {
    changes: Option<Patterns>,
    protect: Patterns,
}

/// What an unfinished step has done against its limits.
pub struct Breach {
    /// The step or group whose limits they are.
    pub of: Address,
    pub protected: Vec<String>,
    pub not_allowed: Vec<String>,
    /// Changed in HEAD, though they look untouched in the checkout.
    pub committed: Vec<String>,
    pub moved_from: Option<Head>,
}

/// A param gives patterns; any other value gives paths. A list, or text of several lines, gives several.
pub fn expand(templates: &[Template], values: &Values) -> Result<Vec<Pattern>, String> {
    let mut patterns = Vec::new();
    for template in templates {
        let mut texts = vec![String::new()];
        for (index, part) in template.parts.iter().enumerate() {
            let endings = match part {
                Part::Text(text) if template.parts.len() == 1 => {
                    text.lines().map(String::from).collect()
                }
                Part::Text(text) => vec![text.trim_end_matches('\n').to_owned()],
                Part::Value(expression) => {
                    let is_param =
                        expression.paths().iter().all(|path| matches!(path.root, Root::Param(_)));
                    let is_item = expression.as_path().is_some_and(|path| path.root == Root::Item);
                    let words = match expression.evaluate(values).map_err(|why| why.to_string())? {
                        Value::Null => return Err(format!("`{}` is null", expression.source)),
                        Value::Array(list) => list.into_iter().map(to_text).collect(),
                        // A file's name may hold a line break.
                        Value::String(name) if is_item => vec![name],
                        value => to_text(value).lines().map(String::from).collect::<Vec<_>>(),
                    };
                    let words = words.into_iter().filter(|word| !word.trim().is_empty());
                    if !is_param && template.parts.len() == 1 {
                        patterns.extend(words.map(Pattern::Path));
                        Vec::new()
                    } else {
                        words
                            .map(|word| if is_param { word } else { literal(&word, index == 0) })
                            .collect()
                    }
                }
            };
            if texts.len() * endings.len() > limits::ITEMS {
                return Err(format!("more patterns than the limit of {}", limits::ITEMS));
            }
            texts = texts
                .iter()
                .flat_map(|text| endings.iter().map(move |end| format!("{text}{end}")))
                .collect();
        }
        patterns.extend(texts.into_iter().map(Pattern::Glob));
    }
    Ok(patterns)
}

/// A path as a part of a pattern.
fn literal(path: &str, is_first: bool) -> String {
    let (anchor, path) = if is_first { ("/", path.trim_start_matches("./")) } else { ("", path) };
    let escaped =
        path.chars().flat_map(|c| "\\*?[]".contains(c).then_some('\\').into_iter().chain([c]));
    anchor.chars().chain(escaped).collect()
}

fn patterns(templates: &[Template], values: &Values) -> Result<Patterns, String> {
    expand(templates, values).map(Patterns::new)
}

impl FileLimits {
    pub fn of<'a>(view: View<'a>, place: &'a Place<'a>) -> Result<Self, String> {
        if place.is_loop() {
            return Ok(Self { changes: None, protect: Patterns::new([]) });
        }
        let (modifiers, values) = (&place.step.modifiers, view.values(place));
        let changes = modifiers.changes.as_ref().map(|changes| patterns(changes, &values));
        Ok(Self {
            changes: changes.transpose().map_err(|why| format!("changes: {why}"))?,
            protect: patterns(&modifiers.protect, &values)
                .map_err(|why| format!("protect: {why}"))?,
        })
    }

    /// Whether `changes` names this file.
    pub fn names(&self, path: &str) -> bool {
        self.changes.as_ref().is_some_and(|changes| changes.matches(path))
    }

    /// Whether `changes`, if there is one, lets the step change this file.
    pub fn allows(&self, path: &str) -> bool {
        self.changes.is_none() || self.names(path)
    }

    /// A file that the step made itself is never protected from it.
    pub fn protects(&self, change: &FileChange, memory: Option<&Memory>) -> bool {
        let is_own = memory.is_some_and(|memory| {
            memory.changes.has_added(&change.path) || memory.earlier_changes.has_added(&change.path)
        });
        change.before.is_some() && !is_own && self.protect.matches(&change.path)
    }

    /// What the step at this address has done against them.
    fn breach(&self, view: View, at: &Address) -> Option<Breach> {
        let memory = view.state.memory(at)?;
        let head = view.state.watched.latest.as_ref().map(|latest| latest.head());
        let (protected, others): (Vec<_>, Vec<_>) =
            memory.changes.iter().partition(|change| self.protects(change, Some(memory)));
        let not_allowed = others.into_iter().filter(|change| !self.allows(&change.path));
        let breach = Breach {
            of: at.clone(),
            protected: protected.into_iter().map(|change| change.path.clone()).collect(),
            not_allowed: not_allowed.map(|change| change.path.clone()).collect(),
            committed: Vec::new(),
            moved_from: memory.moved_from.clone().filter(|from| Some(from) != head.as_ref()),
        };
        let is_broken = breach.paths().next().is_some() || breach.moved_from.is_some();
        is_broken.then_some(breach)
    }
}

/// The breach of the innermost limits that hold here and are broken.
pub fn breach<'a>(view: View<'a>, place: &'a Place<'a>) -> Result<Option<Breach>, String> {
    for level in place.lineage().filter(|level| level.has_limits()) {
        if view.state.memory(&level.address).is_some()
            && let Some(breach) = FileLimits::of(view, level)?.breach(view, &level.address)
        {
            return Ok(Some(breach));
        }
    }
    Ok(None)
}

/// As `breach`, but a file that was committed and then put back in the checkout counts too.
pub fn breach_with_commits(engine: &Engine, place: &Place) -> Result<Option<Breach>, String> {
    let view = engine.view();
    if let Some(breach) = breach(view, place)? {
        return Ok(Some(breach));
    }
    let (Some(files), Some(now)) = (engine.watch.files(), &view.state.watched.latest) else {
        return Ok(None);
    };
    for level in place.lineage().filter(|level| level.has_limits()) {
        let memory = view.state.memory(&level.address);
        let Some(since) = memory.and_then(|memory| memory.since.as_ref()) else { continue };
        if since.commit == now.commit {
            continue;
        }
        let limits = FileLimits::of(view, level)?;
        let mut changes = files.only_committed(since, now).map_err(|why| why.to_string())?;
        changes.retain(|change| limits.protects(change, memory) || !limits.allows(&change.path));
        if !changes.is_empty() {
            let (of, (protected, not_allowed)) = (level.address.clone(), Default::default());
            let committed = changes.into_iter().map(|change| change.path).collect();
            return Ok(Some(Breach { of, protected, not_allowed, committed, moved_from: None }));
        }
    }
    Ok(None)
}

/// For an answer that no check will follow.
pub fn any_breach(engine: &Engine, place: &Place) -> Option<Breach> {
    let breach = breach_with_commits(engine, place).ok().flatten();
    breach.or_else(|| breach_before_items(engine.view(), place))
}

/// A loop's limits are its items'. Those that need no item also hold for the agent that judges or lists.
pub fn breach_before_items<'a>(view: View<'a>, place: &'a Place<'a>) -> Option<Breach> {
    if !place.is_loop() || view.each(&place.address).is_some() {
        return None;
    }
    let (modifiers, values) = (&place.step.modifiers, view.values(place));
    let protect = modifiers.protect.chunks(1).filter_map(|one| expand(one, &values).ok());
    let limits = FileLimits {
        changes: modifiers.changes.as_ref().and_then(|changes| patterns(changes, &values).ok()),
        protect: Patterns::new(protect.flatten()),
    };
    limits.breach(view, &place.address)
}

impl Breach {
    pub fn paths(&self) -> impl Iterator<Item = &String> {
        self.protected.iter().chain(&self.not_allowed)
    }

    pub fn describe(&self) -> String {
        let mut parts = Vec::new();
        if !self.protected.is_empty() {
            parts.push(format!("changed protected files: {}", listed(&self.protected, 700)));
        }
        if !self.not_allowed.is_empty() {
            parts.push(format!(
                "changed files that it may not change: {}",
                listed(&self.not_allowed, 700)
            ));
        }
        if !self.committed.is_empty() {
            parts.push(format!(
                "committed changes to files that must stay as they are, so revert those: {}",
                listed(&self.committed, 700)
            ));
        }
        if let Some(from) = &self.moved_from {
            parts.push(format!(
                "moved HEAD, which must stay on {} at {}",
                from.branch_name(),
                from.short_commit()
            ));
        }
        parts.join("; ")
    }
}
