"""Members and visitors."""

from typing import Annotated, Any, cast

from fastapi import Depends, Query, Request
from pydantic import BaseModel, Field
from starlette.responses import Response

from edge_auth.members.listing import Listing, VisitListing, Visitor
from edge_auth.members.settings import AccessChanges
from edge_auth.members.spreadsheet import DateOrder
from edge_auth.web.page import download
from edge_auth.web.rest.common import CSV, Auth, Body, Date, Hours, Name, new_router

router = new_router()


class Settings(Body):
    """What is left out stays as it is, and null removes. A list takes the place of the whole earlier one."""

    badges: list[str] | None = None
    groups: list[str] | None = None
    doors: list[str] | None = Field(None, description="With none, every door that the rules allow")
    schedule: Hours | None = None
    starts: Date | None = None
    expires: Date | None = Field(None, description="A date without a time includes that day")
    suspended: bool = False
    pin: str | None = Field(None, description="It can be set, and never read")

    def changes(self) -> AccessChanges:
        return cast(AccessChanges, self.model_dump(exclude_unset=True, exclude={"name"}))


class NewMember(Settings):
    name: Name


class MemberChanges(Settings):
    add_badge: str = ""
    remove_badge: str = ""
    lost_badge: str = Field("", description="It opens nothing, and raises an alarm")
    add_group: str = ""
    remove_group: str = ""
    code: None = Field(None, description="Withdraws a visitor's code")


class NewName(Body):
    name: Name


class Invitation(Body):
    name: Name
    starts: Date | None = None
    expires: Date | None = Field(None, description="By default the end of the first day")
    one_use: bool = False
    doors: list[str] | None = None


class MemberPage(BaseModel):
    members: list[Listing]
    total: int


class ImportedChange(BaseModel):
    row: int | None
    name: str
    is_new: bool
    what: str


class ImportResult(BaseModel):
    changes: list[ImportedChange]
    unchanged: int
    absent: list[str]
    ignored_columns: list[str]
    notes: list[str]
    dry_run: bool


async def _body(request: Request) -> bytes:
    return await request.body()


@router.get("/members")
def list_members(
    auth: Auth,
    search: Annotated[str, Query(description="A part of the name, or a whole badge")] = "",
    group: str = "",
    first: Annotated[int, Query(ge=0)] = 0,
    count: Annotated[int, Query(ge=1, le=1000)] = 100,
) -> MemberPage:
    """One page of the members, by name."""
    found = auth.search(search, group=group or None, first=first, count=count)
    return MemberPage(members=found.people, total=found.total)


@router.post("/members", status_code=201)
def add_member(auth: Auth, member: NewMember) -> Listing:
    """Add a member. Their heartbeat is enrolled on the page."""
    return auth.access(member.name, new=True, **member.changes())


@router.get("/members/{member_id}")
def get_member(auth: Auth, member_id: str) -> Listing:
    """One member. Their id lasts through a change of name."""
    return auth.member(member_id)


@router.patch("/members/{member_id}")
def change_member(auth: Auth, member_id: str, changes: MemberChanges) -> Listing:
    """Make all these changes, or none."""
    return auth.access(auth.name_of(member_id), **changes.changes())


@router.delete("/members/{member_id}", status_code=204)
def delete_member(auth: Auth, member_id: str, forget: bool = False) -> None:
    """Erase a member for good. With `forget`, also their name in the log."""
    (auth.forget if forget else auth.delete)(auth.name_of(member_id))


@router.put("/members/{member_id}/name")
def rename_member(auth: Auth, member_id: str, new: NewName) -> Listing:
    """Give a member another name."""
    auth.rename(auth.name_of(member_id), new.name)
    return auth.member(member_id)


@router.post("/members/{member_id}/unblock", status_code=204)
def unblock_member(auth: Auth, member_id: str) -> None:
    """Clear their failures, at every door."""
    auth.unblock(auth.name_of(member_id))


@router.get("/members/{member_id}/visits")
def list_visits(auth: Auth, member_id: str) -> list[VisitListing]:
    """When each of their templates was made, oldest first."""
    return auth.visits(auth.name_of(member_id))


@router.post("/members/{member_id}/disclosure")
def disclose_member(auth: Auth, member_id: str) -> dict[str, Any]:
    """All that is held on them, with their entries in the log. This is logged."""
    return auth.disclose(auth.name_of(member_id))


@router.get("/members.csv", response_class=Response, responses=CSV)
def export_members(auth: Auth) -> Response:
    """The member list as a spreadsheet, which an import reads back."""
    return download(auth.members_csv(), "text/csv", "members.csv")


@router.post("/import", openapi_extra={"requestBody": CSV[200] | {"required": True}})
def import_members(
    auth: Auth,
    content: Annotated[bytes, Depends(_body)],
    dry_run: bool = False,
    dates: DateOrder | None = None,
    suspend_absent: bool = False,
) -> ImportResult:
    """Add and change members as the CSV file in the body has them: all rows or none."""
    done = auth.import_members(content, dry_run=dry_run, dates=dates, suspend_absent=suspend_absent)
    return ImportResult.model_validate(vars(done) | {"changes": [change._asdict() for change in done.changes]})


@router.get("/visitors")
def list_visitors(auth: Auth) -> list[Listing]:
    """Those who have a code, the latest first."""
    return auth.visitors()


@router.post("/visitors", status_code=201)
def add_visitor(auth: Auth, invitation: Invitation) -> Visitor:
    """Give somebody a code for the keypad. Only this answer has it."""
    return auth.add_visitor(**invitation.model_dump())


@router.get("/groups")
def list_groups(auth: Auth) -> dict[str, int]:
    """How many members each group has."""
    return auth.groups()
