import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from edge_auth.errors import SpreadsheetError
from edge_auth.members import importing, spreadsheet
from tests.edge.store.support import api, dump

CLEAN = "name,badge,expires,groups\nZoë Müller,12,2030-03-31,paid\nRenée,13; 14,2030-01-02,\n"
GERMAN = 'Name;Badge;Expires;Groups\r\nZoë Müller;0012;31.03.2030;Paid\r\nRenée;"13; 14";02.01.30;\r\n;;;\r\n'
SAVED = {
    "clean": CLEAN.encode(),
    "Excel, UTF-8": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "Excel, Western Europe": GERMAN.encode("cp1252"),
    "Excel, Unicode text": CLEAN.replace(",", "\t").encode("utf-16"),
    "Excel, US dates": CLEAN.replace("2030-03-31", "3/31/2030 0:00").replace("2030-01-02", "1/2/30").encode(),
    "British dates": CLEAN.replace("2030-03-31", "31/03/2030").replace("2030-01-02", "02/01/2030").encode(),
    "month names and a total": CLEAN.replace("2030-03-31", "31-Mar-30")
    .replace("2030-01-02,", '"January 2, 2030",n/a\nTotal,39')
    .encode(),
    "Name and Surname": CLEAN.replace("name,", "Name,Surname,").replace("ë M", "ë,M").replace("ée,", "ée,,").encode(),
    "a whole name, and a column to sort by": CLEAN.replace("name,", "Name,Surname,")
    .replace("ller,", "ller,Müller,")
    .replace("ée,", "ée,,")
    .encode(),
    "old Mac line ends": CLEAN.replace("\n", "\r").encode(),
    "a separator line": f"sep=;\n{GERMAN}".encode(),
    "a title, and other headings": (
        "Members 2030\n\nFirst name, Last name, E-mail, Card No., Valid until, Group\n"
        'Zoe\u0308, Müller, z@example.org, 12.0, 2030/03/31, paid\nRenée, , , "13,14", 2030-01-02,\n'
    ).encode(),
}


@pytest.fixture
def auth(members):
    return api(members)


@pytest.mark.parametrize("data", SAVED.values(), ids=SAVED)
def test_however_it_was_saved_it_gives_the_same_members(auth, data):
    auth.import_members(data)
    assert [(each.name, each.badges, each.expires, each.groups) for each in auth.people()[:2]] == [
        ("Renée", ("13", "14"), "2030-01-02T23:59:59", ()),
        ("Zoë Müller", ("12",), "2030-03-31T23:59:59", ("paid",)),
    ]


def test_a_dry_run_shows_what_the_import_then_does(auth):
    data, before = b"name,badge,suspended\nalice,815,\nbob,4711,yes\ncarol,,\n", dump(auth.folder)
    planned = auth.import_members(data, dry_run=True)
    assert dump(auth.folder) == before
    assert [change[:4] for change in planned.changes] == [change[:4] for change in auth.import_members(data).changes]
    assert [change.what for change in planned.changes] == ["badge: 815", "badge: 4711; suspended: yes", "added"]
    assert [entry.name for entry in auth.log(event="access_changed").entries] == ["alice", "bob", "carol"]


def test_a_dry_run_holds_no_lock(auth, monkeypatch):
    differences = importing.differences

    def meanwhile(*listings):
        auth.access("alice", suspended=True)
        return differences(*listings)

    monkeypatch.setattr(importing, "differences", meanwhile)
    assert auth.import_members(b"name\ncarol\n", dry_run=True).changes[0].is_new
    assert [(each.name, each.suspended) for each in auth.people()] == [("alice", True), ("bob", False)]


def test_an_old_sheet_points_out_the_suspension_that_it_ends(auth):
    sheet = auth.members_csv().encode()
    auth.access("bob", suspended=True)
    assert "ends the suspension of bob" in auth.import_members(sheet, dry_run=True).notes[0]


