"""How IR is made and changed: every pass goes through these, so that it folds as it builds."""
