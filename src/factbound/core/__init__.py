"""Sources, spans, claims, figures, the report, errors and settings: data only."""
