//! Jobs as the user is shown them before they run: each with every value that it names.

use std::rc::Rc;

use crate::engine::walk::items::{self, ItemSearch};
use crate::engine::walk::place::Place;
use crate::engine::work::delegate::DEFAULT_TIMEOUT_MS;
use crate::engine::{Address, Blob, Grant, View, Work};
use crate::expr::to_text;
use crate::limits;
use crate::text::head;

/// Past this, items and standard input are in a file, whose path is shown.
const DATA_BYTES: usize = 6000;

/// The jobs that an answer with `--exec` may start.
#[derive(Debug, Default)]
pub struct JobList {
    pub jobs: Vec<Listed>,
    /// The sum of their timeouts, if each has one and runs once.
    pub longest_ms: Option<u64>,
}

#[derive(Debug, PartialEq)]
pub struct Listed {
    /// The command; or in words, what else the helper would do.
    pub text: String,
    pub is_command: bool,
    /// A value that is not known yet is in its braces.
    pub values: Vec<(String, String)>,
    /// Of each loop that it runs in for every item.
    pub items: Vec<ListedItems>,
}

#[derive(Debug, PartialEq)]
pub struct ListedItems {
    pub step: String,
    /// None until an earlier step has given them.
    pub count: Option<usize>,
    pub first: Vec<String>,
    /// Where all are, if `first` is not all.
    pub path: Option<String>,
}

/// Those of `variables` that the text names, and those that they name in turn, as under `eval`.
pub fn named_values(
    text: &str,
    variables: Vec<(String, String)>,
    is_shown_anyway: impl Fn(&str) -> bool,
) -> Vec<(String, String)> {
    let names = |text: &str, name: &str| {
        text.split(|c: char| !c.is_alphanumeric() && c != '_').any(|word| word == name)
    };
    let (mut shown, mut others): (Vec<_>, Vec<_>) =
        variables.into_iter().partition(|(name, _)| is_shown_anyway(name) || names(text, name));
    let mut next = 0;
    while let Some((_, value)) = shown.get(next).cloned() {
        shown.extend(others.extract_if(.., |(name, _)| names(&value, name)));
        next += 1;
    }
    shown
}

pub(crate) fn of_ids(view: View, ids: &[String]) -> JobList {
    let mut job_list = JobList { jobs: Vec::new(), longest_ms: Some(0) };
    let jobs = ids.iter().filter_map(|id| Grant::parse_id(id));
    let mut texts = std::collections::HashSet::new();
    for (place, work) in jobs.filter_map(|(at, work)| Some((view.locate(&at)?, work))) {
        let Some(job) = listed(view, &place, work) else { continue };
        let repeats = place.lineage().any(|level| level.item == Some(Address::ANY_ITEM));
        let returns_to_conversation = place.step.body.is_agent_work() && place.agent().is_none();
        let tries = if returns_to_conversation { 1 } else { u64::from(place.attempts()) };
        let timeout = match work {
            Work::Undo => Some(0),
            Work::Agent => place.step.modifiers.timeout_ms.or(Some(DEFAULT_TIMEOUT_MS)),
            _ => place.step.modifiers.timeout_ms,
        };
        job_list.longest_ms = match (job_list.longest_ms, timeout) {
            (Some(sum), Some(ms)) if !repeats => Some(sum.saturating_add(ms.saturating_mul(tries))),
            _ => None,
        };
        if texts.insert(job.text.clone()) || !job_list.jobs.contains(&job) {
            job_list.jobs.push(job);
        }
    }
    job_list
}

/// All that a Yes to this step's question lets the helper start.
pub(crate) fn covered_jobs<'a>(view: View<'a>, place: &Rc<Place<'a>>) -> Vec<Listed> {
    let mut jobs = Vec::new();
    // In confirm mode, each step of a group has a question of its own.
    if place.needs_approval() || place.is_loop() || !place.step.body.is_group() {
        add_jobs_within(view, place, &mut jobs);
    }
    jobs
}

fn add_jobs_within<'a>(view: View<'a>, place: &Rc<Place<'a>>, jobs: &mut Vec<Listed>) {
    if place.is_loop() {
        let (item, before) = (place.item(Address::ANY_ITEM), jobs.len());
        add_jobs_within(view, &item, jobs);
        if jobs.len() == before {
            let text = format!("the step `{}`, for each item", place.step.name);
            jobs.push(Listed {
                text,
                is_command: false,
                values: Vec::new(),
                items: vec![items_of(view, &item)],
            });
        }
        return;
    }
    jobs.extend([Work::Run, Work::Agent].into_iter().filter_map(|work| listed(view, place, work)));
    if place.step.body.is_group() {
        place.children().places_to_end(0).for_each(|child| add_jobs_within(view, &child, jobs));
    }
    jobs.extend(listed(view, place, Work::Verify));
}

