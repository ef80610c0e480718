//! The penalties. Nothing here knows the loss or the predictors: only coefficients and the loss's gradient.
//!
//! Every fit has an l1 part on each block's norm and a ridge part (`blocks`). A concave penalty bends the l1 part. It is
//! one file that implements `ConcaveShape`, with its `mod` line and its entry in `penalties!` below.

mod blocks;
mod concave;
mod gap;
mod mcp;
mod scad;

pub(crate) use blocks::{BlockPenalty, Strength, norm};
pub(crate) use concave::{ConcaveCurve, ConcaveShape, Concavity, FoldedConcave};
pub(crate) use gap::LossBounds;

/// Declares each concave penalty's word and its shape. The lasso and the adaptive lasso have none.
macro_rules! penalties {
    ($($(#[$doc:meta])* $variant:ident = $word:literal => $shape:path,)+) => {
        crate::keywords! {
            /// The shape of the penalty's l1 part.
            Penalty, "penalty" {
                /// The same slope for every size of coefficient.
                Lasso = "lasso",
                /// The lasso, weighted by how small each coefficient is in a first, ridge fit.
                Adaptive = "adaptive",
                $($(#[$doc])* $variant = $word,)+
                /// Whichever of the lasso, MCP and ridge the folds prefer.
                Auto = "auto",
            }
        }

        impl Penalty {
            pub(crate) fn concave_shape(self) -> Option<&'static dyn ConcaveShape> {
                match self {
                    Self::Lasso | Self::Adaptive | Self::Auto => None,
                    $(Self::$variant => Some(&$shape),)+
                }
            }
        }
    };
}

penalties! {
    /// A slope that falls to zero as a coefficient grows.
    Mcp = "mcp" => mcp::Mcp,
    /// The lasso's slope at first, and then one that falls to zero.
    Scad = "scad" => scad::Scad,
}

impl Penalty {
    /// That of a model file from before there was a choice.
    pub(crate) fn usual() -> Self {
        Self::Lasso
    }

    /// Whether it shrinks large coefficients less than the lasso does, and so is not convex.
    pub fn is_concave(self) -> bool {
        self.concave_shape().is_some()
    }

    /// What it is called in a sentence, such as "the lasso".
    pub fn title(self) -> &'static str {
        match self.concave_shape() {
            Some(shape) => shape.title(),
            None if self == Self::Adaptive => "the adaptive lasso",
            None => "the lasso",
        }
    }
}
