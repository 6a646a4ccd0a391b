"""HTML, charts, diagrams and exports."""