fn listed<'a>(view: View<'a>, place: &Place<'a>, work: Work) -> Option<Listed> {
    let step = place.step;
    let (text, is_command) = match work {
        Work::Run => (step.command()?.into(), true),
        Work::Verify => (step.modifiers.verify.clone()?, true),
        Work::Recheck => (step.check()?.into(), true),
        Work::Undo => (format!("undo the changes of `{}`, if it fails for good", step.name), false),
        _ => (agent_call(view, place)?, false),
    };
    let reads_stdin = is_command && step.command() == Some(&text);
    let values =
        if is_command { values_named(view, place, &text, reads_stdin) } else { Vec::new() };
    let loops =
        place.lineage().filter(|level| level.item == Some(Address::ANY_ITEM) && work != Work::Undo);
    Some(Listed {
        items: loops.map(|item| items_of(view, item)).collect(),
        text,
        is_command,
        values,
    })
}

fn agent_call(view: View, place: &Place) -> Option<String> {
    if !place.step.body.is_agent_work() {
        return None;
    }
    let name = place.agent()?;
    let model = place
        .inherited(|modifiers| modifiers.model.as_ref())
        .and_then(|model| model.for_agent(Some(name)));
    let model = model.map_or(String::new(), |model| format!(" with the model {model}"));
    let args =
        view.state.settings.agent_args.get(name).map_or(String::new(), |args| format!(" {args}"));
    Some(format!("start the agent `{name}{args}`{model} for `{}`", place.step.name))
}

fn values_named<'a>(
    view: View<'a>,
    place: &Place<'a>,
    text: &str,
    reads_stdin: bool,
) -> Vec<(String, String)> {
    let (values, env) = (view.values(place), &place.step.modifiers.env);
    let params = place.list.file.params.iter().map(|param| {
        let unknown = |_| {
            let caller = place.file_list().parent.as_deref();
            let given = caller.and_then(|caller| {
                Some(caller.step.body.value_for(&param.name)?.preview(&view.values(caller)))
            });
            given.unwrap_or_default()
        };
        (param.variable(), values.argument(param).unwrap_or_else(unknown))
    });
    let item = values.item().and_then(Result::ok).map(|item| ("ITEM".to_owned(), to_text(item)));
    let own = env.iter().map(|(name, value)| (name.clone(), value.preview(&values)));
    let is_own = |name: &str| env.iter().any(|(own, _)| own == name);
    let mut shown = named_values(text, params.chain(item).chain(own).collect(), is_own);
    for (_, value) in &mut shown {
        value.truncate(value.floor_char_boundary(limits::VARIABLE_BYTES));
    }
    let folder = place
        .lineage()
        .find_map(|level| Some(level.step.modifiers.cwd.as_ref()?.preview(&view.values(level))));
    shown.extend(folder.map(|folder| ("(folder)".into(), folder)));
    if !reads_stdin {
        return shown;
    }
    for name in &place.step.modifiers.inputs {
        let Ok(output) = values.output(name) else { continue };
        let input = match output.blob.excerpt(view.store, DATA_BYTES / 6) {
            Ok(excerpt) if !excerpt.is_cut => excerpt.text,
            _ => format!("{} bytes, in {}", output.blob.size(), view.store.path(&output.blob)),
        };
        shown.push((format!("(stdin from {name})"), input));
    }
    shown
}

/// The items of a loop as lines of JSON, if they are listed or can be without an agent.
pub(crate) fn item_lines<'a>(view: View<'a>, step: &Place<'a>) -> Option<(Blob, usize)> {
    if let Some(each) = view.each(&step.address) {
        return Some((each.items.lines.clone(), each.items.count));
    }
    match items::find(view, step, step.step.modifiers.foreach.as_ref()?).ok()? {
        ItemSearch::Items(lines) => {
            Some((Blob::Text(lines.text().into()), lines.text().lines().count()))
        }
        ItemSearch::Reported(items) => Some((items.lines, items.count)),
        ItemSearch::Nothing(_) | ItemSearch::AskTheAgent => None,
    }
}

fn items_of<'a>(view: View<'a>, item: &Place<'a>) -> ListedItems {
    let step = item.step.name.clone();
    let Some((lines, count)) = item_lines(view, &item.whole_step()) else {
        return ListedItems { step, count: None, first: Vec::new(), path: None };
    };
    let text = lines.start(view.store, DATA_BYTES).unwrap_or_default();
    let whole_lines =
        head(&text, DATA_BYTES).split_inclusive('\n').filter(|line| line.ends_with('\n'));
    let first: Vec<_> =
        whole_lines.filter_map(|line| serde_json::from_str(line).ok().map(to_text)).collect();
    let path = (first.len() < count).then(|| view.store.path(&lines));
    ListedItems { step, count: Some(count), first, path }
}
