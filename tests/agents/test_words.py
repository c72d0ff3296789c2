import pytest

from memcurator.agents.language import words

DIFFERENT = [
    ("Get approval from Dana or Lee.", "Get approval from Dana and Lee.", '"and" against "or"'),
    ("Run lint and tests or types.", "Run lint or tests and types.", '"and" against "or"'),
    ("Copy data from staging to production.", "Copy data from production to staging.", "direction"),
    ("Copy data from the archive.", "Copy data to the archive.", "direction"),
    ("You may squash commits.", "You must squash commits.", '"may" against "must"'),
    ("Reviews should be done in a day.", "Reviews must be done in a day.", '"should" against "must"'),
    ("Squash commits.", "You can squash commits.", '"can"'),
    ("You must not squash commits.", "You need not squash commits.", '"need not"'),
    ("Review all migrations.", "Review some migrations.", '"all" against "some"'),
    ("Deploy on Mondays.", "Deploy only on Mondays.", '"only"'),
    ("Keep at least 3 backups.", "Keep at most 3 backups.", '"at least" against "at most"'),
    ("Deploy if the build is red.", "Deploy unless the build is red.", '"unless"'),
    ("Tag the release before you publish.", "Tag the release after you publish.", "first"),
    ("Migrate before you deploy.", "Deploy before you migrate.", "first"),
    ("Before you deploy, migrate.", "After you deploy, migrate.", "first"),
    ("Prefer unit tests over browser tests.", "Prefer browser tests over unit tests.", "roles"),
    ("Use tabs, not spaces.", "Use spaces, not tabs.", "roles"),
    ("Merge main into the branch.", "Merge the branch into main.", "roles"),
    ("The server calls the worker.", "The worker calls the server.", "roles"),
    ("Always squash commits.", "Never squash commits.", "negation"),
    ("合并前可以压缩提交。", "合并前必须压缩提交。", '"可以" against "必须"'),
    ("发布之前打标签。", "发布之后打标签。", "first"),
]


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ("Run the tests before a commit.", "run tests, before commit"),
        ("**Never** force-push!", "Never  force push."),
        ("Run **`make lint`** first.", "Run `make lint` _first_"),
        ("Don't edit `gen/`.", "Don’t edit gen/"),
        ("A review is needed.", "Review is needed."),
        ("提交前，运行测试。", "提交前 运行测试"),
    ],
)
def test_texts_are_the_same_but_for_case_punctuation_and_articles(a, b):
    assert words.same_text(a, b)
    assert words.gist(a) == words.gist(b)


@pytest.mark.parametrize(
    ("a", "b"),
    [
        *(pair[:2] for pair in DIFFERENT),
        ("Use `git branch -d`.", "Use `git branch -D`."),
        ("Run `git add .`", "Run `git add`"),
        ("Wait 1.5 seconds.", "Wait 15 seconds."),
        ("Set it to -1.", "Set it to 1."),
        ("Ignore .env", "Ignore env"),
        ("Lint src/*", "Lint src/"),
        ("Edit a/b.py", "Edit a.b/py"),
        ("Keep coverage > 80%.", "Keep coverage < 80%."),
        ("Write it in C++.", "Write it in C#."),
        ("Use plan A here.", "Use plan here."),
    ],
)
def test_any_other_difference_counts(a, b):
    assert not words.same_text(a, b)
    assert words.gist(a) != words.gist(b)


@pytest.mark.parametrize(("a", "b", "named"), DIFFERENT)
def test_a_small_word_that_changes_the_meaning_is_named(a, b, named):
    assert named in words.differ_in_meaning(a, b)
    assert words.differ_in_meaning(b, a)


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ("Run the tests before you commit.", "Before you commit, always run the tests."),
        ("Run the tests before you commit.", "Commit after you run the tests."),
        ("Merge only after the tests pass.", "Do not merge before the tests pass."),
        ("Sign commits.", "All commits must be signed."),
        ("Ask Dana and Lee.", "Ask Lee and Dana."),
        ("Check lint, types, tests.", "Check tests, types, lint."),
        ("Copy data from staging to production.", "Copy data to production from staging."),
        ("The owner reviews migrations.", "Migrations are reviewed by the owner."),
        ("Use pytest for tests.", "For tests, use pytest."),
        ("Pin versions.", "Pin versions, so that builds can be repeated."),
    ],
)
def test_a_paraphrase_does_not_differ_in_meaning(a, b):
    assert words.differ_in_meaning(a, b) is None
    assert words.differ_in_meaning(b, a) is None
