//! The helper as its callers see it: a binary, a project folder and replies.

mod support;

mod screens;
mod templates;
