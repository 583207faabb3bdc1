//! Every modifier on every body, alone and in a loop: it has its effect on a run, or it is an error.

use pipeline_helper::definition::{Model, STEP_KEYS};
use pipeline_helper::engine::{Event, Grant, Standing, Task, Work};

use crate::support::{Run, checked, files};

/// Each with the piece of work that it leads to. A group holds one prompt.
const BODIES: [(&str, &str); 7] = [
    ("prompt: p", ""),
    ("skill: some-skill", ""),
    ("ask: q", ""),
    ("run: x", ""),
    ("steps: [{name: in, prompt: p}]", "/in"),
    ("parallel: [{name: in, prompt: p}]", "/in"),
    ("pipeline: sub", "/in"),
];

struct Modifier {
    yaml: &'static str,
    /// The bodies on which it is an error.
    not_on: &'static [&'static str],
    /// Those on which it only says what holds anyway.
    idle_on: &'static [&'static str],
    /// Whether the run shows its effect. It must not show it without the modifier.
    shows: fn(&mut Trial) -> bool,
    /// What it is tried beside.
    with: &'static str,
}

const fn modifier(yaml: &'static str, shows: fn(&mut Trial) -> bool) -> Modifier {
    Modifier { yaml, not_on: &[], idle_on: &[], shows, with: "" }
}

const NO_COMMAND: &[&str] = &["prompt", "skill", "ask", "steps", "parallel", "pipeline"];
const NO_AGENT: &[&str] = &["ask", "run"];
const NO_PROCESS: &[&str] = &["ask", "steps", "parallel", "pipeline"];
const NO_TASK: &[&str] = &["ask", "run", "steps", "parallel", "pipeline"];
const NO_WORK: &[&str] = &["ask"];
const GROUPS: &[&str] = &["steps", "parallel", "pipeline"];

const MODIFIERS: &[Modifier] = &[
    modifier("condition: c", |t| t.offers_skip() && t.run.skip("it").position() == "after"),
    modifier("when: steps.before.output == 'other'", |t| t.is_at("after")),
    modifier("depends_on: broken", |t| t.is_at("after")),
    Modifier { with: "when: 1 == 2", ..modifier("otherwise: stop", |t| t.is_at("completed")) },
    Modifier {
        with: "when: 1 == 2, attempts: 2",
        ..modifier("otherwise: fail", |t| t.is_at("halted"))
    },
    modifier("confirm: true", |t| {
        t.is_at("gate it") && t.run.go("it").position().ends_with(&t.work)
    }),
    Modifier {
        with: "x-confirms: 1",
        idle_on: &["ask"],
        ..modifier("confirm: false", |t| !t.offers_skip())
    },
    Modifier { not_on: GROUPS, ..modifier("input: before", Trial::has_input) },
    modifier("output: {type: array, minItems: 9}", Trial::refuses_its_output),
    modifier("verify: v", |t| t.works().is_at_unit("verify")),
    Modifier { with: "attempts: 2", ..modifier("until: attempt == 2", |t| t.works().is_at_work()) },
    Modifier {
        with: "verify: v",
        ..modifier("attempts: 2", |t| t.fails_its_check(2).is_at("halted"))
    },
    Modifier {
        with: "verify: v, attempts: 1",
        ..modifier("error: continue", |t| !t.fails_its_check(1).is_at("halted"))
    },
    Modifier {
        not_on: NO_AGENT,
        ..modifier("subagent: true", |t| t.run.action(&t.work).wants_subagent)
    },
    Modifier {
        not_on: NO_PROCESS,
        with: "x-alone: 1",
        ..modifier("timeout: 2s", |t| t.has_timeout())
    },
    Modifier { with: "verify: v", ..modifier("timeout: 2s", |t| t.works().has_timeout()) },
    Modifier { not_on: NO_COMMAND, ..modifier("env: {V: set}", |t| t.has_variable()) },
    Modifier { with: "verify: v", ..modifier("env: {V: set}", |t| t.works().has_variable()) },
    Modifier { not_on: NO_WORK, with: "x-alone: 1", ..modifier("cwd: app", Trial::has_folder) },
    Modifier {
        with: "verify: v",
        ..modifier("cwd: app", |t| t.works().run.jobs[0].folder.is_some())
    },
    Modifier {
        not_on: NO_AGENT,
        ..modifier("agent: codex", |t| {
            matches!(t.task(), Some(Task::Agent { name: Some("codex"), .. }))
        })
    },
    Modifier { not_on: NO_AGENT, with: "x-alone: 1", ..modifier("model: m", Trial::has_model) },
    Modifier { not_on: NO_WORK, ..modifier("changes: none", |t| t.is_held_to("docs/d")) },
    Modifier { not_on: NO_WORK, ..modifier("changes: [src/]", |t| t.is_held_to("docs/new")) },
    Modifier { not_on: NO_WORK, ..modifier("protect: tests/", |t| t.is_held_to("tests/t")) },
    Modifier { not_on: NO_WORK, ..modifier("undo: true", Trial::is_undone) },
    Modifier { not_on: NO_WORK, ..modifier("review: true", |t| t.works().is_at_unit("review")) },
    Modifier { not_on: NO_TASK, ..modifier("cache: src/", Trial::is_reused) },
];

