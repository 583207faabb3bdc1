//! The helper as its callers see it: a binary, a project folder and replies.

mod support;

mod catalog;
mod commands;
mod conversation;
mod docs;
mod headless;
mod hooks;
mod layout;
mod reports;
mod resume;
mod screens;
mod templates;
mod usage;
