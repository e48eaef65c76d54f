"""Rules, open hours and holidays. Each change answers with all of them."""

from typing import Annotated, Literal

from fastapi import Query
from pydantic import BaseModel, Field

from edge_auth.api.rules import RulesListing
from edge_auth.web.rest.common import Auth, Body, Date, Hours, new_router

router = new_router()


class Rule(Body):
    """Null is every door, everybody, or always."""

    door: str | None = None
    group: str | None = None
    schedule: Hours | None = None


class Period(Body):
    mode: Literal["open", "badge_only"]
    schedule: Hours
    door: str | None = None


class Holiday(Body):
    first: Date
    last: Date | None = None
    name: str = ""


class Rules(BaseModel):
    doors: list[str]
    rules: list[Rule]
    open_to_all: list[str] = Field(description="The doors that no rule covers, which admit every member")
    periods: list[Period]
    holidays: list[Holiday]
    log_days: int | None


@router.get("/rules")
def get_rules(auth: Auth) -> Rules:
    """Who may use which door and when, the open hours and the holidays."""
    return _rules(auth.rules())


@router.post("/rules")
def add_rule(auth: Auth, rule: Rule) -> Rules:
    """Once a rule covers a door, it admits only those whom a rule lets in."""
    return _rules(auth.add_rule(**rule.model_dump()))


@router.delete("/rules")
def remove_rule(auth: Auth, rule: Annotated[Rule, Query()]) -> Rules:
    """The rule with exactly these values. See `open_to_all` in the answer."""
    return _rules(auth.remove_rule(**rule.model_dump()))


@router.post("/periods")
def add_period(auth: Auth, period: Period) -> Rules:
    """Weekly hours in which a door is open, or takes a badge alone."""
    return _rules(auth.add_period(**period.model_dump()))


@router.delete("/periods")
def remove_period(auth: Auth, period: Annotated[Period, Query()]) -> Rules:
    """The period with exactly these values."""
    return _rules(auth.remove_period(**period.model_dump()))


@router.post("/holidays")
def add_holiday(auth: Auth, holiday: Holiday) -> Rules:
    """Days on which only the `holiday` hours of a schedule apply."""
    return _rules(auth.add_holiday(**holiday.model_dump()))


@router.delete("/holidays")
def remove_holiday(auth: Auth, first: str) -> Rules:
    """The holiday that begins on this day."""
    return _rules(auth.remove_holiday(first))


def _rules(listing: RulesListing) -> Rules:
    """JSON would have each named tuple as a bare list."""
    tuples = {key: [each._asdict() for each in getattr(listing, key)] for key in ("rules", "periods", "holidays")}
    return Rules.model_validate(vars(listing) | tuples)