/// A run that has just reached the step `it`.
struct Trial {
    run: Run,
    /// The step, or its first item; and the first piece of work in that.
    unit: String,
    work: String,
}

impl Trial {
    fn new(keys: &[&str], inner: &str) -> Result<Self, String> {
        let keys: Vec<_> = keys.iter().copied().filter(|key| !key.is_empty()).collect();
        let keys = keys.join(", ");
        let mode = if keys.contains("x-confirms") { "confirm" } else { "auto" };
        let yaml = format!(
            "
            mode: {mode}
            steps:
              - {{name: before, prompt: p}}
              - {{name: broken, prompt: p, error: continue}}
              - {{name: it, {keys}}}
              - {{name: after, prompt: p}}
            --- sub
            steps: [{{name: in, prompt: p}}]"
        );
        checked(&files(&yaml))?;
        let grant = if keys.contains("x-alone") { Grant::Alone } else { Grant::Everything };
        let mut run = Run::start_with(&yaml, grant, |_| {});
        run.done("before").fail("broken");
        let unit = if keys.contains("foreach") { "it[1]" } else { "it" };
        Ok(Self { run, unit: unit.into(), work: format!("{unit}{inner}") })
    }

    fn works(&mut self) -> &mut Self {
        self.run.done(&self.work);
        self
    }

    /// Fails `verify` this often. If the run halts before that, it is retried.
    fn fails_its_check(&mut self, times: u32) -> &mut Self {
        for _ in 0..times {
            if self.is_at("halted") {
                return self.retries();
            }
            self.run.done(&self.work).fail(&self.unit);
        }
        self
    }

    fn retries(&mut self) -> &mut Self {
        self.run.retry();
        self
    }

    fn is_at(&self, position: &str) -> bool {
        self.run.position() == position
    }

    fn open_work(&self) -> String {
        self.run.position().replace("run ", "").replace("ask ", "")
    }

    fn is_at_work(&self) -> bool {
        self.open_work() == self.work
    }

    fn is_at_unit(&self, kind: &str) -> bool {
        self.is_at(&format!("{kind} {}", self.unit))
    }

    fn task(&self) -> Option<&Task> {
        self.run.jobs.first().map(|job| &job.task)
    }

    fn has_model(&mut self) -> bool {
        matches!(self.task(), Some(Task::Agent { model: Some(Model::ForAny(name)), .. }) if name == "m")
    }

    fn has_folder(&mut self) -> bool {
        let told = || self.run.action(&self.work).folder;
        self.run.jobs[0].folder.clone().or_else(told).as_deref() == Some("app")
    }

    fn is_held_to(&mut self, path: &str) -> bool {
        self.run
            .edits(path)
            .done(&self.work)
            .events
            .iter()
            .any(|event| matches!(event, Event::Faulted { error, .. } if error.contains(path)))
    }

    fn is_undone(&mut self) -> bool {
        self.run.edits("src/a").fail(&self.work);
        self.is_at_unit("undo") && self.run.undoes(&self.unit).checkout.files["src/a"] == 0
    }

    fn is_reused(&mut self) -> bool {
        self.works().run.start_again().done("before").fail("broken");
        !self.is_at_work()
    }

    fn is_command(&self) -> bool {
        self.run.state.tickets.values().all(|ticket| ticket.work == Work::Run)
    }

    fn offers_skip(&self) -> bool {
        self.run
            .state
            .tickets
            .values()
            .any(|ticket| ticket.verbs(self.run.view().step(&ticket.at).unwrap()).contains(&"skip"))
    }

    fn has_input(&mut self) -> bool {
        if self.is_command() {
            return self.run.stdin(&self.work) == b"before";
        }
        let inputs = self.run.action(&self.work).inputs;
        inputs
            .iter()
            .any(|input| input.content.as_ref().is_ok_and(|(shown, _)| shown.text == "before"))
    }

