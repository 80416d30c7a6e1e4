"""Measures of fit: their directions, their formulas and the sums behind them."""
