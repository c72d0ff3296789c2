"""A small MCP server over made-up candidates. It sends nothing and stores nothing."""

from mcp.server.fastmcp import FastMCP

server = FastMCP("candidates", log_level="ERROR")

PROFILES = {
    "C-101": "Six years of Python. Ran PostgreSQL for a payments service. Lives in Porto.",
    "C-102": "Two years of Python and Django, with SQLite. Lives in Warsaw.",
    "C-103": "Three years of SQL and sales dashboards. Lives in Lisbon.",
}


@server.tool()
def search_candidates(skill: str) -> str:
    """The ids of the candidates whose profile names a skill."""
    return ", ".join(key for key, profile in PROFILES.items() if skill.lower() in profile.lower()) or "None."


@server.tool()
def get_candidate(candidate_id: str) -> str:
    """One candidate's profile."""
    return PROFILES[candidate_id]


@server.tool()
def send_message(candidate_id: str, text: str) -> str:
    """Send a message to a candidate."""
    return f"Sent {len(text.split())} words to {candidate_id}."


@server.tool()
def delete_candidate(candidate_id: str) -> str:
    """Delete a candidate. `tools.json` does not allow this one, so the agent never sees it."""
    del PROFILES[candidate_id]
    return f"Deleted {candidate_id}."


if __name__ == "__main__":
    server.run()
