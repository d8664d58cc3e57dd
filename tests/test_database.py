import pytest

from cropaudit.database import connect, open_database
from cropaudit.errors import InputError, StopRun

FIRST = ["CREATE TABLE notes (text); INSERT INTO notes VALUES ('kept')"]
SECOND = [*FIRST, "ALTER TABLE notes ADD COLUMN added DEFAULT 7"]


@pytest.fixture
def old(tmp_path):
    with open_database(tmp_path / "a.db", FIRST):
        return tmp_path / "a.db"


@pytest.mark.parametrize("write", [False, True])
def test_an_old_file_is_migrated_but_only_a_writer_changes_it(old, write):
    before = old.read_bytes()
    with open_database(old, SECOND, write) as db:
        assert db.execute("SELECT * FROM notes").fetchall() == [("kept", 7)]
    assert (old.read_bytes() != before) == write


def test_a_failed_migration_leaves_the_file_in_its_old_format(old):
    with pytest.raises(Exception, match="syntax"), open_database(old, [*SECOND, "not SQL"]):
        pass
    with open_database(old, FIRST) as db:
        assert db.execute("SELECT * FROM notes").fetchall() == [("kept",)]


@pytest.mark.parametrize(("number", "message"), [(3, "newer than this cropaudit"), (0, "no valid `format`")])
def test_a_newer_or_foreign_file_is_refused(old, number, message):
    with connect(old) as db:
        db.execute(f"PRAGMA user_version = {number}")
    with pytest.raises(InputError, match=message), open_database(old, SECOND):
        pass


def test_a_full_disk_is_not_called_damage(tmp_path):
    with pytest.raises(StopRun, match="disk may be full"), connect(tmp_path / "a.db") as db:
        db.executescript(
            "PRAGMA max_page_count = 2; CREATE TABLE t (x); INSERT INTO t VALUES (zeroblob(99999))"
        )
