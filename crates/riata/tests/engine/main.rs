//! The engine, tested through its public interface.

mod clusters;
mod curves;
mod findings;
mod finishing;
mod hard;
mod known_answers;
mod layers;
mod likelihoods;
mod many_coefficients;
mod methods;
mod optimality;
mod oracle;
mod peers;
mod penalties;
mod pitfalls;
mod refusals;
mod splits;
mod stopping;
mod streaming;
mod table;
