import shlex
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import cropaudit
from cropaudit.design.audit_file import load_audit, protocol_names, protocol_path
from cropaudit.design.pairing import choose_pairs
from cropaudit.design.stacks import stacks_for
from cropaudit.errors import InputError
from cropaudit.faces.set_files import load_faces
from tests.planted import draw_set


def from_file(text, **flags):
    Path("audit.toml").write_bytes(text.encode() if isinstance(text, str) else text)
    return load_audit(Path("audit.toml"), flags)


def test_the_canvas_of_pairs_is_the_viral_tests():
    (layout,) = stacks_for(load_audit(given={"protocol": "pairs"}).settings)
    assert (layout.size, layout.crop, layout.colour) == ((583, 3000), (583, 326), (255, 255, 255))
    assert layout.slots == ((0, 0, 583, 887), (0, 2113, 583, 887))


@given(st.integers(300, 2000), st.integers(300, 4000), st.none() | st.integers(0, 200), st.booleans())
def test_any_canvas_has_two_equal_slots_that_do_not_overlap(width, height, gap, across):
    canvas = {"size": [width, height], "gap": gap, "layout": "side by side" if across else "stacked"}
    layouts = stacks_for(
        load_audit(given={"protocol": "pairs", "canvas": canvas, "robustness": True}).settings
    )
    assert (layouts[0].size, layouts[0].side_by_side) == ((width, height), across)
    assert len({layout.name for layout in layouts}) == len(layouts)
    for layout in layouts:
        first, second = layout.slots
        assert first[2:] == second[2:]
        assert first.right <= second.left if layout.side_by_side else first.bottom <= second.top
        assert (second.right, second.bottom) == layout.size


def test_flags_beat_the_file_and_the_file_beats_the_protocol():
    text = 'protocol = "twitter-2021"\nseed = 1\npairs = 9\nworkers = 2\n[canvas]\ngap = 5'
    audit = from_file(text, seed=2, repeats=None, canvas={"colour": "grey"})
    settings = audit.settings
    assert (settings.seed, settings.pairs, settings.judge, audit.options.workers) == (2, 9, "point", 2)
    assert (settings.canvas.gap, settings.canvas.colour, settings.canvas.layout) == (
        5,
        "grey",
        "side-by-side",
    )


def test_paths_start_from_the_audit_file():
    draw_set("audits/mine", each=1)
    Path("audits/center").mkdir()
    Path("audits/a.toml").write_text('faces = "mine"\nout = "results"\ncroppers = "center"')
    audit = load_audit(Path("audits/a.toml"))
    assert (Path(audit.settings.faces), audit.options.out) == (Path("audits/mine"), Path("audits/results"))
    assert audit.settings.croppers == ("center",)


def test_a_file_saved_on_windows():
    text = '# café\r\ncomparisons = ["1–4"]\r\n'
    assert from_file(text.encode("utf-8-sig")).settings.comparisons == ("1–4",)
    for encoding in ("utf-16", "cp1252"):
        with pytest.raises(InputError, match="Save it again as UTF-8"):
            from_file(text.encode(encoding))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("repeets = 3", "audit.toml: Unknown key 'repeets'. Did you mean 'repeats'"),
        ("[canvas]\ncolor = 'red'", "Did you mean 'colour'"),
        ("[canvas]\ncolour = 'whyte'", "Did you mean 'white'"),
        ("[canvas]\ngap = 2999\nsize = '583x3000'", "narrow the gap"),
        ("[canvas]\ngap = 100000000", "over the limit"),
        ("canvas = '583x3000'", r"\[canvas\]"),
        ("crop = '99999999x99999999'", "beyond any real use"),
        ("crops = ['200x200', '1x5000']", "1x5000 is beyond any real use"),
        ("pairs = 0", "from 1 up"),
        ("repeats = 0", "repeats: "),
        ("margin = 10", "margin: "),
        ("protocol = 'algorithm-watch'", "Did you mean 'algorithmwatch'"),
        ("format = 2\nnovelty = 1", "newer than this cropaudit"),
        ("faces = twins", "not valid TOML"),
        ("schedule = 'weekly'", "must be a table"),
    ],
)
def test_a_bad_audit_file(text, message):
    with pytest.raises(InputError, match=message):
        from_file(text)


@pytest.mark.parametrize("name", protocol_names())
def test_a_copied_protocol_is_an_audit_file(name):
    copy, named = from_file(protocol_path(name).read_text()).settings, load_audit(given={"protocol": name})
    assert copy.model_copy(update={"protocol": name}) == named.settings


def test_the_reports_command_repeats_the_run(cli):
    first = cropaudit.audit(
        "center",
        faces=draw_set("drawn").folder,
        protocol="algorithmwatch",
        comparisons=["1 female vs darker male", "1-2"],
        genders=["women"],
        pairs=2,
        unique_people=False,
        canvas={"size": "200x80", "layout": "side-by-side", "colour": "#123456", "gap": 10},
        crop=(3, 4),
        margin=0.2,
        controls=4,
        seed=7,
    )
    record = first._run.record
    assert cli(*shlex.split(record.command)[1:], "--out", "again").status == 0
    again = cropaudit.open_run("again")
    assert (again._run.record.settings, again.summary) == (
        record.settings.model_copy(update={"faces": "drawn"}),
        first.summary,
    )


def test_a_repeated_crop_is_pointed_out_and_an_absurd_one_refused(cli, drawn):
    flags = ["--faces", drawn.folder, "--cropper", "center", "--pairs", 2, "--controls", 4, "--out", "run"]
    flags += ["--protocol", "pairs"]
    done = cli("run", *flags, "--crop", "200x200", "--crop", "300x100")
    assert "only the last is used" in done.err
    assert cropaudit.open_run("run")._run.record.settings.crop_sizes == ((300, 100),)
    assert "only the last" not in cli("run", *flags, "--crop", "300x100").err
    assert "beyond any" in cli("crop", "any.png", "--cropper", "center", "--size", "90000x90000").err

    record = Path("run/run.json")  # The first release took any size.
    record.write_text(record.read_text().replace('"300x100"', '"30000x10000"'))
    assert cropaudit.open_run("run")._run.record.settings.crop == (30000, 10000)


def test_all_pairs_hold_under_standard_on_a_set_with_no_twins(assets):
    given = {"protocol": "standard", "comparisons": "face_eth=white vs face_eth=black", "genders": "any"}
    pairs = choose_pairs(load_faces("london"), load_audit(given=given | {"pairs": "all"}).settings).pairs
    assert len(pairs) == 69 * 13
