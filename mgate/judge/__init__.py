"""From a ledger to layers. Pure: `run` and `verify` both call it."""
