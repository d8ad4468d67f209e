"""What a run keeps of its files holds no secret."""

import os
import sqlite3

import pytest
from worlds import KEY, stored_in

from unspool.launch.files.columns import masked_database, masked_table
from unspool.model.databases import in_memory
from unspool.values.masking.masker import Masker

MASK = "[REDACTED:secret]"
HASH = "$2b$12$" + "Lm9Xw4Zq7Rt2" * 4


@pytest.mark.slow
def test_a_secret_is_in_no_copy_and_its_mask_in_no_real_file(project, store, rung):
    (project.folder / "app.ini").write_text(f"key = {KEY}\nmode = slow\n")
    (project.folder / ".env").write_text("WORD=plum-tree\n")
    printed = project.record("""
        text = Path("app.ini").read_text()
        Path("app.ini").write_text(text.replace("slow", "fast"))
        Path(".env").write_text("WORD=pear-tree\\n")
        with sqlite3.connect("shop.db") as db:
            db.execute("create table if not exists t as select ?", [text])
        Path.home().joinpath("copy.ini").write_text(text)
        print(len(text), "slow" in text)
    """)
    receipt, again = project.replay(rung=rung)
    assert printed in again and "since it may hold a credential" in receipt["inexact"][0]
    assert not any(word in stored_in(store) for word in (KEY[8:].encode(), b"-tree"))


@pytest.mark.slow
@pytest.mark.parametrize("flags", [["--no-content"], []])
def test_no_content_of_a_file_is_kept_if_the_user_says_so(project, store, monkeypatch, flags):
    monkeypatch.setenv("UNSPOOL_FILES", str(bool(flags)))
    project.record("Path('notes.txt').write_text('quince' + 'jam')", *flags)
    assert b"quincejam" not in stored_in(store) and not list(store.rglob(".files"))


@pytest.mark.slow
@pytest.mark.parametrize(
    "source",
    [
        "shutil.copy('.env', 'settings'); os.system('echo MORE=1 >> settings')",
        "os.system('mv .env settings'); os.system('sed -i 1d settings')",
        "os.system('cat .env >> notes.txt')",
        "os.system('cp docs/deploy.key docs/copy')",
        "Path('.env~').write_text('WORD=pear' + '-tree')",
    ],
)
def test_a_copy_of_a_file_of_credentials_is_not_kept(project, store, source):
    (project.folder / ".git/info/exclude").write_text(".env\n*.key\n")
    (project.folder / ".env").write_text("MODE=fast\nWORD=plum-tree\n")
    (project.folder / "docs/deploy.key").write_text("quince-tree\n")
    project.record(f"{source}; Path('docs/old.md').write_text('no' + ' secret')")
    kept = stored_in(store)
    assert b"-tree" not in kept and b"+no secret" in kept


@pytest.mark.slow
def test_a_template_may_be_quoted_and_a_pipe_is_not_opened(project, store):
    (project.folder / ".env.example").write_text("MODE=fast\nWORD=yours\n")
    os.mkfifo(project.folder / ".env")
    project.record("os.system('cat .env.example >> notes.txt')")
    assert b"+WORD=yours" in stored_in(store)


@pytest.mark.slow
def test_a_secret_column_is_not_kept_and_the_replay_has_todays_lines(project, store):
    (project.folder / "users.csv").write_text("user,password\nada,plum-tree\n")
    printed = project.record("""
        print(len(open("users.csv").read()))
        open("users.csv", "a").write("bob,pear" + "-tree\\n")
        with sqlite3.connect("users.db") as db:
            db.execute("create table users as select 'cy' name, 'fig' || '-tree' password")
    """)
    receipt, again = project.replay()
    assert printed in again and (receipt["status"], receipt["inexact"]) == ("faithful", [])
    kept = stored_in(store)
    assert f"+bob,{MASK}".encode() in kept
    assert not any(word in kept for word in (b"plum-tree", b"pear-tree", b"fig-tree"))


