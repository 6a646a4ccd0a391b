"""The journal, budgets, rate limits and progress events."""
