//! What a user does with Riata, once for every interface: fit, test, assess, compare, predict and score.
//!
//! An interface converts its arguments into an [`Input`], calls one of its methods, and shows the result.
//!
//! ```
//! use riata::{Options, UNWATCHED};
//! use riata_workflow::{Assess, Input, Source};
//!
//! let mut input = Input::new(Source::File("../../examples/diabetes.csv".as_ref()));
//! input.roles.target = "Y".to_owned();
//! let model = input.fit(&Options::new(), Assess::Always, &UNWATCHED, |_| Ok(()))?;
//! assert!(model.assessment.is_some_and(|performance| performance.beats_null()));
//! # Ok::<(), riata::Error>(())
//! ```

mod apply;
mod fit;
mod input;

pub use apply::Batch;
pub use fit::{Assess, Compared, Progress};
pub use input::{Input, Source};
