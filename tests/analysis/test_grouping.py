"""Messages from one place, so that nothing but their words tells the causes apart."""

import datetime
import random
import re
import string
import uuid
from collections import Counter, defaultdict

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from unspool.analysis.problems.grouping import grouped, other_patterns
from unspool.analysis.problems.messages import pattern_of

words = str.split
NAMES = words("Alice Bob Carol Dmitri Esra Farid Greta Hiro Ines Jamal Kavya Lars")
FULL_NAMES = ["Ada Müller", "Bob", "Chen Wei", "Dana O'Neil", "Émile", "Jan de Vries", "Gus"]
PIECES = [" no", " user", " Ada", " Bob", " Eve", " 404", " 503", " …", ":", " '", "'", "单"]
CITIES = ["Paris", "Tokyo", "Lima", "Oslo", "New York", "São Paulo", "Cairo"]
CHINESE = words(
    "张伟 王芳 李娜 刘洋 陈静 杨敏 赵磊 黄勇 周杰 吴刚 徐丽 孙强 马超 朱琳 胡军 郭靖 何平 高峰"
)
RUSSIAN = words("Иван Ольга Пётр Мария Сергей Анна Дмитрий")
MONTHS = words("Januar Februar März April Mai Juni Juli August Oktober Dezember")
WORDS = words(
    "kettle lamp refund broken late parcel blue invoice address change cancel gift sofa "
    "warranty charger battery screen size return label voucher account password delivery "
    "missing price"
)


def invalid(field, said, kind, value):
    return (
        f"1 validation error for Order\n{field}\n  {said} [type={kind}, input_value={value!r},"
        f" input_type={type(value).__name__}]\n    See https://errors.pydantic.dev/2.14/v/{kind}"
    )


def causes(r):
    def letters(count, alphabet=string.ascii_letters):
        return "".join(r.choices(alphabet, k=count))

    def day():
        return datetime.datetime(2026, r.randint(1, 12), r.randint(1, 28), r.randint(0, 23))

    return {
        "declined": lambda: f"cannot charge 'cus_{r.randint(1000, 9999)}': card declined",
        "expired": lambda: f"cannot charge 'cus_{r.randint(1000, 9999)}': card expired",
        "stolen": lambda: f"cannot charge 'cus_{r.randint(1000, 9999)}': card stolen",
        "worker": lambda: f'job "{uuid.UUID(int=r.getrandbits(128))}": worker lost',
        "slot": lambda: f"no slot at {day():%a %b %d %H:%M}",
        "closed": lambda: f"the shop is closed on {day():%A, %d %B %Y}",
        "german date": lambda: f"Kein Termin am {r.randint(1, 28)}. {r.choice(MONTHS)} frei",
        "customer": lambda: f"No such customer: cus_{letters(14)}",
        "slug": lambda: f"workspace {letters(8, string.ascii_lowercase)} is archived",
        "quota": lambda: "refused: {'code': 'quota_exceeded'}",
        "key": lambda: "refused: {'code': 'invalid_key'}",
        "read": lambda: "the backend raised ReadTimeout",
        "connect": lambda: "the backend raised ConnectionRefused",
        "reset": lambda: "the backend raised ConnectionReset",
        "no order": lambda: f"订单{r.randint(1000, 9999)}不存在",
        "no funds": lambda: f"用户{r.randint(1000, 9999)}余额不足",
        "locked": lambda: f"客户{r.choice(CHINESE)}的账户已被锁定",
        "japanese": lambda: f"注文{r.randint(100, 999)}は既にキャンセルされています",
        "korean": lambda: f"주문 {r.randint(1000, 9999)}을 찾을 수 없습니다",
        "russian": lambda: f"Пользователь {r.choice(RUSSIAN)} не найден",
        "russian ban": lambda: f"Пользователь {r.choice(RUSSIAN)} заблокирован",
        "401": lambda: f"upstream answered with 401 for /orders/{r.randint(1000, 9999)}",
        "503": lambda: f"upstream answered with 503 for /orders/{r.randint(1000, 9999)}",
        "slow": lambda: f"upstream gave up after {r.randint(300, 700)} ms",
        "order": lambda: f"Order {r.randint(395, 430)} Not Found",
        "http 502": lambda: f"HTTP 502 from /orders/{r.randint(1000, 9999)}",
        "http 302": lambda: f"HTTP 302 from /orders/{r.randint(1000, 9999)}",
        "code 429": lambda: "Error code: 429",
        "code 500": lambda: "Error code: 500",
        "no user": lambda: f"user {r.choice(NAMES)} not found",
        "banned": lambda: f"user {r.choice(NAMES)} is banned",
        "lost": lambda: f"Customer {r.choice(FULL_NAMES)} was not found",
        "blocked": lambda: f"Customer {r.choice(FULL_NAMES)} was blocked",
        "none": lambda: "'NoneType' object has no attribute 'get'",
        "list": lambda: "'list' object has no attribute 'items'",
        "tenant": lambda: f"unknown tenant '{r.choice(['acme', 'globex', 'initech', 'big 5'])}'",
        "missing": lambda: invalid("email", "Field required", "missing", {"qty": r.randint(1, 9)}),
        "no int": lambda: invalid("qty", "Input should be a valid integer", "int", r.choice(WORDS)),
        "flight": lambda: f"{r.choice(NAMES)} has no flight to {r.choice(CITIES)} today",
        "weather": lambda: f"no weather station in {r.choice(CITIES)}",
        "file": lambda: f"cannot open /data/{r.choice(WORDS)}/{r.choice(WORDS)}.csv for reading",
        "question": lambda: f"nothing matches {' '.join(r.sample(WORDS, 3))} in the index",
    }


