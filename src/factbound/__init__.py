"""Deep research whose every sentence, number and figure is checked against its source."""
