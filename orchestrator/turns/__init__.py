"""Who may speak: norms, rules, conversation state and the gate. Pure, with no I/O and no clock."""
