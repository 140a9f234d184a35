"""Functions whose compiled and uncompiled behaviour must agree, and the oracle that judges them."""