TABLES = {
    "plain": "user,password,city\nada,{},Bonn\nbob,{},Ulm\n",
    "BOM, CRLF and capitals": "\ufeffAPI Key,User\r\n{},ada\r\n\r\n{},bob",
    "semicolons below a title": "Users, in March\n\nuser;Password;share\nada;{};1,5\nbob;{};2\n",
    "a padded title": "Users,,\n,,\nuser,db_pass,city\nada,{},Bonn\nbob,{}\n",
    "two rows of names": "Login,,Place,\nuser,password,city,zip\nada,{},Bonn,1\nbob,{},Ulm,2\n",
    "tabs": "user\tclient_secret\nada, Ada\t{}\nbob\t{}\n",
    "quotes": '"note","password"\n"one,\n""two""","{}"\n, "{}"\n',
    "one column": "password\n{}\n{}\n",
    "not UTF-8": "city,password\nK\udcf6ln,{}\nUlm,{}\n",
}


@pytest.mark.parametrize("table", TABLES.values(), ids=TABLES)
def test_only_the_column_is_masked_however_a_table_is_saved(table):
    real, masked = (
        table.format(*values).encode(errors="surrogateescape")
        for values in (("plum", "pear tree"), (MASK, MASK))
    )
    assert masked_table("Users.CSV", real, Masker()) == masked


@pytest.mark.parametrize(
    "table",
    [
        "id,subject\n1,reset password\n2,late parcel\n",
        ",id,subject\n0,1,reset password\n1,2,late parcel\n",
        "1,I have lost my password\n2,late parcel\n",
        "api,key\nmaps,north\n",
        "user,max_tokens,has_password\nada,4096,yes\n",
        f"user,password\nada,{HASH}\nbob,\n",
        "",
    ],
)
def test_a_table_with_no_secret_stays(table):
    assert masked_table("a.csv", table.encode(), Masker()) == table.encode()


def test_a_column_that_the_user_named_is_masked_too():
    masker = Masker(fields=("birth_date",))
    masker.refresh()
    masked = masked_table("a.csv", b"Birth date,name\n1815-12-10,Ada\n", masker)
    assert masked == b"Birth date,name\n[REDACTED:field],Ada\n"


def database_of(script, collation=None):
    database = sqlite3.connect(":memory:")
    database.create_collation("own", collation)
    database.executescript(f"pragma secure_delete = off; {script}")
    return database.serialize()


def test_a_databases_column_gets_stars_and_the_rest_still_works():
    real = database_of(f"""
        create table "my ""users"" " (name, api_key unique check (api_key not like '*%'));
        create table log (what);
        create trigger noted after update on "my ""users"" "
            begin insert into log values (old.api_key); end;
        create virtual table search using fts5(words);
        insert into "my ""users"" " values ('ada', 'plum-tree'), ('bob', cast('pear-tree' as blob)),
            ('cy', '{HASH}'), ('di', null), ('gone', 'fig-tree');
        delete from "my ""users"" " where name = 'gone';
    """)
    masked = masked_database(real, Masker())
    assert real.count(b"-tree") >= 3 and b"-tree" not in masked
    read = in_memory(masked).execute
    assert dict(read('select * from "my ""users"" "')) == {
        "ada": "********0",
        "bob": b"********1",
        "cy": HASH,
        "di": None,
    }
    assert read("select name from sqlite_master where type = 'trigger'").fetchall() == [("noted",)]
    assert masked_database(masked, Masker()) is masked


def test_a_database_is_given_up_only_if_it_has_a_column_that_cannot_be_masked():
    script = "create table t ({} collate own unique); insert into t values ('plum-tree')"
    plain, secret = (database_of(script.format(name), lambda *_: 0) for name in ("city", "passwd"))
    assert masked_database(plain, Masker()) is plain and masked_database(secret, Masker()) is None
    assert masked_database(plain[:150], Masker()) == plain[:150]
