"""From words to results: grammar, binding, the plan, and its execution."""
