//! Every modifier on every body, alone and in a loop: it has its effect on a run, or it is an error.

use pipeline_helper::definition::STEP_KEYS;
use pipeline_helper::engine::{Answer, Standing, Work};

use crate::support::{Run, checked, files};

/// Each with the piece of work that it leads to. A group holds one prompt.
const BODIES: [(&str, &str); 6] = [
    ("prompt: p", ""),
    ("skill: some-skill", ""),
    ("run: x", ""),
    ("steps: [{name: in, prompt: p}]", "/in"),
    ("parallel: [{name: in, prompt: p}]", "/in"),
    ("pipeline: sub", "/in"),
];

struct Modifier {
    yaml: &'static str,
    /// The bodies on which it is an error.
    not_on: &'static [&'static str],
    /// Whether the run shows its effect. It must not show it without the modifier.
    shows: fn(&mut Trial) -> bool,
    /// What it is tried beside.
    with: &'static str,
}

const fn modifier(yaml: &'static str, shows: fn(&mut Trial) -> bool) -> Modifier {
    Modifier { yaml, not_on: &[], shows, with: "" }
}

const NO_COMMAND: &[&str] = &["prompt", "skill", "steps", "parallel", "pipeline"];
const GROUPS: &[&str] = &["steps", "parallel", "pipeline"];

const MODIFIERS: &[Modifier] = &[
    modifier("condition: c", |t| t.offers_skip() && t.run.skip("it").position() == "after"),
    modifier("when: steps.before.output == 'other'", |t| t.is_at("after")),
    modifier("depends_on: broken", |t| t.is_at("after")),
    Modifier { with: "when: 1 == 2", ..modifier("otherwise: stop", |t| t.is_at("completed")) },
    modifier("confirm: true", |t| {
        t.is_at("gate it") && t.run.go("it").position().ends_with(&t.work)
    }),
    Modifier { with: "x-confirms: 1", ..modifier("confirm: false", |t| !t.offers_skip()) },
    Modifier { not_on: GROUPS, ..modifier("input: before", Trial::has_input) },
    modifier("output: {type: array, minItems: 9}", Trial::refuses_its_output),
    modifier("verify: v", |t| t.works().is_verifying()),
    Modifier { with: "attempts: 2", ..modifier("until: attempt == 2", |t| t.works().is_at_work()) },
    modifier("attempts: 2", |t| t.fails().is_at_work()),
    modifier("error: continue", |t| !t.fails().is_at("halted")),
    Modifier {
        not_on: &["run"],
        ..modifier("subagent: true", |t| t.run.action(&t.work).wants_subagent)
    },
    Modifier { not_on: NO_COMMAND, ..modifier("timeout: 2s", |t| t.has_timeout()) },
    Modifier { with: "verify: v", ..modifier("timeout: 2s", |t| t.works().has_timeout()) },
    Modifier { not_on: NO_COMMAND, ..modifier("env: {V: set}", |t| t.has_variable()) },
    Modifier { with: "verify: v", ..modifier("env: {V: set}", |t| t.works().has_variable()) },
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
        let mut run = Run::start(&yaml);
        run.done("before").fail("broken");
        let unit = if keys.contains("foreach") { "it[1]" } else { "it" };
        Ok(Self { run, unit: unit.into(), work: format!("{unit}{inner}") })
    }

    fn works(&mut self) -> &mut Self {
        self.run.done(&self.work);
        self
    }

    fn fails(&mut self) -> &mut Self {
        self.run.fail(&self.work);
        self
    }

    fn is_at(&self, position: &str) -> bool {
        self.run.position() == position
    }

    fn is_at_work(&self) -> bool {
        self.run.position().trim_start_matches("run ") == self.work
    }

    fn is_verifying(&self) -> bool {
        self.is_at(&format!("verify {}", self.unit))
    }

    fn is_command(&self) -> bool {
        self.run.state.tickets.values().all(|ticket| ticket.work == Work::Run)
    }

    fn offers_skip(&self) -> bool {
        self.run.state.tickets.values().any(|ticket| ticket.verbs().contains(&"skip"))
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
            let (number, answer) = (self.run.ticket(&self.work), Answer::Done(Default::default()));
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
    for Modifier { yaml, not_on, shows, with } in MODIFIERS {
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
                assert!(!shows(&mut control), "the effect of {pair} shows without it");
            }
        }
    }
}

#[test]
fn foreach_and_concurrency_work_on_each_body() {
    for (body, inner) in BODIES {
        let open = |keys: &[&str]| {
            Trial::new(keys, inner).map(|trial| trial.run.position().replace("run ", ""))
        };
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
fn args_and_with_belong_to_one_body_each() {
    for (yaml, owner) in [("args: x", "skill"), ("with: {}", "pipeline")] {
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
    let others = ["name", "description", "foreach", "concurrency", "args", "with"];
    let bodies = BODIES.iter().map(|(body, _)| key(body));
    let tried: Vec<_> = MODIFIERS.iter().map(|m| key(m.yaml)).chain(bodies).chain(others).collect();
    for key in STEP_KEYS {
        assert!(tried.contains(&key), "{key}");
    }
}
