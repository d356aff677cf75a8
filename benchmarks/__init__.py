"""What streamscene costs, and how well it sees: see README.md."""
