//! The engine, tested through its public interface.

mod blocks;
mod clusters;
mod finishing;
mod hard;
mod known_answers;
mod likelihoods;
mod methods;
mod optimality;
mod oracle;
mod peers;
mod penalties;
mod pitfalls;
mod refusals;
mod splits;
mod table;
