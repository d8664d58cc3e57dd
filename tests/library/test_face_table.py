import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageOps

from cropaudit.core.geometry import Box, Size
from cropaudit.design.comparison_text import parse_comparison
from cropaudit.errors import InputError
from cropaudit.library.box_columns import box_columns
from cropaudit.library.face_table import write_found
from cropaudit.library.placing import faces_of_people, overlap
from cropaudit.library.reading import read_library
from cropaudit.tables import Table
from tests.library.photographs import SIZE, boxes_of, make_folder, photograph, save, write_boxes

PHOTOS, FACE = Path("photos"), ["box_of=face"]
W, H = SIZE


@pytest.fixture
def truth():
    return make_folder(PHOTOS, 2)


def faces_of(library):
    return [face for photo in library.photos for face in photo.faces]


def body(face):
    return Box(face.left - 25, face.top - 20, face.width + 50, 240)


def shares(*sides):
    return [side / whole for side, whole in zip(sides, SIZE * 2, strict=True)]


def quoted(value):
    return ['"' + (value if isinstance(value, str) else json.dumps(value)).replace('"', '""') + '"']


CONVENTIONS = {
    "left,top,width,height": lambda box: box,
    "X,Y,W,H": lambda box: box,
    "x_1,y_1,width,height": lambda box: box,
    "Left (px),Top (px),Right (px),Bottom (px)": lambda box: box.corners,
    "x0,y0,x1,y1": lambda box: box.corners,
    "x1,y1,x2,y2": lambda box: box.corners,
    "width,height,xmin,ymin,xmax,ymax": lambda box: (*SIZE, *box.corners),
    "XMin,XMax,YMin,YMax": lambda box: (box.left / W, box.right / W, box.top / H, box.bottom / H),
    "x_center,y_center,width,height": lambda box: shares(*box.centre, *box[2:]),
    "x,y,w,h": lambda box: shares(*box),
    "x,y,width,height": lambda box: shares(*box.centre, *box[2:]),
    "bbox_x,bbox_y,bbox_width,bbox_height,image_width,image_height": lambda b: [2 * x for x in (*b, *SIZE)],
    "person_x,person_y,person_w,person_h,face_x,face_y,face_w,face_h": lambda box: (*body(box), *box),
    "bbox": lambda box: quoted(list(box)),
    "box": lambda box: [" ".join(map(str, box.corners))],
    "face_box_xyxy": lambda box: quoted(str(box.corners)),
    "bounding_box": lambda box: quoted(dict(zip(("x", "y", "width", "height"), box, strict=True))),
}


def test_the_usual_conventions_give_the_same_boxes(truth, assets):
    for header, cells in CONVENTIONS.items():
        library = read_library(PHOTOS, write_boxes(truth, header, cells))
        assert (boxes_of(library), library.boxes_given) == (truth, True), header


@settings(max_examples=25)
@given(st.builds(Box, *[st.integers(0, 5000)] * 2, *[st.integers(2, 5000)] * 2))
def test_any_box_survives_each_format(box):
    written = {
        "xywh": box,
        "xyxy": box.corners,
        "cxcywh": (*box.centre, *box[2:]),
        "yxyx": (box.top, box.left, box.bottom, box.right),
    }
    for form, sides in written.items():
        boxes = box_columns(Table(Path(), pd.DataFrame({f"box_{form}": [str(list(sides))]})), {})
        assert boxes.box(0, *boxes.formats, Size(10_000, 10_000)) == box


