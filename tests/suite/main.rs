//! The helper as its callers see it: a binary, a project folder and replies.

mod disk;
mod support;

mod beside_git;
mod boundaries;
mod catalog;
mod code;
mod commands;
mod conversation;
mod crashes;
mod docs;
mod headless;
mod hooks;
mod journal;
mod layout;
mod limits;
mod older_runs;
mod overnight;
mod races;
mod reports;
mod resume;
mod saved_files;
mod screens;
mod shell;
mod started_agents;
mod state_file;
mod stored_runs;
mod templates;
mod usage;
mod worktrees;
