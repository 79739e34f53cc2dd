"""From results to a paper: comparisons, explanations, plots and the HTML report."""