@pytest.mark.parametrize(("seed", "runs"), [(1, 12), (2, 12), (3, 40), (4, 40), (5, 300)])
def test_each_cause_is_one_group(seed, runs):
    planted, counts = defaultdict(set), Counter()
    for cause, make in causes(random.Random(seed)).items():
        for _ in range(runs):
            counts[pattern := pattern_of(make(), [])] += 1
            planted[pattern].add(cause)
    found = [
        " + ".join(sorted({cause for words in group.members for cause in planted["".join(words)]}))
        for group in grouped(counts)
    ]
    assert sorted(found) == sorted(causes(random.Random()))


def test_a_few_errors_that_came_once_each_stay_apart():
    reasons = ["disk full", "no route to host", "timeout", "access denied", "bad certificate"]
    assert len(grouped({f"the upload failed: {reason}": 1 for reason in reasons})) == len(reasons)


def test_a_last_word_that_comes_from_an_argument_is_data():
    query = ["select price from orders"]
    assert pattern_of("no such column: price", query) == "no such column: …"
    assert pattern_of("the query failed: timeout", query) == "the query failed: timeout"


@settings(max_examples=300, derandomize=True, deadline=None)
@given(
    st.dictionaries(
        st.lists(st.sampled_from(PIECES), max_size=8).map("".join),
        st.integers(1, 4),
        min_size=1,
        max_size=20,
    )
)
def test_each_message_is_in_one_group_whose_pattern_it_fits(counts):
    groups = grouped(counts)
    assert sorted("".join(words) for group in groups for words in group.members) == sorted(counts)
    assert len({group.pattern for group in groups}) == len(groups)
    for group in groups:
        fitting = ".*".join(re.escape(part.strip()) for part in group.pattern.split("…"))
        assert all(re.fullmatch(fitting, "".join(words).strip()) for words in group.members)


def test_a_group_knows_the_patterns_that_it_had_among_fewer_runs():
    before = {f"{name} has no flight to Paris today": 1 for name in NAMES[:3]}
    after = before | {f"Bob has no flight to {city} today": 1 for city in CITIES}
    (earlier,), (later,) = grouped(before), grouped(after)
    assert (earlier.pattern, later.pattern) == (
        "… has no flight to Paris today",
        "… has no flight to … today",
    )
    assert earlier.pattern in set(other_patterns(later))
