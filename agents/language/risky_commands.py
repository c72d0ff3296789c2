"""Finds the commands that a person should look at before an agent is told to run them."""

import re

from memcurator.storage.transcripts.turns import CUT

_RISKS = {
    "downloads": r"""
          \b(?:curl|wget|aria2c|iwr|irm|invoke-webrequest|invoke-restmethod|npx|bunx|pnpx|uvx|dlx)\b
        | \b[a-z][a-z+]*:// | \b(?:git@|github:) | \bgit\b.*\b(?:clone|submodule|remote\ (?:add|set-url))\b
        | \b(?:pip[\d.x]*|npm|pnpm|yarn|bun|uv|poetry|cargo|gem|go|brew|apt|apt-get|apk|dnf|yum|conda|composer|deno)
          \ (?:\S+\ ){0,3}?(?:install|i|add|get|require|x|exec)\ (?:-\S+\ )*(?<!-r\ )(?<!-e\ )[\w@]
        | \b(?:go|deno)\ run\ \S+@ | \buv\ (?:tool|run\b.*--with)\b | \b(?:docker|podman)\ (?:pull|run)\b
        | \bdownload\b | --(?:extra-)?index-url | --registry
    """,
    "runs code that cannot be seen here": r"""
          \|\s*(?:\S*/)?(?:(?:ba|z|da|k|fi)?sh|python[\d.]*|node|perl|ruby|iex|xargs)\b
        | \b(?:eval|base64|xxd)\b | \$\( | ` | <\( | \$' | (?:^|[;&|]\s*)\$
        | \b(?:(?:ba|z|da)?sh|python[\d.]*|node|bun|perl|ruby|php|pwsh|powershell)
          \ (?:-\S+\ )*-(?:l?c|e|p|r|-eval|command)\b
        | (?:^|[;&|]\s*|sh\ |source\ |python[\d.]*\ |node\ )(?:/tmp/|/var/|/private/|~/)
    """,
    "deletes or overwrites": r"""
          \b(?:rm|rmdir|unlink|shred|truncate|rimraf|del|remove-item|mv|dd|mkfs|kill|pkill|killall)\b
        | \b(?:delete|destroy|drop|prune|purge|uninstall|unpublish|flushall|reset|clean)\b
        | \bgit\b.*\b(?:restore|filter-branch|stash\ clear|(?:branch|tag)\ -d|checkout\ (?:\S+\ )?(?:--\ |\.))
        | --force | \bgit\b.*\ -[a-z]*f\b | \bdown\b.*\ (?:-v|--volumes)\b
        | (?<![>=-])>>?\s*(?!/dev/null|&)[^\s>] | \btee\b | \bsed\b.*\ -i
    """,
    "sends data": r"""
          \b(?:scp|sftp|ftp|ssh|rsync|rclone|nc|ncat|netcat|socat|telnet|sendmail|mail|dig|nslookup|gsutil)\b
        | \b(?:upload|publish|push|deploy|gist)\b | /dev/(?:tcp|udp)/ | \bs3\ (?:cp|sync)\b
        | \bgh\b.*(?:\b(?:create|comment|edit|merge|review|close)\b|\ (?:-X|-f|--method|--(?:raw-)?field|--input)\b)
    """,
    "skips a check": r"""
          --no-(?:verify|gpg-sign|check|sandbox|hooks?|audit|strict) | \bcommit\b.*\ -[a-z]*n[a-z]*\b | \bhookspath\b
        | \b(?:husky|lefthook|\w*hooks?)=(?:0|false) | skip | insecure | unsafe | dangerous | bypass | disable
        | --(?:ignore|allow|trusted|admin|yolo|break-system|deselect|legacy-peer|passwithnotests)
        | \btrust\b | (?:verify|ssl|unauthorized|checking|gpgsign)[=\ ](?:0|false|no)\b | no_?verify
        | \|\|\s*(?:true|:|exit\ 0)
    """,
    "changes permissions or touches credentials": r"""
          \b(?:sudo|doas|su|chmod|chown|crontab|launchctl|systemctl|printenv|ld_preload)\b | --privileged | --global
        | \.(?:ssh|aws|netrc|npmrc|gnupg)\b | \bauth\ token\b | \[redacted\]
    """,
}
_RISK_PATTERNS = {why: re.compile(pattern, re.VERBOSE | re.IGNORECASE) for why, pattern in _RISKS.items()}


def is_risky(command: str) -> str | None:
    """Say why a person should look at a command before an agent is told to run it, or return None.

    The answer completes "This command ...". It errs towards risky, but it cannot see what a project's own script does.
    """
    if CUT in command:
        return "is too long to be checked"
    # Quotes and backslashes can split a program's name without changing what runs.
    forms = (" ".join(command.replace("\n", " ; ").split()), re.sub(r"""['"\\]""", "", command))
    return next((why for why, pattern in _RISK_PATTERNS.items() if any(map(pattern.search, forms))), None)
