import pytest
from hypothesis import HealthCheck, Phase, given, settings

from edge_auth.api.accounts import Role
from edge_auth.audit.entry import Event, Note


@pytest.fixture
def api(site):
    return site.with_token(Role.ADMINISTRATOR)


def test_a_membership_system_keeps_a_member_from_start_to_end(site, api):
    added = api.post("/api/members", json={"name": "Noor", "badges": ["12"], "pin": "492817", "expires": "2031-03-31"})
    noor = f"/api/members/{added.json()['id']}"
    assert (added.status_code, added.json()["pin"], site.last_entry().actor) == (201, True, "billing (token)")
    changed = api.patch(noor, json={"expires": None, "lost_badge": "12", "suspended": True}).json()
    assert (changed["expires"], changed["lost_badges"], changed["pin"]) == (None, ["12"], True)
    assert api.put(f"{noor}/name", json={"name": "Noor Ali"}).json()["suspended"]
    assert api.get("/api/members?search=ali").json() == {"members": [api.get(noor).json()], "total": 1}
    assert (api.post(f"{noor}/unblock").status_code, api.get(f"{noor}/visits").json()) == (204, [])
    assert len(api.post(f"{noor}/disclosure").json()["log"]) == 4
    assert (api.delete(f"{noor}?forget=true").status_code, api.get(noor).status_code) == (204, 404)
    assert "Noor" not in api.get("/api/log.csv").text


@pytest.mark.parametrize("body", [{"suspend": True}, {"suspended": "yes"}, {"suspended": None}, {"pin": 492817}])
def test_a_change_that_is_misspelt_is_refused_and_not_echoed(site, api, body):
    answer = api.patch(f"/api/members/{site.mia}", json=body)
    assert (answer.status_code, list(answer.json()["fields"]), "492817" in answer.text) == (422, list(body), False)


def test_a_wrong_method_is_told_the_right_ones(site, api):
    assert api.put(f"/api/members/{site.mia}").headers["Allow"] == "DELETE, GET, PATCH"


def test_an_import_has_a_dry_run_and_errors_by_row(site, api):
    assert api.post("/api/import?dry_run=true", content="name\nNoor").json()["changes"][0]["is_new"]
    assert list(api.post("/api/import?dryrun=true", content="name\nNoor").json()["fields"]) == ["dryrun"]
    refused = api.post("/api/import", content="name,badge\nNoor,1\nOle,4711")
    assert (refused.status_code, list(refused.json()["rows"]), len(site.auth.people())) == (400, ["3"], 1)
    assert api.post("/api/import", content=api.get("/api/members.csv").content).json()["unchanged"] == 1


def test_rules_orders_and_visitors(site, api):
    rule, period = {"door": None, "group": "wood", "schedule": "sat"}, {"mode": "open", "schedule": "holiday"}
    assert api.post("/api/rules", json=rule).json()["rules"] == [rule]
    assert api.delete("/api/rules?group=wood&schedule=sat").json()["open_to_all"] == ["office"]
    assert api.post("/api/periods", json=period).json()["periods"] == [period | {"door": "office"}]
    assert api.delete("/api/periods", params=period).json()["periods"] == []
    assert api.post("/api/holidays", json={"first": "2031-02-01"}).json()["holidays"][0]["last"] == "2031-02-01"
    assert api.delete("/api/holidays?first=2031-02-01").json()["holidays"] == []
    assert site.auth.begin(code=api.post("/api/visitors", json={"name": "Guest"}).json()["code"]).finish().accepted
    for order, mode in (("hold", "open"), ("lock", "normal"), ("lockdown", "lockdown"), ("end-lockdown", "normal")):
        api.post(f"/api/doors/{order}", json={"minutes": 5} if order == "hold" else {})
        assert api.get("/api/doors").json()[0]["mode"] == mode
    assert api.post("/api/doors/unlock", json={}).status_code == 409


def test_the_log_comes_in_pages_with_nothing_lost_or_doubled(site, api):
    site.auth.append_to_log(*(Note(Event.REJECTED if n % 3 else Event.ACCEPTED, str(n)) for n in range(30)))
    names, query = [], {"event": "rejected", "count": 7}
    while query.get("before", True):
        page = api.get("/api/log", params=query).json()
        names, query["before"] = names + [entry["name"] for entry in page["entries"]], page["before"]
    assert names == [str(n) for n in reversed(range(30)) if n % 3]


def test_schemathesis_finds_no_fault(site, api):
    schemathesis = pytest.importorskip("schemathesis")
    from schemathesis.specs.openapi.checks import positive_data_acceptance

    # Every request is to get past the guard, which has its own tests.
    config = schemathesis.Config.from_dict({"generation": {"with-security-parameters": False}})
    schema = schemathesis.openapi.from_dict(api.get("/api/openapi.json").json(), config=config)
    schema.app = site.app
    operations = [result.ok() for result in schema.get_all_operations()]
    headers = {"Host": "localhost", "Authorization": api.headers["Authorization"]}
    assert len(operations) > 30
    for operation in operations:
        strategies = [operation.as_strategy(generation_mode=mode) for mode in schemathesis.GenerationMode]

        @settings(max_examples=8, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
        @given(strategies[0] | strategies[1])
        def check(case):
            if "member_id" in case.path_parameters and case.method != "DELETE":
                case.path_parameters["member_id"] = site.mia
            # A schema cannot say which doors, dates and schedules exist, so well-formed input may be refused.
            case.call_and_validate(
                base_url="http://localhost", headers=headers, excluded_checks=[positive_data_acceptance]
            )

        check()
