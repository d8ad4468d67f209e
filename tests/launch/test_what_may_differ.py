"""A replay, `diff` and an eval agree on what a whole program made, and on what it was given."""

import json

import pytest

import unspool

pytestmark = pytest.mark.slow

ADA, BOB = "3f2b8c1e-5d47-4a9b-9c33-7e1f0a6d2b84", "b91d04e7-2c6a-4f58-8a10-c45e9d73f612"
TOOLS = """
import json, secrets, uuid
@unspool.tool
def close_account(id): return f"closed {id}"
@unspool.tool
def backup(table): return "saved"
@unspool.tool
def drop(table): return "dropped"
"""
# As a native library makes one: no hook sees it.
UNSEEN = "str(uuid.UUID(bytes=os.urandom(16), version=4))"


def keep(program, source):
    program.record(TOOLS + source)
    assert program.unspool("keep", program.id, "--suite", "s").returncode == 0


def evaluated(program, source, **variables):
    program.write(TOOLS + source)
    (case,) = json.loads(program.unspool("eval", "s", "--json", **variables).stdout)["cases"]
    return case


def kinds(tolerated):
    return [each["kind"] for each in tolerated]


@pytest.mark.parametrize(
    "other",
    ['json.load(open("ticket.json"))["reporter"]', 'os.environ["WHO"]', "str(uuid.uuid4())"],
)
def test_another_customers_uuid_is_a_difference(program, other):
    ticket = {"spammer": ADA, "reporter": BOB if "ticket" in other else ""}
    (program.folder / "ticket.json").write_text(json.dumps(ticket))
    keep(program, 'close_account(json.load(open("ticket.json"))["spammer"])')
    variables = {"WHO": BOB} if "WHO" in other else {}
    assert evaluated(program, f"close_account({other})", **variables)["result"] == "worse"
    assert "its arguments changed" in program.receipt(**variables)["mismatches"][0]


@pytest.mark.parametrize(
    ("made", "kind"),
    [
        ("str(uuid.uuid4())", "id"),
        ("uuid.uuid1(node=1).hex", "id"),
        ("uuid.uuid4().hex[:6]", "id"),
        ("secrets.token_hex(8)", "id"),
        (UNSEEN, "unproven"),
    ],
)
def test_an_id_that_the_program_made_may_differ_and_comes_back_as_its_own(program, made, kind):
    source = f"id = {made}\nprint(answer := close_account(id))\nassert answer == 'closed ' + id"
    keep(program, source)
    receipt = program.receipt()
    assert (receipt["status"], receipt["output"]) == ("faithful", "same")
    assert kinds(receipt["tolerated"]) == [kind]
    assert unspool.diff(program.id, receipt["id"]).same
    case = evaluated(program, source)
    assert (case["result"], kinds(case["trials"][0]["tolerated"])) == ("same", [kind])
    assert any("not seen to be made" in words for words in case["reasons"]) == (kind == "unproven")


def test_a_marker_in_a_command_is_found_in_its_output_again(program):
    program.record(
        TOOLS
        + """
marker = secrets.token_hex(8)
said = subprocess.run(["printf", marker + "%s", "faced"], capture_output=True).stdout
assert said == marker.encode() + b"faced"
"""
    )
    receipt = program.receipt()
    assert (receipt["status"], receipt["commands_served"]) == ("faithful", 1)


def test_a_short_id_that_was_not_made_is_a_difference(program):
    program.record(TOOLS + 'uuid.uuid4(), close_account(os.environ["WHO"])', WHO="a1b2c3d4")
    assert program.receipt(WHO="a1b2c3d5")["status"] == "diverged"


def test_diff_tells_a_uuid_that_was_read_from_one_that_was_made(program):
    runs = []
    for customer in (ADA, ADA, BOB):
        source = TOOLS + 'close_account([os.environ["WHO"], str(uuid.uuid4())])'
        program.record(source, WHO=customer)
        runs.append(program.id)
    again, other = unspool.diff(*runs[:2]), unspool.diff(*runs[1:])
    assert again.same and {each.reason for each in again.ignored} == {"id"}
    assert (other.first_divergence.before, other.first_divergence.after) == (ADA, BOB)


def test_a_recording_keeps_no_uuid_and_writes_no_line_for_each(program):
    made = program.record("import uuid\nprint([uuid.uuid4() for _ in range(5000)][0].int)").stdout
    text = unspool.load(program.id).path.read_text()
    assert f"{int(made):032x}"[:8] not in text and text.count('"made_ids"') == 3


def test_the_uuids_of_a_worker_that_never_told_all_of_them_may_differ(program):
    source = """
import multiprocessing
def work(_): return [uuid.uuid4(), close_account(str(uuid.uuid4()))][1]
with multiprocessing.get_context("fork").Pool(1) as pool: pool.map(work, [1])
"""
    program.record(TOOLS + source)
    assert program.receipt()["status"] == "faithful"


def test_actions_that_change_places_are_a_difference(program):
    keep(program, 'backup("orders"), drop("orders")')
    case = evaluated(program, 'drop("orders"), backup("orders")')
    assert (case["result"], case["reasons"][0].split("(")[0]) == ("worse", "now calls drop")
    receipt = program.receipt()
    assert "calls in another order: tool drop" in receipt["mismatches"][0]
    assert unspool.diff(program.id, receipt["id"]).first_divergence.what == "order"


def test_an_eval_says_that_a_masked_argument_was_not_compared(program):
    (program.folder / "pyproject.toml").write_text('[tool.unspool]\nredact = ["pii"]\n')
    keep(program, 'drop("DE89370400440532013000")')
    case = evaluated(program, 'drop("GB29NWBK60161331926819")')
    assert case["reasons"] == ["not compared: [REDACTED:iban] (tool drop)"]
    assert "not compared: [REDACTED:iban] (tool drop)" in program.replay().stderr
    assert "Masked values were not compared" in unspool.diff(program.id, "last").summary


def test_an_eval_sees_another_document(program):
    source = 'unspool.context([{"id": "doc-%s"}], query="returns"), backup("orders")'
    keep(program, source % 1)
    assert evaluated(program, source % 1)["result"] == "same"
    assert "other retrieved documents" in evaluated(program, source % 2)["reasons"][0]
