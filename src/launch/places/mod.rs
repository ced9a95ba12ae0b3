//! Where a program runs: on this machine, in a container, or on a node.

mod container;
pub mod image;
mod node;
mod place;

pub use container::Engine;
pub use container::expand;
pub use container::volumes;
pub use node::Node;
pub use place::Invocation;
pub use place::Place;
pub use place::Program;