    fn refuses_its_output(&mut self) -> bool {
        let is_refused = if self.is_command() {
            self.works();
            false
        } else {
            let (number, answer) = (self.run.ticket(&self.work), crate::support::done("text"));
            self.run
                .change(|engine| engine.answer(number, &answer, crate::support::consent(false)))
                .is_err()
        };
        is_refused
            || matches!(self.run.standing(&self.unit), Standing::Failed(why) if why.contains("schema"))
    }

    fn has_timeout(&self) -> bool {
        self.run.jobs[0].timeout_ms == Some(2000)
    }

    fn has_variable(&self) -> bool {
        self.run.jobs[0].env.contains(&("V".into(), "set".into()))
    }
}

fn key(yaml: &str) -> &str {
    yaml.split(':').next().unwrap()
}

#[test]
fn each_modifier_works_or_is_an_error_on_each_body() {
    for Modifier { yaml, not_on, idle_on, shows, with } in MODIFIERS {
        for (body, inner) in BODIES {
            for foreach in ["", "foreach: [x, y]"] {
                let pair = format!("`{yaml}` on `{body}` {foreach}");
                let trial = Trial::new(&[body, foreach, with, yaml], inner);
                if not_on.contains(&key(body)) {
                    assert!(trial.is_err_and(|why| why.starts_with("misplaced-key")), "{pair}");
                    continue;
                }
                assert!(shows(&mut trial.unwrap()), "{pair} has no effect");
                let mut control = Trial::new(&[body, foreach, with], inner).unwrap();
                let is_idle = idle_on.contains(&key(body));
                assert_eq!(shows(&mut control), is_idle, "whether {pair} shows without it");
            }
        }
    }
}

#[test]
fn foreach_and_concurrency_work_on_each_body() {
    for (body, inner) in BODIES {
        let open = |keys: &[&str]| Trial::new(keys, inner).map(|trial| trial.open_work());
        assert_eq!(open(&[body, "foreach: [x, y, z]"]).unwrap(), format!("it[1]{inner}"));
        let two = open(&[body, "foreach: [x, y, z]", "concurrency: 2"]);
        assert_eq!(two.unwrap(), format!("it[1]{inner}, it[2]{inner}"));
        if key(body) != "parallel" {
            assert!(open(&[body, "concurrency: 2"]).unwrap_err().starts_with("misplaced-key"));
        }
    }
    let pair = "parallel: [{name: in, prompt: p}, {name: other, prompt: p}]";
    assert!(Trial::new(&[pair, "concurrency: 1"], "").unwrap().is_at("it/in"));
}

#[test]
fn recheck_works_on_a_command_or_a_check_outside_a_loop() {
    for (body, inner) in BODIES {
        for (check, recheck) in
            [("", "recheck: true"), ("verify: v", "recheck: true"), ("verify: v", "")]
        {
            let in_loop = Trial::new(&[body, check, "recheck: true", "foreach: [x]"], inner);
            assert!(in_loop.is_err_and(|why| why.starts_with("misplaced-key")), "{body}");
            let trial = Trial::new(&[body, check, recheck], inner);
            if check.is_empty() && key(body) != "run" {
                assert!(trial.is_err_and(|why| why.starts_with("misplaced-key")), "{body}");
                continue;
            }
            let Trial { mut run, work, .. } = trial.unwrap();
            run.done(&work);
            if !check.is_empty() {
                run.done("it");
            }
            let next = if recheck.is_empty() { "completed" } else { "recheck it" };
            run.edits("src/a").done("after").is_at(next);
        }
    }
}

#[test]
fn args_with_and_choices_belong_to_one_body_each() {
    for (yaml, owner) in [("args: x", "skill"), ("with: {}", "pipeline"), ("choices: [x]", "ask")] {
        for (body, inner) in BODIES {
            assert_eq!(
                Trial::new(&[body, yaml], inner).is_ok(),
                key(body) == owner,
                "{yaml}, {body}"
            );
        }
    }
}

#[test]
fn no_key_of_a_step_is_left_out_here() {
    let others =
        ["name", "description", "foreach", "concurrency", "args", "with", "choices", "recheck"];
    let bodies = BODIES.iter().map(|(body, _)| key(body));
    let tried: Vec<_> = MODIFIERS.iter().map(|m| key(m.yaml)).chain(bodies).chain(others).collect();
    for key in STEP_KEYS.iter() {
        assert!(tried.contains(key), "{key}");
    }
}
