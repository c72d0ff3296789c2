import hashlib

import pytest

from memcurator.storage.base.redaction import REDACTED, find_secrets, redact, without

RANDOM = "q7Zk2LmP9xT4vB8nR3wY6cH1dF5gJ0sA"
COMMIT = hashlib.sha1(b"a commit").hexdigest()
DIGEST = hashlib.sha256(b"a file").hexdigest()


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


# Keys are put together here, so that no scanner takes this file for a leak.
PREFIXES = """gho_ ghs_ glpat- glrt- gldt- ATATT npm_ pypi- rubygems_ dckr_pat_ AKCp CCIPAT_ bkua_ squ_ pul- sk-proj-
    sk_live_ rk_live_ hf_ gsk_ xai- pplx- r8_ nvapi- tvly- lsv2_pt_ AIza ya29. GOCSPX- 1//0 LTAI dop_v1_ fo1_ HRKU- nfp_
    sbp_ dapi pscale_pw_ AVNS_ hvs. dp.pt. tskey-auth- AGE-SECRET-KEY-1 xoxp- xapp- xkeysib- whsec_ shpss_ sq0csp- glsa_
    NRAK- sntrys_ PMAK- lin_api_ ntn_ figd_ pat-na1-"""
SHAPES = [
    "SK" + DIGEST[:32],
    DIGEST[:32] + "-us" + "12",
    "123456789" + ":AA" + RANDOM,
    "abc8" + "Q~" + RANDOM,
    ".".join(["SG", RANDOM[:22], RANDOM]),
    ".".join(["eyJ" + RANDOM, "eyJ" + RANDOM, RANDOM]),
    ".".join(["M" + RANDOM[:23], RANDOM[:6], RANDOM]),
    "$".join(["", "2b", "12", RANDOM]),
]


@pytest.mark.parametrize("key", [prefix + RANDOM for prefix in PREFIXES.split()] + SHAPES)
def test_a_key_of_a_known_shape_is_removed_without_guessing(key):
    assert redact(f"Try {key}, then stop.", guess=False) == f"Try {REDACTED}, then stop."


ANY_PASSWORD = """DB_PASSWORD='@@'
export PGPASSWORD=@@
password: @@
  "password": "@@",
{\\"password\\": \\"@@\\"}
spring.datasource.password=@@
const dbPassword = "@@";
password: str = "@@"
var password string = "@@"
'password' => '@@',
config["password"] = "@@"
if password == "@@":
connect(user="app", passwd="@@")
<password>@@</password>
<add key="DbPassword" value="@@" />
- name: DB_PASSWORD\\N  value: @@
- name: DB_PASSWORD\\N  value: "@@"
{"name": "DB_PASSWORD", "value": "@@"}
Server=db;User Id=sa;Password=@@;
jdbc:postgresql://db/shop?user=app&password=@@&ssl=true
CREATE ROLE app WITH PASSWORD '@@';
ALTER USER 'app'@'%' IDENTIFIED BY '@@';
CREATE USER app IDENTIFIED WITH caching_sha2_password BY '@@';
INSERT INTO users (name, password) VALUES ('ann, b', '@@');
**Password:** @@
**Password**: `@@`
The password is "@@".
The password is “@@”.
JWT_SECRET=@@
ENV DB_PASSWORD @@
requirepass @@
machine example.com login ann password @@
db:5432:shop:app:@@
app:@@@tcp(db:3306)/shop
redis://:@@@cache:6379
deploy --password @@ --force
keytool -storepass @@
openssl rsa -passin pass:@@
mongosh -u app -p '@@'
sqlcmd -S db -U sa -P '@@'
az login -u ann -p @@
sshpass -p '@@' ssh host
htpasswd -bc users ann @@
unzip -P @@ a.zip
echo '@@' | sudo -S true
echo "ann:@@" | chpasswd
ConvertTo-SecureString "@@" -AsPlainText
requests.get(url, auth=("ann", "@@"))
smtp.login("ann", "@@")
Passwort: @@
пароль: @@"""
ODD_PASSWORD = """define('DB_PASSWORD', '@@');
os.getenv("DB_PASSWORD", "@@")
process.env.DB_PASSWORD || '@@'
user.setPassword("@@")
variable "db_password" {\\N  default = "@@"\\N}
SET PASSWORD FOR app = '@@';
POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-@@}
| Password | @@ |
| user | password |\\N| --- | --- |\\N| ann | @@ |
I changed the password to @@ yesterday.
The password for the staging database is @@, I think.
Password for staging: @@ (do not share)
user ann, pw: @@ thanks
Sign in with ann / @@
パスワードは@@です
SECRET_KEY = '@@'"""
ODD = ["p4ss[W0rd]77", "x7(k2!vq#9z", "Maple-Tr33$", "hunter2042"]


