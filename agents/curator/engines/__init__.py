"""The two engines that find lessons and plan changes: built-in rules, and a chat model."""