def test_columns_can_be_named(truth):
    labels = write_boxes(truth, "links,oben,breite,hoehe")
    choices = ["left=links", "top=oben", "width=breite", "height=hoehe", *FACE]
    assert boxes_of(read_library(PHOTOS, labels, choices)) == truth


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ('file,bbox\nsky.png,"[10, 10, 90, 90]"', "box_format=xywh .* or .*box_format=xyxy"),
        ('file,box_a,box_b\nsky.png,"[1, 1, 9, 9]","[2, 2, 9, 9]"', "box=box_a or .*box=box_b"),
        ("file,x,y,size\nsky.png,1,2,30", "only a part of a box"),
        ("file,x,y,w,h\nsky.png,1,2,,30", "row 2, column w: The box lacks"),
        ("file,x1,y1,x2,y2\nsky.png,100,100,40,40", "row 2.*no area"),
        ('file,bbox\nsky.png,"[1, 2, 3]"', "row 2, column bbox.*four numbers"),
        ("file,x,y,w,h\nsky.png,900,900,40,40", "do not fit most.*row 2 lies outside"),
        ("file,x,y,w,h,image_width,image_height\nsky.png,9,9,40,40,320,480", "drawn on a picture of 320x480"),
        ("file,x,y,w,h,gender\nsky.png,9,9,40,40,f\nsky.png,9,9,40,40,m", "row 3.*other labels"),
        ("file,x,y,w,h,skin_tone\nsky.png,9,9,40,40,4", "which scale"),
        ("file,x,y,w,h\nother.png,9,9,40,40", "No row .* names a picture"),
    ],
)
def test_a_doubtful_table_is_refused_with_the_fix(text, said, assets):
    save(Image.new("RGB", SIZE), PHOTOS / "sky.png")
    Path("labels.csv").write_text(text)
    with pytest.raises(InputError, match=said):
        read_library(PHOTOS, Path("labels.csv"))