@pytest.mark.parametrize("place", ANY_PASSWORD.split("\n") + ODD_PASSWORD.split("\n"))
def test_a_password_is_removed_wherever_people_write_one(place):
    before, _, after = place.replace("\\N", "\n").partition("@@")
    for password in ODD if place in ODD_PASSWORD else [*ODD, "kittens"]:
        assert redact(before + password + after) == before + REDACTED + after


@pytest.mark.parametrize(
    ("template", "secret"),
    [
        ("SECRET_KEY = '{}'", "django-" + "insecure-x7(k2&m)q=+w_5^t!r8@z#c$v*b-n%j"),
        ('password = "{}"', "it's a trap"),
        ("token: {}", COMMIT),
        ("Here is my API key:\n{}", COMMIT),
        ("wandb login {}", COMMIT),
        ("use {}", DIGEST),
        ("use {}", RANDOM[:13] + "/" + RANDOM[13:] + "/K7mD"),
        ("https://rpc.example.com/v3/{}", DIGEST[:32]),
        ("https://a.blob.example.net/b?sv=1&sig={}", "Ab%2Fcdefghijklmnop%3D"),
        ("https://discord.com/api/" + "webhooks/{}", "1234567890/abcdefghijklmnop"),
        ("Cookie: {}", "session=abcdefghijklmnop; theme=dark"),
        ("Authorization: Basic {}", "YW5uOmtpdHRlbnM="),
        ("- name: API_TOKEN\n  value: {}", "abcd1234efgh"),
    ],
)
def test_other_secrets_are_removed(template, secret):
    assert redact(template.format(secret)) == template.format(REDACTED)


ORDINARY = f"""commit {COMMIT}
Revert {COMMIT}, which broke the token refresh.
{COMMIT} Fix the token refresh
uses: actions/checkout@{COMMIT}
https://example.com/org/repo/blob/{COMMIT}/src/app.py
git diff {COMMIT}..{COMMIT[::-1]}
image: app@sha256:{DIGEST}
{DIGEST}  release.tar.gz
"integrity": "sha512-{RANDOM}=="
/var/folders/zz/{RANDOM}/T/out
.cache/builds/{DIGEST}/log
dist/assets/index-{RANDOM[:20]}.js
migrations/versions/3f2a1b4c5d6e_add_2fa_to_v2_users.py
PASSWORD_FILE=/run/secrets/db
PWD=/home/ann/project2
password_min_length = 1200
password = getpass.getpass()
password = request.form["password"]
password = base64.b64decode(raw)
connect(password=db_password)
password: SecretStr
secret = f"{{name}}:{{value}}"
In `PasswordForm` `grant_type` is optional.
def login(user: str, password: str) -> None:
password: ${{{{ secrets.DB_PASSWORD }}}}
password = "<your password>"
password: "Password is required"
DB_PASSWORD=********
row.get("password", "name")
secretName: tls-cert-2026
tokenizer = "bert-base-uncased2"
key: user-profile-v2-settings
fetch(url, {{credentials: "same-origin"}})
--- PASS: TestLogin2 (0.01s)
The password is hashed with argon2id, and the password hash is SHA-256.
Never log the password: always mask it.
Always pass `--frozen-lockfile` to pnpm.
Never pass "latest" as the tag.
The password must be 12+ characters.
Move the password check to src/auth2/check.py
docker run -u 1000:1000 -p 5432:5432 mysql:8
Enter password:\\NTraceback"""


@pytest.mark.parametrize("text", ORDINARY.split("\n"))
def test_hashes_paths_code_and_talk_about_passwords_stay(text):
    assert find_secrets(text.replace("\\N", "\n")) == set()


def test_a_password_that_is_an_ordinary_word_goes_only_where_it_is_named():
    assert redact('password="test". Write a test first.') == f'password="{REDACTED}". Write a test first.'
    assert redact("password=t3st!x. Try t3st!x again.") == f"password={REDACTED}. Try {REDACTED} again."


@pytest.mark.parametrize("count", [3, 300])
def test_few_and_many_secrets_are_removed_alike(count):
    secrets = [f"é{number}-secret" for number in range(count)] + ["ab12"]
    assert without("\ud83d é2-secret, cab12 ab12", secrets) == f"\ud83d {REDACTED}, cab12 {REDACTED}"


def test_redacting_twice_changes_nothing():
    once = redact(ANY_PASSWORD.replace("@@", ODD[0]))
    assert redact(once) == once and not find_secrets(once)
