//! `list`.

use super::Call;
use super::response::CallResult;
use crate::project::{Project, Templates};
use crate::render::catalog::Overview;
use crate::store::Runs;

pub fn list(call: &Call) -> CallResult {
    let project = Project::around_here()?;
    let catalog = call.catalog(&project);
    let overview = Overview {
        own: catalog.list(),
        personal: catalog.next().map_or_default(|personal| personal.list()),
        templates: Templates::of(&project).list(),
        unfinished: Runs::of(&project).unfinished(),
    };
    Ok(overview.screen(call.format).into())
}