def test_boxes_that_miss_the_faces_are_refused(truth, assets):
    labels = write_boxes(truth, cells=lambda box: [side // 2 + 2 for side in box._replace(top=400)])
    with pytest.raises(InputError, match="Few of the boxes"):
        read_library(PHOTOS, labels)


def test_boxes_on_a_turned_picture_are_read_either_way(assets):
    upright, stored = {}, {}
    for turn, undo in enumerate((0, 3, 1, 5, 2, 6, 4), 2):  # Pillow's `Transpose` for each orientation.
        image, upright[f"{turn}.jpg"] = photograph(turn, size=(300, 260), places=[(10, 0)])
        exif, mask = Image.Exif(), Image.new("1", image.size)
        exif[0x0112] = turn
        save(image.transpose(undo), PHOTOS / f"{turn}.jpg", exif=exif)
        assert ImageOps.exif_transpose(Image.open(PHOTOS / f"{turn}.jpg")).size == image.size
        mask.paste(1, upright[f"{turn}.jpg"][0].corners)
        left, top, right, bottom = mask.transpose(undo).getbbox()
        stored[f"{turn}.jpg"] = [Box(left, top, right - left, bottom - top)]
    for boxes in (upright, stored):
        assert boxes_of(read_library(PHOTOS, write_boxes(boxes))) == upright


def test_labels_come_through_and_the_written_table_reads_back(truth):
    save(photograph(7)[0], PHOTOS / "no row.jpg")
    save(photograph(8, people=())[0], PHOTOS / "=nobody.jpg")
    Path("labels.csv").write_text(
        "Image;left;top;width;height;Fitzpatrick;Monk;Sex;Age;person;Head covering\n"
        "p0.jpg;-10;20;50;60;II;;F;20-29;Ada;none\n"
        "p0.jpg;300;20;50;60;;9;man;41;;hat\n"
        "p1.jpg;30;20;50;60;VI;;;;ada;hat\n"
        "=nobody.jpg;;;;;;;;;;\n"
        "lost.jpg;30;20;50;60;I;;;;;\n"
    )
    library = read_library(PHOTOS, Path("labels.csv"), FACE)
    a, b, c = faces = faces_of(library)
    assert [(f.category, f.gender, f.age) for f in faces] == [
        (1, "female", None),
        (4, "male", 41),
        (4, "", None),
    ]
    assert (a.box, a.identity, c.identity, b.identity) == (Box(0, 20, 40, 60), "Ada", "Ada", b.id)
    for text in ("head_covering=none vs head_covering=hat", "age<30 vs age>=30"):
        assert [side.holds(a) for side in parse_comparison(text, faces)] == [True, False]
    assert [photo.file for photo in library.photos] == ["=nobody.jpg", "p0.jpg", "p1.jpg"]
    assert [one.file for one in library.skipped] == ["lost.jpg", "no row.jpg"]
    write_found(library, Path("found.csv"))
    assert read_library(PHOTOS, Path("found.csv"), FACE).photos == library.photos


def test_found_faces_can_be_corrected(truth, assets):
    found = read_library(PHOTOS)
    write_found(found, Path("found.csv"))
    assert read_library(PHOTOS, Path("found.csv")).photos == found.photos
    table = pd.read_csv("found.csv").drop(index=1).assign(fitzpatrick=["I", "", "V"])
    table.to_csv("found.csv", index=False)
    assert [face.category for face in faces_of(read_library(PHOTOS, Path("found.csv")))] == [1, None, 4]


def test_a_row_with_no_box_labels_only_a_lone_subject(truth, assets):
    save(photograph(5, people=[30])[0], PHOTOS / "portrait.jpg")
    Path("labels.csv").write_text("file,category\np0.jpg,1\nportrait.jpg,4\n")
    library = read_library(PHOTOS, Path("labels.csv"))
    assert [face.category for face in faces_of(library)] == [None] * 4 + [4]
    assert not library.boxes_given
    assert "labels of 1 photograph were not used" in library.labels


def on_the_faces(library, truth):
    boxes = [box for own in truth.values() for box in own]
    return all(overlap(face.box, box) > 0.7 for face, box in zip(faces_of(library), boxes, strict=True))


def test_boxes_of_whole_people_are_noticed(truth, assets):
    boxes = truth | {"p1.jpg": [*truth["p1.jpg"], Box(190, 60, 40, 90)]}
    library = read_library(PHOTOS, write_boxes(boxes, "x,y,w,h,monk", lambda b: (*body(b), 1 + b.left // 40)))
    assert on_the_faces(library, truth)
    assert [face.category for face in faces_of(library)] == [1, 4, 1, 4]
    assert "want of one clear face: 1 box" in library.labels


def test_each_person_gets_their_own_face():
    parent, child = Box(100, 50, 200, 600), Box(190, 160, 100, 200)
    faces = [Box(215, 165, 50, 60), Box(165, 60, 70, 85), Box(110, 55, 12, 15)]
    assert faces_of_people([parent, child], faces) == {parent: faces[1], child: faces[0]}
    assert faces_of_people([Box(0, 0, 300, 400)], [Box(60, 10, 60, 70), Box(180, 10, 60, 70)]) == {}
    assert faces_of_people([parent], []) == faces_of_people([], faces) == {}


@pytest.mark.parametrize("kind", ["face", "person"])
def test_coco(truth, assets, kind):
    save(photograph(8, people=())[0], PHOTOS / "street.jpg")
    files = [*truth, "street.jpg"]
    marks = [
        {"image_id": files.index(file), "category_id": 1, "bbox": box if kind == "face" else body(box)}
        | {"attributes": {"Fitzpatrick": 2 + 3 * place}, "segmentation": [[1, 2]], "area": 9}
        for file, boxes in truth.items()
        for place, box in enumerate(boxes)
    ]
    marks += [
        {"image_id": 2, "category_id": 7, "bbox": [5, 5, 90, 90]},
        marks[0] | {"iscrowd": 1, "image_id": 2},
    ]
    coco = {
        "images": [{"id": n, "file_name": file, "width": W, "height": H} for n, file in enumerate(files)],
        "categories": [{"id": 1, "name": kind}, {"id": 7, "name": "car"}],
        "annotations": marks,
    }
    Path("coco.json").write_text(json.dumps(coco))
    library = read_library(PHOTOS, Path("coco.json"))
    assert on_the_faces(library, truth)
    assert [(face.category, *face.extra) for face in faces_of(library)] == [
        (1, "fitzpatrick"),
        (4, "fitzpatrick"),
    ] * 2
    assert (len(library.photos), library.skipped) == (3, ())
    for text in ("[]", "{", '{"images": []}'):
        Path("coco.json").write_text(text)
        with pytest.raises(InputError, match="not a COCO file"):
            read_library(PHOTOS, Path("coco.json"))


def test_fhibe_runs_from_dark_to_light_and_is_not_shown(truth):
    colours = iter(["0. [102, 78, 65]", "5. [255, 245, 235]", "2. [164, 131, 103]", "3. [175, 148, 120]"])
    rows = [
        {"image_id": file[:2], "filepath": f"data/raw/fhibe_downsampled/{file}", "subject_id": f"s{place}"}
        | {"image_height": H, "image_width": W, "model": "V2230", "age": 24, "pronoun": "['1. He/him/his']"}
        | {"natural_skin_color": "1. [136, 105, 81]", "apparent_skin_color": next(colours)}
        | {"person_bbox": str(list(body(box))), "face_bbox": str([float(side) for side in box])}
        | {"face_bbox_annotator_id": "429c8fae-33a0-42a5", "segments": str([{"x": 1.5, "y": 2.5}] * 2500)}
        for file, boxes in truth.items()
        for place, box in enumerate(boxes)
    ]
    pd.DataFrame(rows).to_csv("fhibe.csv", index=False)
    library = read_library(PHOTOS, Path("fhibe.csv"))
    assert (boxes_of(library), library.may_show) == (truth, False)
    faces = faces_of(library)
    assert [face.extra["fitzpatrick"] + face.identity for face in faces] == ["6s0", "1s1", "4s0", "3s1"]
    assert {(face.gender, face.age, face.extra["pronoun"]) for face in faces} == {("", 24, "He/him/his")}
    write_found(library, Path("found.csv"))
    again = read_library(PHOTOS, Path("found.csv"), FACE)
    assert (again.photos, again.may_show) == (library.photos, False)


def test_facet_and_miap(truth, assets):
    people = [(file, body(box)) for file, boxes in truth.items() for box in boxes]
    votes = [{2: 3, 9: 1}, {8: 1, 9: 1, 3: 1}, {}, {5: 2}]
    pd.DataFrame(
        {"filename": file, "person_id": n, "class1": "singer"}
        | {"bounding_box": json.dumps(dict(zip(("x", "y", "width", "height"), box, strict=True)))}
        | {f"skin_tone_{level}": votes[n].get(level, 0) for level in [*range(1, 11), "na"]}
        | {f"gender_presentation_{name}": int(n == at) for at, name in enumerate(("masc", "fem", "na"))}
        for n, (file, box) in enumerate(people)
    ).to_csv("facet.csv", index=False)
    library = read_library(PHOTOS, Path("facet.csv"))
    assert on_the_faces(library, truth)
    said = [(face.extra.get("monk"), face.gender) for face in faces_of(library)]
    assert said == [("2", "masc"), ("8", "fem"), (None, ""), ("5", "")]

    pd.DataFrame(
        {"ImageID": file[:2], "LabelName": "/m/01g317", "Confidence": 1, "IsGroupOf": int(box.width == W)}
        | dict(zip(("XMin", "YMin", "XMax", "YMax"), shares(*box.corners), strict=True))
        | {"GenderPresentation": "Predominantly Feminine", "AgePresentation": "Middle"}
        for file, box in [*people, ("p0.jpg", Box(0, 0, W, H))]
    ).to_csv("miap.csv", index=False)
    library = read_library(PHOTOS, Path("miap.csv"))
    assert on_the_faces(library, truth)
    assert {face.gender for face in faces_of(library)} == {"predominantly feminine"}


def test_wider_reads_as_published(reference, assets):
    table = pd.read_csv(reference / "wider" / "faces.csv")
    PHOTOS.mkdir()
    for name in (names := table["file"].unique()[:3]):
        shutil.copy(reference / "wider" / "photos" / name, PHOTOS)
    table = table[table["file"].isin(names)].sort_values(["file", *Box._fields])
    faces = faces_of(read_library(PHOTOS, reference / "wider" / "faces.csv"))
    assert [list(face.box) for face in faces] == table[list(Box._fields)].to_numpy().tolist()
    categories = {"I": 1, "II": 1, "III": 2, "IV": 3, "V": 4, "VI": 4}
    assert [face.category for face in faces] == list(map(categories.get, table["fitzpatrick"]))
