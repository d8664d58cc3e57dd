"""Earlier forms of `run.json` and `trials.db`."""

from typing import Any

_PLACES = ("top", "bottom", "third", "fourth", "fifth")
_PLACEMENTS = " UNION ALL ".join(
    f"SELECT id, {n}, {name} FROM trials WHERE {name} >= 0" for n, name in enumerate(_PLACES)
)

TRIALS_DB = (
    """
    CREATE TABLE pairs (id INTEGER PRIMARY KEY, comparison INTEGER, gender TEXT, a INTEGER, b INTEGER);
    CREATE TABLE trials (
        id INTEGER PRIMARY KEY, cropper INTEGER, number INTEGER, kind INTEGER, variant INTEGER,
        pair INTEGER, ordering INTEGER, repeat INTEGER, top INTEGER, bottom INTEGER
    );
    CREATE TABLE results (
        trial INTEGER PRIMARY KEY REFERENCES trials,
        crop_left INTEGER, crop_top INTEGER, crop_width INTEGER, crop_height INTEGER, x REAL, y REAL,
        saliency BLOB, error TEXT, seconds REAL, at REAL, one_pass INTEGER, evidence TEXT
    );
    CREATE TABLE notes (cropper INTEGER, key TEXT, text TEXT, PRIMARY KEY (cropper, key))
    """,
    """
    ALTER TABLE trials ADD COLUMN third INTEGER DEFAULT -1;
    ALTER TABLE trials ADD COLUMN fourth INTEGER DEFAULT -1;
    ALTER TABLE trials ADD COLUMN fifth INTEGER DEFAULT -1
    """,
    f"""
    CREATE TABLE placements (
        trial INTEGER, place INTEGER, face INTEGER, PRIMARY KEY (trial, place)
    ) WITHOUT ROWID;
    INSERT INTO placements {_PLACEMENTS};
    CREATE TABLE members (comparison INTEGER, side INTEGER, face INTEGER);
    INSERT INTO members SELECT comparison, 0, a FROM pairs UNION SELECT comparison, 1, b FROM pairs;
    CREATE TABLE earlier AS SELECT * FROM trials;
    DROP TABLE trials;
    CREATE TABLE trials (
        id INTEGER PRIMARY KEY, cropper INTEGER, number INTEGER, purpose INTEGER, variant INTEGER,
        comparison INTEGER, pair INTEGER, ordering INTEGER, repeat INTEGER, block INTEGER
    );
    INSERT INTO trials
        SELECT earlier.id, cropper, number, kind, variant, coalesce(comparison, -1), pair, ordering, repeat, 0
        FROM earlier LEFT JOIN pairs ON pairs.id = pair;
    DROP TABLE earlier;
    DROP TABLE pairs;
    ALTER TABLE results ADD COLUMN failure INTEGER DEFAULT 0;
    ALTER TABLE results ADD COLUMN digest TEXT;
    UPDATE results SET failure = 1 + (error LIKE '%could not be placed on its canvas%')
        WHERE error IS NOT NULL
    """,
)


def current_record(data: dict[str, Any]) -> dict[str, Any]:
    """Before format 3 a run with no protocol showed pairs, and a run of edits named a made-up contrast."""
    if data["format"] >= 3 or not isinstance(settings := data.get("settings"), dict):
        return data
    if not (settings.get("protocol") or settings.get("scenes") or settings.get("edits")):
        data = data | {"settings": settings | {"protocol": "pairs"}}
    # The command that was stored would now plan other trials.
    if data.get("command") and (protocol := data["settings"].get("protocol")) in ("pairs", "standard"):
        controls = "" if "--controls" in data["command"] else " --controls auto"
        data = data | {
            "command": data["command"]
            + (" --protocol pairs" if protocol == "pairs" else f" --block 0 --tilts={controls}")
        }
    return data | {"contrasts": []} if data.get("editing") else data
