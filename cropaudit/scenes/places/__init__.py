"""Paint the places where people stand: what lies behind them, and what hides them from the chest down."""