def test_an_end_at_midnight_gains_no_day_in_a_sheet(auth):
    auth.access("bob", expires="2030-04-01 00:00")
    auth.import_members(auth.members_csv().encode())
    assert auth.access("bob").expires == "2030-03-31T23:59:59"


def test_every_bad_row_is_named_and_nothing_is_changed(auth):
    auth.access("bob", lost_badge="815")
    rows = {
        "carol,1,2030-01-01": None,
        "dave,4711,": "belongs to alice",
        "erin,1.23457E+11,": "rounded",
        "frank,2,01/02/2030": "two meanings",
        "grace,3,2030-02-30": "no date",
        "gil,#REF!,": "formula has failed",
        ",4,": "no name",
        "carol,5,": "row 2 too",
        "Alice,,2020-01-01": "not spelled like",
        "bob,815,": "reported lost",
        "Ng, Heidi,6,2030-01-01": "more cells",
        "ivan,1,": "belongs to carol",
        '"judy,7,\nalice,,2020-01-01': "several lines",
    }
    before = dump(auth.folder)
    with pytest.raises(SpreadsheetError) as refused:
        auth.import_members("\n".join(["name,badge,expires", *rows]).encode())
    expected = {number: words for number, words in enumerate(rows.values(), 2) if words}
    assert refused.value.rows.keys() == expected.keys()
    assert all(words in refused.value.rows[number] for number, words in expected.items())
    assert dump(auth.folder) == before


def test_an_empty_cell_lifts_nothing(auth):
    was = auth.access("alice", suspended=True, expires="2020-01-01", schedule="mon")
    imported = auth.import_members(b"name,badge,expires,schedule,suspended\nalice,,,,\n")
    assert (auth.access("alice"), len(imported.notes), imported.absent) == (was, 3, ("bob",))
    auth.import_members(b"name,badge,expires,schedule,active\nalice,none,never,always,TRUE\n", suspend_absent=True)
    assert [(p.badge, p.expires, p.schedule, p.suspended) for p in auth.people()] == [
        (None, None, None, False),
        ("815", None, None, True),
    ]


@pytest.mark.parametrize("cell", ["none", "never", ";"])
@pytest.mark.parametrize("column", ["doors", "schedule"])
def test_nothing_is_never_taken_for_everything(auth, column, cell):
    with pytest.raises(SpreadsheetError):
        auth.import_members(f"name,{column}\nalice,{cell}\n".encode())


def test_the_list_reads_back_unchanged_and_a_name_can_be_edited_in_it(auth):
    auth.access("=1+1", new=True, starts="2030-01-01 09:30", schedule="mon,wed 08:00-10:00; sat", groups=["a", "é"])
    auth.access("alice", add_badge="-5", lost_badge="4711", expires="2030-03-31", doors=["office"])
    text = auth.members_csv()
    assert "\n'=1+1," in text
    assert auth.import_members(text.encode()).changes == ()
    assert [change.what for change in auth.import_members(text.replace("bob", "robert").encode()).changes] == [
        "name: robert"
    ]
    auth.delete("alice")
    with pytest.raises(SpreadsheetError, match="no longer a member"):
        auth.import_members(text.encode())


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "headed `name`"),
        (b"alice,4711\n", "headed `name`"),
        (b"PK\x03\x04", "save it as CSV"),
        (b"name,badge,card\n", "Two columns"),
        (bytes(spreadsheet.MAX_BYTES + 1), "over the limit"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_no_member_list(auth, data, message):
    with pytest.raises(SpreadsheetError, match=message):
        auth.import_members(data)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.text('ab1209,;"\n\r\t/.-: \0é', max_size=60) | st.binary(max_size=60).map(lambda data: data.decode("latin-1"))
)
def test_any_rows_are_read_or_refused(auth, text):
    try:
        assert auth.import_members(f"name,badge,expires,groups\n{text}".encode("latin-1"), dry_run=True).dry_run
    except SpreadsheetError as error:
        assert str(error)
