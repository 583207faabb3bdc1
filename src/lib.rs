pub mod definition;
pub mod engine;
pub mod error;
pub mod expr;
pub mod limits;
pub mod text;
pub mod yaml;
