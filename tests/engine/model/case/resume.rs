//! The user's moves that take a run over: a resume, perhaps after an edit, and an abort.

use pipeline_helper::engine::{
    Blob, Consent, Ending, Grant, Owner, Rehearsal, Resumption, Settings, TakeUp,
};
use pipeline_helper::error::Error;

use super::work::is_about_files;
use super::{Case, Permit, Told, load};
use crate::support::consent;

impl Case<'_> {
    /// With `--exec`, a resume may start what a rehearsal of a retry lists.
    fn permit_for(&mut self, consent: Consent) -> Permit {
        let retry = TakeUp { consent, ..TakeUp::default() };
        match Rehearsal::of(self.view(), Some(&self.oracle.project.checkout), None, &retry) {
            Ok(rehearsal) if consent.exec => Permit {
                grant: Grant::Only(rehearsal.listed_ids().into_iter().collect()),
                shown: rehearsal
                    .job_list(self.view())
                    .jobs
                    .into_iter()
                    .map(|job| job.text)
                    .collect(),
            },
            _ => Permit::default(),
        }
    }

    pub(super) fn resume(&mut self, mut how: Resumption, edits: bool) {
        self.kill();
        self.user_writes();
        let accepts_changes = self.rng.u32(..4) == 0;
        let consent =
            Consent { accepts_changes, ..consent(accepts_changes || self.rng.u32(..3) > 0) };
        let (old, old_sketch) = (self.pipeline.clone(), self.sketch.clone());
        let mut permit = if edits { Permit::default() } else { self.permit_for(consent) };
        if edits {
            self.sketch = self.generator.edit(&old_sketch);
            self.pipeline = load(&self.sketch);
        }
        if let Resumption::From(step) = &mut how {
            let mut addresses = self.sketch.addresses();
            self.rng.shuffle(&mut addresses);
            let known = addresses.iter().take(8).find(|(at, _)| self.oracle.knows(at));
            *step = known.unwrap_or(&addresses[0]).0.clone();
            // The oracle forgets the inside of a finished group that gains a loop, and may lose it again.
            if self.copies.whole.nodes.contains_key(step.as_str()) && !self.oracle.knows(step) {
                how = Resumption::Retry;
            }
        }
        if self.rng.u32(..10) == 0 {
            self.standing_grant = self.any_standing_grant();
        }
        let settings = Settings {
            max_tokens: self.oracle.most_tokens.map(|most| most + self.rng.u64(..30)),
            is_fresh: self.oracle.is_fresh || matches!(how, Resumption::From(_)),
            ..Settings::default()
        };
        let owner = Owner { ppid: self.rng.u32(..2), ..Owner::default() };
        let (params, whole) = (self.copies.live.start.params.clone(), self.copies.whole.clone());
        let told = self.story.len();
        self.tell("resume", format!("{how:?} exec={} accept={accepts_changes}", consent.exec));
        self.story.extend(edits.then(|| Told::File(self.sketch.clone())));
        let effects = self.call(&mut permit, &[], &|engine| {
            if edits {
                engine.take_edit(&old, Blob::Lost, params.clone());
            }
            engine.configure(settings.clone());
            let (how, owner) = (how.clone(), owner.clone());
            engine.resume(&TakeUp { how, owner, consent, whole: Some(&whole), ..TakeUp::default() })
        });
        let effects = match effects {
            Ok(effects) => effects,
            Err(refusal) => {
                let is_due = self.oracle.is_halted
                    || self.oracle.ending == Some(Ending::CompletedWithFailures);
                let has_cause = (is_about_files(&refusal) && !accepts_changes)
                    || (matches!(refusal, Error::EvadesLimits { .. }) && !consent.exec)
                    || matches!(how, Resumption::From(_));
                assert!(!is_due || has_cause, "the resume is refused: {refusal}");
                (self.pipeline, self.sketch) = (old, old_sketch);
                self.story.truncate(told);
                return self.count("refused resume");
            }
        };
        if edits {
            self.count("edit");
            self.oracle.edited(&old_sketch, &self.sketch);
        }
        self.oracle.admitted(accepts_changes);
        if accepts_changes {
            self.oracle.witness.forgive();
        }
        (self.oracle.most_tokens, self.oracle.is_fresh) = (settings.max_tokens, settings.is_fresh);
        self.oracle.resumed(&how);
        if let Resumption::From(from) = &how {
            self.oracle.check_from(&self.sketch, from, &effects.events);
        }
        self.check(effects, &permit);
    }

    pub(super) fn abort(&mut self) {
        self.kill();
        self.tell("abort", String::new());
        let exec = self.rng.bool();
        let mut permit = self.permit_for(consent(exec));
        let effects = self.call(&mut permit, &[], &|engine| engine.cancel(Owner::default()));
        assert_eq!(effects.is_err(), self.oracle.ending == Some(Ending::Completed));
        if let Ok(effects) = effects {
            self.oracle.cancelled(&self.sketch);
            self.check(effects, &permit);
        }
    }
}
