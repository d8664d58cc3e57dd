"""Every sentence and picture of a result: in the terminal and as HTML."""
