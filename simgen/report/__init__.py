"""Pictures and summaries for people to look at."""
