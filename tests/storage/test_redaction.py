import pytest

from memcurator.storage.base.redaction import REDACTED, redact

RANDOM = "q7Zk2LmP9xT4vB8nR3wY6cH1dF5gJ0sA"


@pytest.mark.parametrize(
    ("template", "secret"),
    [
        ("use {} please", "ghp" + "_" + RANDOM),
        ("use {}", "github" + "_pat_11" + RANDOM),
        ("use {}", "sk" + "-ant-api03-" + RANDOM),
        ("use {}", "sk" + "-" + "a1" * 12),
        ("use {}", "AKIA" + "ABCDEFGHIJKLMNOP"),
        ("use {}", "xoxb" + "-1234567890-abcdefghij"),
        ("use {}", RANDOM),
        ("用{}试试", "0123456789abcdef" * 2),
        ("export API_KEY={}", "abcd1234efgh"),
        ('{{"client_secret": "{}"}}', "abcd1234efgh"),
        (r"{{\"password\": \"{}\"}}", "open sesame"),
        ("mysql -u root -p{} shop", "letmein"),
        ("DB_PASS={}", "kittens"),
        ("REDIS_AUTH={}", "mango7788"),
        ("the login is admin / {}.", "Wint3r!2026"),
        ("the vault passphrase is {}", "correct horse battery staple"),
        ("DB_PASSWORD={}", "letmein"),
        ("the password is {}.", "hunter22"),
        ("the password for staging is {}", "blue-horse-lamp"),
        ("the token is {}", "3f2a1b4c-1111-2222-3333-444455556666"),
        ("数据库密码是{}，别外传", "Tr0ub4dor"),
        ("postgres://app:{}@db/prod", "p@ss"),
        ("Authorization: Bearer {}", "abcdefgh12345678xyz"),
        ("curl -u admin:{} localhost", "letmein"),
        ("{}", "-----BEGIN RSA " + "PRIVATE KEY-----\nabc\n-----END RSA PRIVATE KEY-----"),
    ],
)
def test_secrets_are_removed(template, secret):
    assert redact(template.format(secret)) == template.format(REDACTED)


@pytest.mark.parametrize(
    "text",
    [
        "The password is required, and the token is refreshed hourly.",
        "Set API_KEY=$API_KEY or token = os.environ['TOKEN']",
        "the login page is in src/auth2/login.ts; run mkdir -pv out",
        "max_tokens=4096 and the primary key is user_id",
        "run pwsh scripts/Validate-Session2.ps1 in src/components/UserProfile2/index.tsx",
        "use task-scheduler-configuration and sk-learn-compatible-estimators",
        "TestResume_LocalLogNewerTimestamp2_UserConfirms",
        "https://user@example.com:8080/repo.git",
    ],
)
def test_ordinary_text_stays(text):
    assert redact(text) == text
