//! The engine, tested through its public interface.

mod known_answers;
mod methods;
mod optimality;
mod oracle;
mod peers;
mod pitfalls;
mod refusals;
mod splits;
mod table;
