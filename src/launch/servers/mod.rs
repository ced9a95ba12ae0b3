//! A cell's server processes: where each goes, how it starts, and whether it is healthy.

pub mod health;
mod layout;
pub mod port;
pub mod profile;
mod running;
mod seating;
mod wiring;

pub use layout::Layout;
pub use running::Servers;
pub use seating::Seating;
pub use wiring::Post;
pub use wiring::Wiring;
